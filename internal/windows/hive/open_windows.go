package hive

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A yieldingFile is open under a read-handle oplock. Whoever else opens the file, as a logon
// does, is not refused: Windows breaks the oplock, and holds them up until the file is closed.
type yieldingFile struct {
	handle windows.Handle
	// Windows writes to lock and answer until the oplock ends, and then sets lock's event.
	lock    windows.Overlapped
	answer  [6]uint32 // REQUEST_OPLOCK_OUTPUT_BUFFER
	locked  bool
	reading windows.Overlapped
}

// Open opens a hive's file in a way that yields to its user's logon. From
// the moment that one waits, every read fails with [ErrInUse].
func Open(path string) (File, error) {
	f := new(yieldingFile)
	err := f.open(path)
	if err == nil {
		if err = f.requestOplock(); err == nil {
			return f, nil
		}
		_ = f.Close() // nothing was read
	}
	for _, busy := range []error{
		windows.ERROR_SHARING_VIOLATION, windows.ERROR_OPLOCK_NOT_GRANTED, windows.ERROR_CANNOT_BREAK_OPLOCK,
	} {
		if errors.Is(err, busy) {
			err = ErrInUse
		}
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: err}
}

// open uses FILE_OPEN_REQUIRING_OPLOCK, which leaves no gap between the open and the oplock.
func (f *yieldingFile) open(path string) error {
	name, err := windows.NewNTUnicodeString(`\??\` + path)
	if err != nil {
		return err
	}
	object := windows.OBJECT_ATTRIBUTES{ObjectName: name, Attributes: windows.OBJ_CASE_INSENSITIVE}
	object.Length = uint32(unsafe.Sizeof(object))
	const options = windows.FILE_OPEN_REQUIRING_OPLOCK | windows.FILE_OPEN_REPARSE_POINT | windows.FILE_NON_DIRECTORY_FILE
	err = windows.NtCreateFile(&f.handle, windows.FILE_GENERIC_READ, &object, new(windows.IO_STATUS_BLOCK), nil, 0,
		windows.FILE_SHARE_READ, windows.FILE_OPEN, options, 0, 0)
	if status, failed := errors.AsType[windows.NTStatus](err); failed {
		return status.Errno()
	}
	return err
}

func (f *yieldingFile) requestOplock() (err error) {
	const requestOplock, readAndHandle, asRequest = 0x00090240, 1 | 2, 1 // FSCTL_REQUEST_OPLOCK
	request := struct {                                                  // REQUEST_OPLOCK_INPUT_BUFFER
		version, length uint16
		level, flags    uint32
	}{version: 1, level: readAndHandle, flags: asRequest}
	request.length = uint16(unsafe.Sizeof(request))
	if f.lock.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return err
	}
	if f.reading.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return err
	}
	err = windows.DeviceIoControl(f.handle, requestOplock, (*byte)(unsafe.Pointer(&request)), uint32(request.length),
		(*byte)(unsafe.Pointer(&f.answer)), uint32(unsafe.Sizeof(f.answer)), nil, &f.lock)
	f.locked = errors.Is(err, windows.ERROR_IO_PENDING)
	if f.locked || errors.Is(err, windows.ERROR_NOT_SUPPORTED) { // Wine has no oplocks, and no logons
		return nil
	}
	return cmp.Or(err, ErrInUse) // a request that has ended at once holds nothing
}

func (f *yieldingFile) ReadAt(p []byte, offset int64) (int, error) {
	if event, _ := windows.WaitForSingleObject(f.lock.HEvent, 0); f.locked && event == windows.WAIT_OBJECT_0 {
		return 0, ErrInUse
	}
	var n uint32
	f.reading = windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32), HEvent: f.reading.HEvent}
	err := windows.ReadFile(f.handle, p, &n, &f.reading)
	if err == nil || errors.Is(err, windows.ERROR_IO_PENDING) {
		err = windows.GetOverlappedResult(f.handle, &f.reading, &n, true)
	}
	if errors.Is(err, windows.ERROR_HANDLE_EOF) || err == nil && int(n) < len(p) {
		err = io.EOF
	}
	return int(n), err
}

// Close lets a logon that waits go on.
func (f *yieldingFile) Close() error {
	err := windows.CloseHandle(f.handle)
	if f.locked {
		_, _ = windows.WaitForSingleObject(f.lock.HEvent, windows.INFINITE) // closing ends the request
	}
	return errors.Join(err, windows.CloseHandle(f.lock.HEvent), windows.CloseHandle(f.reading.HEvent))
}
