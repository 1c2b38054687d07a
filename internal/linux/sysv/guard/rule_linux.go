package guard

// A rule is what the guard does about one system call.
type rule struct {
	// filter decides from the arguments whether to trap the call. Nil always does.
	filter program
	// looksUp marks a call that finds files. The level "lookups" always traps it.
	looksUp bool
	answer  func(*call) error
}

// x32Bit marks the calls of amd64's 32-bit ABI.
const x32Bit = 0x40000000

// newestCall is file_setattr, of Linux 6.17. Later calls might change the host
// in ways that the rules do not know, so they seem not to exist.
const newestCall = 469
