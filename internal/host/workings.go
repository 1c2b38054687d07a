package host

// Workings are what a process works with. What cannot be read, and all of it outside Linux, is zero.
type Workings struct {
	// Frozen says that its control group keeps it from running.
	Frozen bool
	// Descriptors is how many files and sockets it has open, and DescriptorLimit how many it may.
	Descriptors, DescriptorLimit int
	// Writes are the regular files that it has open for writing.
	Writes []Written
}

// A Written is a file that a process has open for writing, and the room on its file system.
type Written struct {
	Path string
	Space
}

// Workings looks at one process afresh.
func (h *Host) Workings(pid int) Workings {
	w, _ := bounded(h.Files, "open files", func() (Workings, error) { return h.Kernel.Workings(pid), nil })
	return w
}

// OldLibrary returns a library that a process has loaded, and that has been replaced since; "" if none is known.
func (h *Host) OldLibrary(pid int) string {
	file, _ := bounded(h.Files, "the process table", func() (string, error) { return h.Kernel.OldLibrary(pid), nil })
	return file
}
