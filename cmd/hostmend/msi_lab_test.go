//go:build lab && linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/hivefile"
	"github.com/hostmend/hostmend/internal/testkit/lab"
	"github.com/hostmend/hostmend/internal/testkit/vterm"
)

// An installerHost is a Wine session with Wine's own msiexec.
type installerHost struct{ shareHost }

const (
	labConfig  = `C:\config.yaml`
	labState   = `C:\ProgramData\hostmend`
	otherUser  = "S-1-5-21-1-2-3-1105"
	installKey = `HKLM\Software\Microsoft\Windows\CurrentVersion\Installer\UserData\`
)

func TestLabWindowsInstaller(t *testing.T) {
	w := installerHost{shareHost{lab.Wine(t, "./cmd/hostmend", "./cmd/hostmend/testdata/installer")}}
	if w.Windows == nil {
		return
	}
	t.Run("another user", w.anotherUser) // first: it gives away all that is installed
	t.Run("move and undo", w.moveAndUndo)
	t.Run("bad sources", w.badSources)
	t.Run("failed install", w.failedInstall)
	t.Run("built for one user", w.builtForOneUser)
	t.Run("lost product key", w.lostProductKey)
	t.Run("logged-off user", w.loggedOffUser)
	t.Run("declarations", w.declarations)
	t.Run("busy, locked and killed", w.busyLockedAndKilled)
	t.Run("explain", w.explain)
	t.Run("state folder", w.stateFolder)
	t.Run("pidfile on a share", w.pidfileOnAShare)
	t.Run("pidfile in the console", w.pidfileInTheConsole)
}

type fields map[string]any

func (w installerHost) declare(t *testing.T, packages ...fields) {
	t.Helper()
	config, err := json.Marshal(fields{"packages": packages})
	w.must(t, err)
	w.WriteFile(t, labConfig, config)
}

func configured(args ...string) []string {
	return append(args, "--config", labConfig, "--probe", "msi")
}

// install installs a package as it comes, and returns its path.
func (w installerHost) install(t *testing.T, m lab.MSI) string {
	t.Helper()
	path := `C:\my packages\` + m.Name + ".msi"
	w.WriteFile(t, path, m.Build(t))
	w.Must(t, "msiexec", "/qn", "/i", path)
	return path
}

func (w installerHost) installedFor(t *testing.T, m lab.MSI, want string) {
	t.Helper()
	if got := w.Must(t, "installer", m.ProductCode()); got != want {
		t.Fatalf("msi.dll has %s installed for %q, want %q", m.Name, got, want)
	}
}

func (w installerHost) finds(t *testing.T, code int, ids ...string) string {
	t.Helper()
	report := w.report(t, code, configured("report")...)
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.ID)
	}
	if slices.Sort(got); !slices.Equal(got, ids) || len(report.Unchecked) > 0 {
		t.Fatalf("want %q, got %+v", ids, report.Result)
	}
	return fmt.Sprintf("%+v", report.Result)
}

func (w installerHost) moveAndUndo(t *testing.T) {
	const awkward = `s3cret C:\a folder\` // Wine's msiexec drops doubled quotes, so those are left to a plain test
	accents, japanese := lab.MSI{Name: "Café Éditeur", X86: true}, lab.MSI{Name: "日本語ツール", Record: "TOKEN"}
	w.declare(t, fields{"name": accents.Name, "source": w.install(t, accents)},
		fields{"name": japanese.Name, "source": w.install(t, japanese), "install_options": []any{"/qn", fields{"TOKEN": awkward}}})
	ids := []string{"msi-per-user:" + accents.Name, "msi-per-user:" + japanese.Name}
	said := w.finds(t, 1, ids...)
	if strings.Contains(said, "another package") {
		t.Errorf("the very package that is installed is taken for another: %s", said)
	}

	r := w.want(t, 0, configured("fix", ids[0], ids[1], "--yes"), "may be lost", "Correct the manifest too", "Fixed")
	w.installedFor(t, accents, "machine")
	w.installedFor(t, japanese, "machine")
	w.finds(t, 0)
	if got := w.Must(t, "reg", "query", `HKLM\Software\hostmend-lab`); !strings.Contains(got, "REG_SZ    "+awkward+"\n") {
		t.Errorf("the package was given %s", got)
	}
	if said += r.Stdout + r.Stderr + w.want(t, 0, []string{"history"}).Stdout; strings.Contains(said, "s3cret") {
		t.Errorf("an option's value is in the output:\n%s", said)
	}

	w.must(t, os.RemoveAll(w.Path(`C:\my packages`))) // undo needs only its own copies
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	w.installedFor(t, accents, "user")
	w.installedFor(t, japanese, "user")
	w.finds(t, 1, ids...)
}

func (w installerHost) badSources(t *testing.T) {
	m := lab.MSI{Name: "Guarded"}
	good, bad := w.install(t, m), `C:\bad.msi`
	w.declare(t, fields{"name": m.Name, "source": bad})
	fix := configured("fix", "msi-per-user:Guarded", "--yes")
	w.want(t, 1, fix, "does not exist", "removes nothing")
	for says, content := range map[string][]byte{
		"not a Windows Installer package": []byte("<html>404</html>"),
		"another product":                 lab.MSI{Name: m.Name, Version: "2.0.0"}.Build(t),
		"not a cabinet":                   bytes.Replace(m.Build(t), []byte("MSCF"), []byte("junk"), 1),
		"files.cab cannot be read":        lab.MSI{Name: m.Name, Beside: true}.Build(t),
	} {
		w.WriteFile(t, bad, content)
		w.want(t, 1, fix, says)
	}
	w.installedFor(t, m, "user")

	// The same product, with its cabinet beside it.
	split, cabinet := `C:\split\Guarded.msi`, `C:\split\files.cab`
	content, err := exec.Command("msiinfo", "extract", w.Path(good), "files.cab").Output()
	w.must(t, err)
	w.WriteFile(t, cabinet, content)
	w.WriteFile(t, split, lab.MSI{Name: m.Name, Beside: true}.Build(t))
	w.want(t, 0, append(fix, "--source", "Guarded="+split), "files.cab and its copy both have SHA-256", "Fixed")
	w.installedFor(t, m, "machine")
	if payload, err := os.ReadFile(w.Path(`C:\Program Files\lab-` + m.ProductCode()[1:9] + `\payload.txt`)); string(payload) != m.Name {
		t.Errorf("the cabinet's file holds %q, %v", payload, err)
	}
}

func (w installerHost) failedInstall(t *testing.T) {
	m := lab.MSI{Name: "Stubborn", Condition: "NOT UNFORESEEN"}
	w.declare(t, fields{"name": m.Name, "source": w.install(t, m), "install_options": []any{fields{"UNFORESEEN": "1"}}})
	w.want(t, 1, configured("fix", "msi-per-user:Stubborn", "--yes"), "Rolled back", "1603")
	w.installedFor(t, m, "user")
}

func (w installerHost) builtForOneUser(t *testing.T) {
	refusing, inProfile := lab.MSI{Name: "Refusing", Condition: "NOT ALLUSERS"}, lab.MSI{Name: "InProfile", Below: "AppDataFolder"}
	w.declare(t, fields{"name": refusing.Name, "source": w.install(t, refusing)}, fields{"name": inProfile.Name, "source": w.install(t, inProfile)})
	w.want(t, 1, configured("fix", "msi-per-user:Refusing", "msi-per-user:InProfile", "--yes"), "by its condition NOT ALLUSERS", "under AppDataFolder")
	w.installedFor(t, inProfile, "user")
}

func (w installerHost) lostProductKey(t *testing.T) {
	m := lab.MSI{Name: "Cleaned", Properties: map[string]string{"ALLUSERS": "1"}}
	path := w.install(t, m)
	w.declare(t, fields{"name": m.Name, "source": path})
	w.Must(t, "reg", "delete", `HKLM\Software\Classes\Installer\Products\`+m.PackedCode(), "/f")
	w.Must(t, "reg", "add", `HKLM\Software\Classes\Installer\Products\stray`) // it must not end the inventory
	w.finds(t, 1, "msi-registration-broken:Cleaned")
}

// addProfile lists a logged-off user's profile, with a hive that holds these programs.
func (w installerHost) addProfile(t *testing.T, sid, name string, programs ...hivefile.Key) {
	t.Helper()
	w.Must(t, "reg", "add", `HKLM\Software\Microsoft\Windows NT\CurrentVersion\ProfileList\`+sid,
		"/v", "ProfileImagePath", "/t", "REG_EXPAND_SZ", "/d", `%SystemDrive%\users\`+name)
	w.WriteFile(t, `C:\users\`+name+`\NTUSER.DAT`, hivefile.Build(hivefile.Uninstall, programs...))
}

func (w installerHost) loggedOffUser(t *testing.T) {
	const python = "Python 3.11.4 (64-bit)"
	w.addProfile(t, "S-1-5-21-1-2-3-1106", "bob", hivefile.Key{Name: "{1}", Strings: map[string]string{"DisplayName": python, "UninstallString": "a.exe"}})
	w.declare(t, fields{"name": python})
	if said := w.finds(t, 1, "msi-per-user:"+python); !strings.Contains(said, "only for bob") || !strings.Contains(said, "InstallAllUsers=1") {
		t.Errorf("it says %s", said)
	}
}

func (w installerHost) explain(t *testing.T) {
	const source = `\\fs01\pkgs\logged.msi`
	m := lab.MSI{Name: "Logged"}
	w.install(t, m)
	w.WriteFile(t, source, m.Build(t))
	w.declare(t, fields{"name": m.Name, "source": source})
	for _, line := range []string{
		"MainEngineThread is returning 1619",
		"Error: /Stage[main]/Main/Package[Logged]/ensure: change from 'absent' to 'present' failed: Failed to install:  Fail on INT 24.",
	} {
		w.want(t, 1, []string{"explain", line, "--config", labConfig}, "msi-per-user:Logged", "share-no-identity:"+source, "hostmend fix")
	}
}

// installFor installs a package, and makes every per-user install somebody else's.
func (w installerHost) installFor(t *testing.T, m lab.MSI, sid string) string {
	t.Helper()
	path := w.install(t, m)
	w.Must(t, "reg", "copy", installKey+wineUser, installKey+sid, "/s", "/f")
	w.Must(t, "reg", "delete", installKey+wineUser, "/f")
	w.Must(t, "reg", "delete", `HKCU\Software\Microsoft\Installer`, "/f")
	return path
}

func (w installerHost) anotherUser(t *testing.T) {
	theirs, systems := lab.MSI{Name: "Theirs"}, lab.MSI{Name: "Systems"}
	w.declare(t, fields{"name": theirs.Name, "source": w.installFor(t, theirs, otherUser)},
		fields{"name": systems.Name, "source": w.installFor(t, systems, "S-1-5-18")})
	w.Must(t, "reg", "add", `HKU\.DEFAULT\Software\Microsoft\Installer\Products\`+systems.PackedCode())
	w.addProfile(t, otherUser, "alice")
	if said := w.finds(t, 1, "msi-per-user:Systems", "msi-per-user:Theirs"); !strings.Contains(said, otherUser) || !strings.Contains(said, "own profile") {
		t.Errorf("the owners are not named: %s", said)
	}
	w.gone(t, labState) // a scan writes nothing
	w.want(t, 0, configured("fix", "msi-per-user:Theirs", "--yes"), "msiexec /x "+theirs.ProductCode(), "Fixed")
	w.installedFor(t, theirs, "machine")
	w.finds(t, 1, "msi-both-contexts:Theirs", "msi-per-user:Systems")
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	w.installedFor(t, theirs, "none")
	w.finds(t, 1, "msi-per-user:Systems", "msi-per-user:Theirs")
}

func (w installerHost) declarations(t *testing.T) {
	machine := map[string]string{"ALLUSERS": "1"}
	w.install(t, lab.MSI{Name: "Runtime", Version: "7.64.1.0", X86: true, Properties: machine})
	w.WriteFile(t, `C:\next.msi`, lab.MSI{Name: "Next"}.Build(t))
	w.WriteFile(t, `C:\sound.msi`, lab.MSI{Name: "Sound", Properties: machine}.Build(t))
	archiver := `HKLM\Software\Wow6432Node\Microsoft\Windows\CurrentVersion\Uninstall\Archiver`
	w.Must(t, "reg", "add", archiver, "/v", "DisplayName", "/d", "Archiver 19.00 (x86)")
	w.Must(t, "reg", "add", archiver, "/v", "UninstallString", "/d", `C:\remove.exe`)

	caches := func() []string {
		paths, err := filepath.Glob(w.Path(`C:\windows\Installer\*.msi`))
		w.must(t, err)
		return paths
	}
	before := caches()
	orphan := w.install(t, lab.MSI{Name: "Orphan", Properties: machine})
	w.must(t, os.Remove(slices.DeleteFunc(caches(), func(path string) bool { return slices.Contains(before, path) })[0]))
	w.declare(t, fields{"name": "Runtime", "version": "7.64.1.1"}, fields{"name": "Archiver"}, fields{"name": "Orphan"},
		fields{"name": "Next", "source": `C:\next.msi`}, fields{"name": "Sound", "source": `C:/sound.msi`})
	ids := []string{"msi-cache-missing:Orphan", "msi-defaults-per-user:Next", "msi-name-mismatch:Archiver", "msi-version-mismatch:Runtime"}
	w.finds(t, 1, ids[1:]...)
	w.must(t, os.Rename(w.Path(orphan), w.Path(`C:\moved.msi`)))
	w.finds(t, 1, ids...)
	w.must(t, os.Rename(w.Path(`C:\moved.msi`), w.Path(orphan)))
}

// busyLockedAndKilled holds the installer's mutex, so that a fix stands still with the lock held.
func (w installerHost) busyLockedAndKilled(t *testing.T) {
	m := lab.MSI{Name: "Patient"}
	w.declare(t, fields{"name": m.Name, "source": w.install(t, m)})
	fix := configured("fix", "msi-per-user:Patient", "--yes")
	// start returns once the program has said text, with the function that ends it.
	start := func(text, program string, args ...string) (kill func()) {
		cmd := w.Command(program, args...)
		_, err := cmd.StdinPipe()
		w.must(t, err)
		out, err := cmd.StdoutPipe()
		w.must(t, err)
		cmd.Stderr = cmd.Stdout
		w.must(t, cmd.Start())
		for lines := bufio.NewScanner(out); !strings.Contains(lines.Text(), text); {
			if !lines.Scan() {
				t.Fatalf("%s ended without saying %q", program, text)
			}
		}
		return func() { w.must(t, cmd.Process.Kill()); _ = cmd.Wait() }
	}

	release := start("busy", "installer", "busy")
	w.finds(t, 1, "msi-busy:Windows Installer", "msi-per-user:Patient")
	kill := start("Another install is in progress", "hostmend", fix...)
	w.want(t, 1, fix, "another hostmend is changing this host")
	kill()
	release()

	for _, moment := range []string{"Removing Patient", "Installing Patient"} {
		start(moment, "hostmend", fix...)()
		w.want(t, 0, []string{"undo", "--yes"}, "msi-per-user:Patient")
		w.installedFor(t, m, "user")
	}

	// A virus scanner has the journal open when it is to be replaced.
	w.want(t, 0, fix, "Fixed")
	runs, err := filepath.Glob(w.Path(labState + `\journal\*.json`))
	w.must(t, err)
	start("scanning", "installer", "scan", fmt.Sprintf(`%s\journal\%d.json`, labState, len(runs)))
	if r := w.want(t, 0, []string{"undo", "--yes"}, "Undone"); strings.Contains(r.Stdout+r.Stderr, "interrupted") {
		t.Errorf("it says %s%s", r.Stdout, r.Stderr)
	}
}

// stateFolder relies on Wine, which shows a folder's Unix owner and mode as its ACL.
func (w installerHost) stateFolder(t *testing.T) {
	m := lab.MSI{Name: "Journalled"}
	w.declare(t, fields{"name": m.Name, "source": w.install(t, m)})
	fix := configured("fix", "msi-per-user:Journalled", "--yes")
	t.Setenv("HOSTMEND_STATE_DIR", `C:\state`)
	dir := w.Path(`C:\state`)

	w.must(t, os.Mkdir(dir, 0o700))
	w.must(t, os.Chown(dir, 1234, 1234))
	w.want(t, 1, fix, "Nothing was changed", "ordinary user")
	w.must(t, os.Chown(dir, 0, 0))
	w.must(t, os.Chmod(dir, 0o777))
	w.want(t, 1, fix, "Nothing was changed", "ordinary user")
	w.must(t, os.Remove(dir))

	w.want(t, 0, fix, "Fixed")
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm()&0o007 != 0 {
		t.Errorf("the state folder is %+v, %v", info, err)
	}
	w.must(t, os.Chmod(filepath.Join(dir, "journal"), 0o755))
	w.want(t, 2, []string{"undo", "--yes"}, "open to other users")
}

// pidfileOnAShare may name a daemon on another host, so no fix removes it.
func (w installerHost) pidfileOnAShare(t *testing.T) {
	const pidfile = `\\fs01\run\app.pid`
	w.WriteFile(t, pidfile, []byte("999996\r\n"))
	w.WriteFile(t, labConfig, []byte("pidfiles: ['"+pidfile+"']"))
	w.want(t, 1, []string{"fix", "pidfile-stale:" + pidfile, "--yes", "--config", labConfig, "--probe", "pidfile"}, "Look on the other hosts first")
}

func (w installerHost) pidfileInTheConsole(t *testing.T) {
	const pidfile = `C:\app data\app.pid`
	w.WriteFile(t, pidfile, []byte("999996\r\n"))
	w.WriteFile(t, labConfig, []byte("pidfiles: ['"+pidfile+"']"))
	cmd := w.Command("hostmend", "--config", labConfig, "--probe", "pidfile")
	cmd.Env = append(os.Environ(), "TERM=xterm-256color")
	terminal, err := vterm.Start(cmd, vterm.Options{Columns: 100, Rows: 30})
	w.must(t, err)
	defer terminal.Close()
	d := desk{TB: t, Terminal: terminal}
	// Wine's console takes escape sequences for text, so the plain prompts come instead.
	d.step("", "cannot show the console", "Go through the fixes now?")
	d.must(d.AwaitRawMode())
	d.step("y\r", "Apply?")
	d.step("y\r", "Fixed")
	d.wantFile(w.Path(pidfile), false)
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	if back, _ := os.ReadFile(w.Path(pidfile)); string(back) != "999996\r\n" {
		t.Errorf("undo put back %q", back)
	}
	if code, err := d.Wait(); code > 1 || err != nil {
		t.Errorf("it exited %d, %v:\n%s", code, err, d.Screen())
	}
}
