package host

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func readProcesses() (*Processes, error) {
	entries, err := snapshot()
	if err != nil {
		return nil, err
	}
	for i := range entries {
		inspect(&entries[i])
	}
	table := NewProcesses(entries...)
	table.Uptime = windows.DurationSinceBoot()
	return table, nil
}

func readProcess(pid int) (Process, error) {
	entries, err := snapshot()
	if err != nil {
		return Process{}, err
	}
	for _, p := range entries {
		if p.PID == pid {
			inspect(&p)
			return p, nil
		}
	}
	return Process{}, ErrGone
}

// snapshot lists every process, with what Windows tells anybody about it.
func snapshot() ([]Process, error) {
	handle, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it was only read
	var all []Process
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(handle, &entry); err == nil; err = windows.Process32Next(handle, &entry) {
		all = append(all, Process{
			PID: int(entry.ProcessID), Parent: int(entry.ParentProcessID), UID: -1,
			Name: windows.UTF16ToString(entry.ExeFile[:]),
		})
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, err
	}
	return all, nil
}

// inspect adds what takes a handle to the process.
func inspect(p *Process) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(p.PID))
	if err != nil {
		p.ExeDenied = true
		return
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it was only read
	path := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(path))
	if p.ExeDenied = windows.QueryFullProcessImageName(handle, 0, &path[0], &length) != nil; !p.ExeDenied {
		p.Exe = windows.UTF16ToString(path[:length])
	}
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) == nil {
		p.Start = uint64(created.Nanoseconds())
		p.Age = max(0, time.Since(time.Unix(0, created.Nanoseconds())))
	}
}

// BootID is the same until the machine starts again. Empty is unknown.
func BootID() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE,
		`SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	id, _, err := key.GetIntegerValue("BootId")
	if err != nil {
		return ""
	}
	return strconv.FormatUint(id, 10)
}

// remoteMount returns the share or the mapped drive that path lies on. It asks no server.
func remoteMount(path string) string {
	volume := filepath.VolumeName(path)
	plain := strings.TrimPrefix(filepath.FromSlash(volume), `\\?\`)
	if !strings.HasSuffix(plain, ":") || windows.GetDriveType(windows.StringToUTF16Ptr(plain+`\`)) == windows.DRIVE_REMOTE {
		return volume
	}
	return ""
}
