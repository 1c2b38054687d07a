package declared

import "slices"

// Writer returns the resource that writes or edits a file, which may be known by several paths.
func (s *State) Writer(paths ...string) (Origin, bool) {
	for _, path := range paths {
		if origin, ok := s.Files[path]; ok {
			return *origin, true
		}
	}
	for _, r := range s.Resources {
		if (r.Kind == FileKind || r.Kind == EditKind) && slices.Contains(paths, r.Name) {
			return r.Origin, true
		}
	}
	return Origin{}, false
}
