package fixers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// daclAttribute is the name under which a snapshot keeps a file's ACL, as SDDL.
const daclAttribute = "dacl"

// Remove and Rename go by path: os.Root's own need calls that Wine lacks.
// Windows does not let an open folder be renamed, so the path still leads to it.

// Remove removes a file or an empty folder.
func (d folder) Remove(name string) error { return os.Remove(filepath.Join(d.Name(), name)) }

// Rename replaces one file of d with another, durably.
func (d folder) Rename(from, to string) error {
	source, err := windows.UTF16PtrFromString(filepath.Join(d.Name(), from))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.Join(d.Name(), to))
	if err != nil {
		return err
	}
	return outwaitScanner(func() error {
		return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	})
}

// outwaitScanner repeats a rename for as long as a virus scanner or an indexer
// may hold a new file open, which Windows reports as one of two errors.
func outwaitScanner(rename func() error) (err error) {
	_ = poll(nil, 10*time.Second, quickPoll, func() bool {
		err = rename()
		return !errors.Is(err, windows.ERROR_SHARING_VIOLATION) && !errors.Is(err, windows.ERROR_ACCESS_DENIED)
	})
	return err
}

// writable says why we may not change what is in d.
func (d folder) writable() error {
	path, err := windows.UTF16PtrFromString(d.Name())
	if err != nil {
		return err
	}
	const addFile = windows.FILE_WRITE_DATA
	handle, err := windows.CreateFile(path, addFile, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	return windows.CloseHandle(handle)
}

// sync has nothing to do: Rename writes through.
func (d folder) sync() error { return nil }

// getAttributes adds a file's owner and ACL to s.
func getAttributes(file *os.File, s *snapshot) error {
	descriptor, err := windows.GetSecurityInfo(windows.Handle(file.Fd()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return fmt.Errorf("reading its ACL: %w", err)
	}
	s.Attributes = []attribute{{Name: daclAttribute, Value: []byte(descriptor.String())}}
	return nil
}

// setAttributes gives an open file the ACL in s, if s has one.
func setAttributes(file *os.File, s *snapshot) error {
	for _, a := range s.Attributes {
		descriptor, err := windows.SecurityDescriptorFromString(string(a.Value))
		if err != nil {
			return fmt.Errorf("its saved ACL: %w", err)
		}
		dacl, _, err := descriptor.DACL()
		if err != nil {
			return fmt.Errorf("its saved ACL: %w", err)
		}
		var what windows.SECURITY_INFORMATION = windows.DACL_SECURITY_INFORMATION
		if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
			what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
		}
		if err := windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT, what, nil, nil, dacl, nil); err != nil {
			return fmt.Errorf("setting its ACL: %w", err)
		}
	}
	return nil
}

func renameFolder(from, to string) error {
	return outwaitScanner(func() error { return os.Rename(from, to) })
}

// diskSpace returns how many bytes the disk of a folder has free, and in all.
func diskSpace(dir string) (free, total uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	return free, total, err
}
