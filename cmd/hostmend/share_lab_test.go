//go:build lab && linux

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// A shareHost is a Wine session, which is in a workgroup and has no agent service.
type shareHost struct{ *lab.Windows }

const (
	stagedRoot   = `C:\ProgramData\hostmend-staged`
	servicesRoot = `C:\ProgramData\hostmend-test`
	wineUser     = "S-1-5-21-0-0-0-1000"
)

func TestLabShares(t *testing.T) {
	w := shareHost{lab.Wine(t, "./cmd/hostmend", "./cmd/hostmend/testdata/slowservice", "./cmd/hostmend/testdata/briefservice")}
	if w.Windows == nil {
		return
	}
	t.Run("paths", w.paths)
	t.Run("temporary service", w.temporaryService)
	t.Run("silent server", w.silentServer)
	t.Run("service slow to stop", w.slowToStop)
	t.Run("service quick to end", w.quickToEnd)
	t.Run("staging", w.staging)
	t.Run("cabinets", w.cabinets)
	t.Run("folders made in advance", w.foldersMadeInAdvance)
	t.Run("declared services", w.declaredServices)
	t.Run("the incident", w.incident)
}

func (shareHost) must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// want runs hostmend, and wants that exit code and each text in what it prints.
func (w shareHost) want(t *testing.T, code int, args []string, texts ...string) lab.Result {
	t.Helper()
	r := w.Run(t, "hostmend", args...)
	said := strings.Join(strings.Fields(r.Stdout+r.Stderr), " ")
	unsaid := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(said, text) })
	if r.Code != code || len(unsaid) > 0 {
		t.Fatalf("hostmend %q exited %d, want %d; it does not say %q\n%s%s", args, r.Code, code, unsaid, r.Stdout, r.Stderr)
	}
	return r
}

func (w shareHost) report(t *testing.T, code int, args ...string) (report finding.Report) {
	t.Helper()
	w.must(t, json.Unmarshal([]byte(w.want(t, code, append(args, "--format", "json")).Stdout), &report))
	return report
}

func (w shareHost) gone(t *testing.T, path string) {
	t.Helper()
	if left, err := os.ReadDir(w.Path(path)); !os.IsNotExist(err) {
		t.Errorf("%s is still there, holding %v", path, left)
	}
}

// awaitServices wants that many temporary services to be listed, now or soon.
func (w shareHost) awaitServices(t *testing.T, want int) {
	t.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		n := strings.Count(w.Must(t, "reg", "query", `HKLM\System\CurrentControlSet\Services`), `\hostmend-test-`)
		if n == want {
			return
		} else if time.Now().After(end) {
			t.Fatalf("%d temporary services are listed, want %d", n, want)
		}
	}
}

func (w shareHost) noServiceLeft(t *testing.T) {
	t.Helper()
	w.gone(t, servicesRoot)
	// A deleted service stays listed until the manager sees its last handle close.
	w.awaitServices(t, 0)
}

func (w shareHost) paths(t *testing.T) {
	w.WriteFile(t, `\\fs01\pkgs\open.msi`, []byte("a"))
	w.WriteFile(t, `\\fs01\pkgs\shut.msi`, []byte("a"))
	w.must(t, os.Chmod(w.Path(`\\fs01\pkgs\shut.msi`), 0))
	w.Must(t, "reg", "add", `HKCU\Network\S`, "/v", "RemotePath", "/d", `\\fs01\pkgs`)

	for path, want := range map[string][]string{
		`\\fs01\pkgs\open.msi`: {"share-no-identity:", "workgroup", "LocalSystem is assumed", "can read it", "inferred"},
		`\\fs01\pkgs`:          {"share-no-identity:", "can read it"},
		`\\fs01\pkgs\shut.msi`: {"share-denied:", "error 5", "at the file stage"},
		`\\fs01\pkgs\none.msi`: {"share-file-missing:"},
		`\\fs01\none\open.msi`: {"share-unreachable:", "at the share stage"},
		`\fs01\pkgs\open.msi`:  {"share-path-malformed:"},
		`S:\open.msi`:          {"share-mapped-drive:", `\\fs01\pkgs\open.msi`},
		`T:\open.msi`:          {"share-mapped-drive:", "no drive T:"},
	} {
		w.want(t, 1, []string{"share", path}, want...)
	}
	w.want(t, 0, []string{"share", `C:\windows\notepad.exe`}, "no share is involved")
	w.gone(t, `C:\ProgramData\hostmend`)
}

