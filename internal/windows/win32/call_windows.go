// Package win32 reads the registry, and makes the system calls that golang.org/x/sys lacks.
package win32

import (
	"cmp"
	"errors"
	"reflect"
	"runtime"

	"golang.org/x/sys/windows"
)

// Call calls a function that returns its error code, or 0. A string is passed in UTF-16, and "" as NULL.
// Any other argument is a number or a pointer. It is an error if this Windows lacks the function.
func Call(proc *windows.LazyProc, args ...any) error {
	if err := proc.Find(); err != nil {
		return err
	}
	words := make([]uintptr, len(args))
	for i, arg := range args {
		if s, isText := arg.(string); isText {
			args[i] = wide(s)
		}
		switch v := reflect.ValueOf(args[i]); {
		case v.CanInt():
			words[i] = uintptr(v.Int())
		case v.CanUint():
			words[i] = uintptr(v.Uint())
		default:
			words[i] = v.Pointer() // which has the compiler put its target on the heap, where nothing moves
		}
	}
	defer runtime.KeepAlive(args)
	if code, _, _ := proc.Call(words...); uint32(code) != 0 {
		return windows.Errno(uint32(code))
	}
	return nil
}

func wide(s string) *uint16 {
	if s == "" {
		return nil
	}
	p, _ := windows.UTF16PtrFromString(s)
	return cmp.Or(p, new(uint16)) // one that holds a NUL names nothing
}

// Text is [Call] for a function that takes two more arguments: a buffer for its answer, and that buffer's size.
func Text(proc *windows.LazyProc, args ...any) (string, error) {
	for size := uint32(260); ; size++ { // the size that it asks for may leave out the NUL
		buffer := make([]uint16, size)
		err := Call(proc, append(args, &buffer[0], &size)...)
		if !errors.Is(err, windows.ERROR_MORE_DATA) || int(size) < len(buffer) {
			return windows.UTF16ToString(buffer), err
		}
	}
}
