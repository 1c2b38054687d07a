package managers

import "bytes"

// HeadSize is how much of a file the managers need to know it for theirs.
const HeadSize = 64 << 10

// IsRun reports whether a file that starts with head is some manager's record of a run.
func IsRun(head []byte) bool { return writerIn(bytes.NewReader(head)) >= 0 }

// TakeRun makes data, which has been read from a pipe, the last run. Name is what it is called.
func (s *Sources) TakeRun(name string, data []byte) {
	s.LastRun, s.piped[name] = name, data
}