func (w shareHost) temporaryService(t *testing.T) {
	const path = `\\fs01\pkgs\a "b`
	w.want(t, 1, []string{"share", path, "--as-service", "--yes"}, "no temporary service is needed")

	w.WriteFile(t, `\\fs01\pkgs\été 1\日本.msi`, []byte("a"))
	asService := []string{"share", `\\fs01\pkgs\été 1\日本.msi`, "--as-service", "--yes"}
	r := w.want(t, 1, asService, "ran as "+wineUser+", which is not LocalSystem", "it can read it")
	if strings.Contains(r.Stdout, "tested as the service") {
		t.Errorf("Wine's token was taken for LocalSystem's:\n%s", r.Stdout)
	}
	w.want(t, 1, []string{"share", `\\fs01\pkgs\none.msi`, "--as-service", "--yes"}, "it got error 2")
	w.noServiceLeft(t)
	w.want(t, 0, []string{"history"}, "Test it as LocalSystem")
	w.want(t, 0, []string{"undo", "--yes"}, "Nothing to undo")

	defer w.Run(t, "sc", "delete", "puppet")
	w.Must(t, "sc", "create", "puppet", "binPath=", `C:\puppet.exe`, "obj=", `NT AUTHORITY\NetworkService`)
	w.want(t, 1, asService, "puppet service runs as NetworkService", "which is not NetworkService (S-1-5-20)")
	w.Must(t, "sc", "delete", "puppet")
	w.Must(t, "sc", "create", "puppet", "binPath=", `C:\puppet.exe`, "obj=", `CORP\deploy`)
	w.want(t, 2, asService, "can only have a built-in account")
	w.noServiceLeft(t)
}

// silentServer stands a FIFO that nobody writes to in for a server that does not answer.
func (w shareHost) silentServer(t *testing.T) {
	const path = `\\fs01\pkgs\silent.msi`
	w.must(t, syscall.Mkfifo(w.Path(path), 0o644))
	fifo, err := os.OpenFile(w.Path(path), os.O_RDWR, 0)
	w.must(t, err)
	defer fifo.Close()

	w.want(t, 1, []string{"share", path, "--as-service", "--yes", "--timeout", "1s"}, "share-unreachable:", "it got no answer within the time limit")
	w.noServiceLeft(t)

	stop := func(signal os.Signal) {
		cmd := w.Command("hostmend", "share", path, "--as-service", "--yes", "--timeout", "5m")
		w.must(t, cmd.Start())
		w.awaitServices(t, 1)
		w.must(t, cmd.Process.Signal(signal))
		if cmd.Wait() == nil {
			t.Errorf("it exited 0 after %v", signal)
		}
	}
	stop(os.Interrupt)
	w.noServiceLeft(t)

	next := []string{"share", `\\fs01\pkgs\none.msi`, "--as-service", "--yes"}
	stop(os.Kill)
	w.awaitServices(t, 1)
	w.want(t, 1, next, "left its temporary service behind")
	w.noServiceLeft(t)

	stop(os.Kill)
	w.must(t, os.RemoveAll(w.Path(`C:\ProgramData\hostmend`))) // and its journal is lost
	w.want(t, 1, next, "which an earlier run left")
	w.noServiceLeft(t)
}

