package unc

import (
	"errors"
	"io"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Try reads the first byte of p as this process's account. It waits as long as
// Windows does, which for a dead server is a minute or so.
func Try(p Path) Attempt {
	a := tryHere(p)
	if a.Target = dfsTarget(p); a.Target != (Path{}) && a.File != 0 {
		a.AtTarget = new(tryHere(a.Target))
	}
	return a
}

func tryHere(p Path) Attempt {
	a := Attempt{File: codeOf(readFirst(p.String()))}
	if a.File == 0 {
		return a
	}
	if e := a.File.Explain(); e.Stage == AtConnection || e.Stage == AtLogon {
		return a // asking again would wait again, or count toward a lockout
	}
	_, err := os.Stat(p.Root() + `\`)
	a.Root = codeOf(err)
	return a
}

func readFirst(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_, err = file.ReadDir(1)
		return err
	}
	_, err = file.Read(make([]byte, 1))
	return err
}

func codeOf(err error) Code {
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if errno, ok := errors.AsType[windows.Errno](err); ok {
		return Code(errno)
	}
	return Code(windows.ERROR_GEN_FAILURE)
}

var netDfsGetClientInfo = windows.NewLazySystemDLL("netapi32.dll").NewProc("NetDfsGetClientInfo")

// dfsTarget returns where the DFS client's cache sends p, or zero if nowhere else.
func dfsTarget(p Path) Path {
	const level, active = 3, 4 // DFS_STORAGE_STATE_ACTIVE
	type storage struct {      // DFS_STORAGE_INFO
		state         uint32
		server, share *uint16
	}
	var info *struct { // DFS_INFO_3
		entry, comment *uint16
		state, count   uint32
		storages       *storage
	}
	if netDfsGetClientInfo.Find() != nil {
		return Path{}
	}
	// The cache holds links, so ask for ever shorter paths until one is known.
	for link := p.String(); len(link) >= len(p.Root()); link = link[:strings.LastIndexByte(link, '\\')] {
		failed, _, _ := netDfsGetClientInfo.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(link))), 0, 0, level, uintptr(unsafe.Pointer(&info)))
		if failed == 0 {
			break
		}
		info = nil
	}
	if info == nil {
		return Path{}
	}
	defer func() { _ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(info))) }()
	for _, s := range unsafe.Slice(info.storages, info.count) {
		if s.state&active != 0 {
			return p.Referred(windows.UTF16PtrToString(info.entry), windows.UTF16PtrToString(s.server)+`\`+windows.UTF16PtrToString(s.share))
		}
	}
	return Path{}
}
