package unc

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

var wNetGetConnection = windows.NewLazySystemDLL("mpr.dll").NewProc("WNetGetConnectionW")

// longestTarget keeps a buffer well within the 64 KiB that one of the kernel's strings can count.
const longestTarget = 4096

// DriveOf says what a letter such as "S:" stands for. It asks no server.
func DriveOf(letter string) Drive {
	// By Microsoft's "Local and Global MS-DOS Device Names", a service sees the global ones.
	if global := device(`Global\` + letter); strings.Contains(global, ";"+letter) {
		return Drive{Kind: MappedForAll, Target: redirected(global)}
	} else if own := device(letter); global == "" && strings.HasPrefix(own, `\??\`) { // subst
		return Drive{Kind: Mapped, Target: strings.Replace(own[len(`\??\`):], `UNC\`, `\\`, 1)}
	}
	if target := connection(letter); target != "" {
		return Drive{Kind: Mapped, Target: target}
	}
	switch windows.GetDriveType(windows.StringToUTF16Ptr(letter + `\`)) {
	case windows.DRIVE_REMOTE:
		return Drive{Kind: Mapped, Target: remembered(letter)}
	case windows.DRIVE_NO_ROOT_DIR:
		// An elevated prompt has a logon session of its own, without the desktop's drives.
		if target := remembered(letter); target != "" {
			return Drive{Kind: Mapped, Target: target}
		}
		return Drive{Kind: NoDrive}
	}
	return Drive{Kind: Disk}
}

func device(name string) string {
	target := make([]uint16, longestTarget)
	if _, err := windows.QueryDosDevice(windows.StringToUTF16Ptr(name), &target[0], uint32(len(target))); err != nil {
		return ""
	}
	return windows.UTF16ToString(target)
}

// redirected reads \Device\LanmanRedirector\;S:0000000000003e7\fs01\pkgs.
func redirected(device string) string {
	_, share, _ := strings.Cut(device[strings.LastIndexByte(device, ';'):], `\`)
	return `\\` + share
}

func connection(letter string) string {
	target := make([]uint16, longestTarget)
	size := uint32(len(target))
	failed, _, _ := wNetGetConnection.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(letter))), uintptr(unsafe.Pointer(&target[0])), uintptr(unsafe.Pointer(&size)))
	if failed != 0 {
		return ""
	}
	return windows.UTF16ToString(target)
}

// remembered returns the share that you, or else another user who is logged on,
// have mapped to a letter for good.
func remembered(letter string) string {
	read := func(root registry.Key, prefix string) string {
		key, err := registry.OpenKey(root, prefix+`Network\`+letter[:1], registry.QUERY_VALUE)
		if err != nil {
			return ""
		}
		defer key.Close()
		target, _, _ := key.GetStringValue("RemotePath") // empty if missing
		return target
	}
	target := read(registry.CURRENT_USER, "")
	users, _ := registry.USERS.ReadSubKeyNames(0) // those that cannot be read are passed over
	for i := 0; target == "" && i < len(users); i++ {
		target = read(registry.USERS, users[i]+`\`)
	}
	return target
}
