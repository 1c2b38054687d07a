package host

import "golang.org/x/sys/unix"

func (realDisk) Space(name string) (Space, error) {
	var s unix.Statfs_t
	err := unix.Statfs(name, &s)
	return Space{Bytes: s.Bavail * uint64(s.Bsize), NoInodes: s.Files > 0 && s.Ffree == 0, ReadOnly: s.Flags&unix.ST_RDONLY != 0}, err
}
