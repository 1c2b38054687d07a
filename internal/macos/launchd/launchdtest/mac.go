// Package launchdtest builds scratch Macs for tests: their files, and a stand-in
// for launchctl that follows Apple's manuals and published output. It is not
// launchd, and only tests import it.
package launchdtest

import (
	"fmt"
	"html"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// Store is the system's override store.
const Store = launchd.StoreFolder + "/disabled.plist"

// KeepAlive is the key of a job that always has a process.
const KeepAlive = "<key>KeepAlive</key><true/>"

// A Mac is a folder laid out as a Mac's disk, as an image or running.
type Mac struct {
	t   testing.TB
	Dir string
	// Launchd is nil for an image.
	*Launchd
}

// Image returns a Mac that is not running, with an empty folder for daemons.
func Image(t testing.TB) *Mac {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	m := &Mac{t: t, Dir: dir}
	m.Must(err)
	m.Must(os.Chmod(dir, 0o755))
	m.Folder("/Library/LaunchDaemons")
	return m
}

// Running returns a Mac whose launchd has nothing loaded.
func Running(t testing.TB) *Mac {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a running Mac needs Unix paths")
	}
	m := Image(t)
	m.Launchd = newLaunchd(m)
	m.Write(Store, Overrides(), 0o644)
	return m
}

// Host returns the view that a probe or a fixer takes.
func (m *Mac) Host() *host.Host {
	m.t.Helper()
	const patient = time.Minute // nothing here hangs, but the machine may be busy
	if m.Launchd == nil {
		h, err := host.Image(m.Dir, patient)
		m.Must(err)
		return h
	}
	h := host.Scratch(m.Dir, patient)
	h.OS, h.Run, h.Self.Privileged = "darwin", m.run, true
	h.Kernel, h.Sockets = kernel{h.Kernel, m.Launchd}, host.Lsof(h)
	return h
}

// Path returns what the Mac's own files call a path. A running scratch Mac
// shares this machine's root, and so has its folder in front.
func (m *Mac) Path(path string) string {
	if m.Launchd == nil {
		return path
	}
	return m.Dir + path
}

// Must ends the test at an error.
func (m *Mac) Must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// Folder makes a folder and its parents, whatever the umask.
func (m *Mac) Folder(path string) {
	m.t.Helper()
	if _, err := os.Stat(m.Dir + path); err != nil {
		m.Folder(filepath.Dir(path))
		m.Must(os.Mkdir(m.Dir+path, 0o755))
		m.Must(os.Chmod(m.Dir+path, 0o755))
	}
}

// Write makes a file and its folders.
func (m *Mac) Write(path, content string, mode fs.FileMode) {
	m.t.Helper()
	m.Folder(filepath.Dir(path))
	m.Must(os.WriteFile(m.Dir+path, []byte(content), mode))
	m.Must(os.Chmod(m.Dir+path, mode))
	m.Must(os.Chtimes(m.Dir+path, time.Now(), time.Now())) // the test may have a clock of its own
}

// Read returns a file's content.
func (m *Mac) Read(path string) string {
	m.t.Helper()
	content, err := os.ReadFile(m.Dir + path)
	m.Must(err)
	return string(content)
}

// Install writes a job file with further keys, and its program.
func (m *Mac) Install(path, label string, keys ...string) {
	m.t.Helper()
	m.Write("/opt/bin/"+label, "a program", 0o755)
	m.Write(path, Job(label, m.Path("/opt/bin/"+label), keys...), 0o644)
}

// Daemon installs a job in /Library/LaunchDaemons, and returns its file.
func (m *Mac) Daemon(label string, keys ...string) string {
	m.t.Helper()
	path := "/Library/LaunchDaemons/" + label + ".plist"
	m.Install(path, label, keys...)
	return path
}

// Release says which macOS this is.
func (m *Mac) Release(version string) {
	m.t.Helper()
	m.Write("/System/Library/CoreServices/SystemVersion.plist", Plist(Key("ProductVersion", version)), 0o644)
}

// Plist returns a property list with these entries.
func Plist(entries ...string) string {
	return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n<dict>\n\t" +
		strings.Join(entries, "\n\t") + "\n</dict>\n</plist>\n"
}

// Key returns an entry whose value is a string.
func Key(key, value string) string {
	return fmt.Sprintf("<key>%s</key><string>%s</string>", key, html.EscapeString(value))
}

// Job returns a job file with further keys.
func Job(label, program string, keys ...string) string {
	arguments := "<key>ProgramArguments</key><array><string>" + html.EscapeString(program) + "</string></array>"
	return Plist(append([]string{Key("Label", label), arguments}, keys...)...)
}

// Overrides returns a store that disables these labels.
func Overrides(disabled ...string) string {
	rows := launchd.Overrides{"com.apple.ftpd": true, "com.openssh.sshd": false}
	for _, label := range disabled {
		rows[label] = true
	}
	return storeText(rows)
}

func storeText(rows launchd.Overrides) string {
	var entries []string
	for _, label := range slices.Sorted(maps.Keys(rows)) {
		entries = append(entries, fmt.Sprintf("<key>%s</key><%t/>", html.EscapeString(label), rows[label]))
	}
	return Plist(entries...)
}

// Samples returns the files that match a pattern in the folder of other
// projects' job files and launchctl output, which lies beside the checkout.
func Samples(t testing.TB, pattern string) []string {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(self), "../../../../../shared/data/launchd", pattern))
	if len(files) == 0 {
		t.Skip("../shared/data/launchd is absent")
	}
	return files
}
