// Installer is the lab's own witness, which shares no code with hostmend.
//
//	installer CODE   prints "machine", "user" or "none", as msi.dll has it
//	installer busy   holds the installer's mutex until its input ends
//	installer scan FILE  holds a file open for a while, as a virus scanner does
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func main() {
	runtime.LockOSThread()
	if os.Args[1] == "busy" {
		if _, err := windows.CreateMutex(nil, true, windows.StringToUTF16Ptr(`Global\_MSIExecute`)); err != nil {
			log.Fatal(err)
		}
		fmt.Println("busy")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if os.Args[1] == "scan" {
		scan(os.Args[2])
	}
	const everyContext, perMachine = 7, 4
	enumerate := windows.NewLazySystemDLL("msi.dll").NewProc("MsiEnumProductsExW")
	answer := "none"
	for index := uintptr(0); ; index++ {
		var code [39]uint16
		var context uint32
		if end, _, _ := enumerate.Call(0, 0, everyContext, index, uintptr(unsafe.Pointer(&code[0])), uintptr(unsafe.Pointer(&context)), 0, 0); end != 0 {
			fmt.Print(answer)
			return
		}
		if windows.UTF16ToString(code[:]) == os.Args[1] {
			answer = map[bool]string{true: "machine", false: "user"}[context == perMachine]
		}
	}
}

// scan holds a file until a tenth of a second after a new version of it has begun to be written.
func scan(path string) {
	file, err := os.Open(path) // Go does not let others delete what it has open
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("scanning")
	for before, _ := os.ReadDir(filepath.Dir(path)); ; time.Sleep(time.Millisecond) {
		if now, _ := os.ReadDir(filepath.Dir(path)); len(now) > len(before) {
			break
		}
	}
	time.Sleep(100 * time.Millisecond)
	_ = file.Close()
	os.Exit(0)
}
