package rehearsal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
)

const openRCState = "/run/openrc"

// recordInOpenRC writes what OpenRC keeps of a booted host, and of this service if it was started.
func (s stage) recordInOpenRC(started bool) error {
	errs := []error{os.RemoveAll(openRCState)}
	for dir := range strings.FieldsSeq("daemons exclusive failed hotplugged inactive options scheduled started starting stopping tmp wasinactive") {
		errs = append(errs, os.MkdirAll(path.Join(openRCState, dir), 0o755))
	}
	errs = append(errs, os.WriteFile(path.Join(openRCState, "softlevel"), []byte("default"), 0o644))
	if !started {
		return errors.Join(errs...)
	}
	name := path.Base(s.Script.Name)
	errs = append(errs, os.Symlink(s.Script.Name, path.Join(openRCState, "started", name)))
	if len(s.Daemons) > 0 && s.recordsDaemons() {
		record := path.Join(openRCState, "daemons", name, "001")
		text := fmt.Appendf(nil, "exec=%s\nargv_0=%[1]s\npidfile=%s\n", s.Daemons[0].File.Name, s.Pidfile.Name)
		errs = append(errs, put(file{record, record}, text, 0o644))
	}
	return errors.Join(errs...)
}

// recordsDaemons reports whether a start would tell OpenRC which process to look for. Its
// own start-stop-daemon and its supervisor do. Debian's start-stop-daemon is dpkg's, and does not.
func (s stage) recordsDaemons() bool {
	if bytes.Contains(s.Content, []byte("supervise-daemon")) {
		return true
	}
	helper, _ := exec.LookPath("start-stop-daemon")
	content, _ := os.ReadFile(helper) // a root without one records nothing
	return bytes.Contains(content, []byte("rc_service_daemon_set"))
}
