package host

// Space is the room that a file system has left for an account other than root.
type Space struct {
	Bytes uint64
	// NoInodes says that it counts its files, and can take no more.
	NoInodes bool
	ReadOnly bool
}

// Space returns that of the file system which holds path. It is known on Linux.
func (f *Files) Space(path string) (Space, error) { return at(f, path, true, f.disk.Space) }

// Full reports whether it has next to no room left, or no inode.
func (s Space) Full() bool { return s.Bytes < 64<<10 || s.NoInodes }
