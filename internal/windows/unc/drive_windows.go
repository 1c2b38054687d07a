package unc

import (
	"cmp"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/win32"
)

var wNetGetConnection = windows.NewLazySystemDLL("mpr.dll").NewProc("WNetGetConnectionW")

// DriveOf says what a letter such as "S:" stands for. It asks no server.
func DriveOf(letter string) Drive {
	// By Microsoft's "Local and Global MS-DOS Device Names", a service sees the global ones.
	if global := device(`Global\` + letter); strings.Contains(global, ";"+letter) {
		return Drive{Kind: MappedForAll, Target: redirected(global)}
	} else if own := device(letter); global == "" && strings.HasPrefix(own, `\??\`) { // subst
		return Drive{Kind: Mapped, Target: strings.Replace(own[len(`\??\`):], `UNC\`, `\\`, 1)}
	}
	if target, err := win32.Text(wNetGetConnection, letter); err == nil && target != "" {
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
	target := make([]uint16, 4096) // well within the 64 KiB that one of the kernel's strings can count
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

// remembered returns the share that you, or else another user who is logged on,
// have mapped to a letter for good.
func remembered(letter string) string {
	target := win32.CurrentUser.Sub("Network", letter[:1]).Text("RemotePath")
	users, _ := win32.Users.Subkeys() // those that cannot be read are passed over
	for _, user := range users {
		target = cmp.Or(target, win32.Users.Sub(user, "Network", letter[:1]).Text("RemotePath"))
	}
	return target
}