// slowToStop has hostmend remove a leftover that is still running well after it agreed to stop.
func (w shareHost) slowToStop(t *testing.T) {
	const name = "hostmend-test-slow"
	w.must(t, os.MkdirAll(w.Path(servicesRoot+`\`+name), 0o700))
	w.Must(t, "sc", "create", name, "binPath=", w.Program("slowservice"))
	w.Must(t, "net", "start", name)

	w.want(t, 1, []string{"share", `\\fs01\pkgs\none.msi`, "--as-service", "--yes"}, "Removing "+name, "it got error 2")
	w.noServiceLeft(t)
}

// quickToEnd has the service manager call a start failed, since the service is over already.
func (w shareHost) quickToEnd(t *testing.T) {
	if sid := w.Must(t, "briefservice", `\\fs01\pkgs\open.msi`); sid != "S-1-5-18" {
		t.Errorf("the answer is from %q", sid)
	}
	if r := w.Run(t, "briefservice", `\\fs01\pkgs\mute`); r.Code == 0 || !strings.Contains(r.Stderr, "starting the service") {
		t.Errorf("a failed start that left no answer: %+v", r)
	}
	w.noServiceLeft(t)
}

func (w shareHost) staging(t *testing.T) {
	const path = `\\fs01\pkgs\big tool.exe`
	content := bytes.Repeat([]byte("0123456789"), 200_000)
	w.WriteFile(t, path, content)
	stage := []string{"share", path, "--stage", "--yes"}
	copies := func() []string {
		found, _ := filepath.Glob(w.Path(stagedRoot + `\*\*`))
		return found
	}

	w.must(t, os.Mkdir(w.Path(stagedRoot), 0o700))
	w.must(t, syscall.Mount("tmpfs", w.Path(stagedRoot), "tmpfs", 0, "size=512k,mode=700"))
	w.want(t, 1, stage, "Rolled back")
	if left, _ := os.ReadDir(w.Path(stagedRoot)); len(left) > 0 {
		t.Errorf("a full disk left %v", left)
	}
	w.must(t, syscall.Unmount(w.Path(stagedRoot), syscall.MNT_DETACH))
	w.must(t, os.Remove(w.Path(stagedRoot)))

	w.want(t, 0, stage, "Copied 100%", "both have SHA-256", "waiting for the manifest", stagedRoot)
	staged, err := os.ReadFile(copies()[0])
	w.must(t, err)
	if !bytes.Equal(staged, content) {
		t.Error("the copy differs")
	}
	if info, err := os.Stat(filepath.Dir(copies()[0])); err != nil || info.Mode().Perm()&0o007 != 0 {
		t.Errorf("the copy's folder is open to others: %v, %v", info.Mode(), err)
	}
	w.want(t, 1, stage, "already staged", "Nothing was staged")
	w.want(t, 0, []string{"share", `C:\windows\notepad.exe`, "--stage", "--yes"}, "Nothing was staged: this computer reaches no share")
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	w.gone(t, stagedRoot)
}

func (w shareHost) foldersMadeInAdvance(t *testing.T) {
	for dir, c := range map[string]struct {
		flag string
		code int
	}{stagedRoot: {"--stage", 1}, servicesRoot: {"--as-service", 2}} {
		w.must(t, os.Mkdir(w.Path(dir), 0o777))
		w.must(t, os.Chmod(w.Path(dir), 0o777))
		w.want(t, c.code, []string{"share", `\\fs01\pkgs\open.msi`, c.flag, "--yes"}, "an ordinary user may write to it")
		w.must(t, os.Remove(w.Path(dir))) // so it is still empty
	}
}

// cabinets stages a package whose files lie in a cabinet beside it.
func (w shareHost) cabinets(t *testing.T) {
	const path = `\\fs01\pkgs\split\split.msi`
	w.WriteFile(t, path, lab.MSI{Name: "Split"}.Build(t))
	lab.Run(t, exec.Command("msibuild", w.Path(path), "-q", "UPDATE `Media` SET `Cabinet` = 'files.cab'"))
	stage := []string{"share", path, "--stage", "--yes"}
	w.want(t, 1, stage, "Rolled back", "files.cab")
	w.gone(t, stagedRoot)

	w.WriteFile(t, `\\fs01\pkgs\split\files.cab`, []byte("a cabinet"))
	w.want(t, 0, stage, "files.cab and its copy both have SHA-256")
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	w.gone(t, stagedRoot)
}
