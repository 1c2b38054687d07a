//go:build amd64 || arm64

package guard_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

const path = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(script string, args ...string) guard.Command {
	return guard.Command{Path: "/bin/sh", Args: append([]string{"-c", script, "sh"}, args...), Env: []string{path}, Timeout: time.Minute}
}

func run(t testing.TB, c guard.Command) guard.Result {
	t.Helper()
	if err := guard.Available(); err != nil && !c.Unguarded {
		t.Skip(err)
	}
	result, err := guard.Run(t.Context(), c)
	must(t, err)
	return result
}

// scratch makes a folder with one of each kind of thing in it.
func scratch(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, errors.Join(
		os.WriteFile(dir+"/file", []byte("old\n"), 0o600),
		os.WriteFile(dir+"/blank", nil, 0o600),
		os.Mkdir(dir+"/folder", 0o700),
		os.WriteFile(dir+"/folder/inner", []byte("inner\n"), 0o600),
		os.Mkdir(dir+"/hollow", 0o700),
		os.Symlink("file", dir+"/link"),
		os.Symlink("nowhere", dir+"/dangling"),
	))
	return dir
}

// snapshot changes with any change under dir, since every change moves an inode's ctime.
func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		err = errors.Join(err, unix.Lstat(path, &stat))
		files[path] = fmt.Sprint(stat.Ino, stat.Mode, stat.Size, stat.Mtim, stat.Ctim)
		return err
	}))
	return files
}

func describe(effects []guard.Effect, dir string) string {
	var lines []string
	for _, e := range effects {
		line := string(e.Kind) + " " + strings.TrimPrefix(e.Path, dir+"/")
		if !e.Existed {
			line += " (new)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// compare runs a command with the guard and without, and wants the same answer and the given effects.
func compare(t *testing.T, command func(dir string) guard.Command, effects string) {
	t.Helper()
	dir := scratch(t)
	before := snapshot(t, dir)
	guarded := run(t, command(dir))
	if diff := cmp.Diff(before, snapshot(t, dir)); diff != "" {
		t.Errorf("the guarded run changed files:\n%s", diff)
	}
	if got := describe(guarded.Effects, dir); got != effects {
		t.Errorf("effects are %q, want %q", got, effects)
	}
	c := command(dir)
	c.Unguarded = true
	free := run(t, c)
	if guarded.Code != free.Code || string(guarded.Output) != string(free.Output) {
		t.Errorf("guarded it exits %d with %q, unguarded %d with %q", guarded.Code, guarded.Output, free.Code, free.Output)
	}
	if free.Code == 127 {
		t.Errorf("the command did not run: %s", free.Output)
	}
}

func TestFileChangesArePretended(t *testing.T) {
	for _, test := range []struct{ script, effects string }{
		{`echo hi >/dev/null; echo out >/dev/stdout; echo err >/dev/stderr; echo fd >/dev/fd/1; exit 3`, ""},
		{`mkdir -p folder; rm -f missing; chmod 600 file; chown "$(id -u)" file; : >blank; : >>file; exec 3<>file`, ""},
		{`f=$(mktemp); echo x >$f; cat $f; d=$(mktemp -d); mkdir $d/a; chmod 0 $d/a $d`, ""},
		{`echo x >new; cat new; rm new; test -e new`, ""},
		{`echo 500 >/proc/self/oom_score_adj`, ""},
		{`mkdir folder`, ""},
		{`rmdir folder`, ""},
		{`rm folder`, ""},
		{`echo x >missing/new`, ""},
		{`echo x >file/new`, ""},
		{`echo x >folder`, ""},
		{`set -C; echo x >file`, ""},
		{`ln -s loop loop; cat loop; rm loop`, ""},
		{`echo x >new; test -s new && cat new`, "write new (new)"},
		{`echo x >file; cat link`, "write file"},
		{`echo x >>link; cat file; wc -c <file`, "write file"},
		{`echo x >dangling; cat nowhere`, "write nowhere (new)"},
		{`: >file; test -s file`, "write file"},
		{`exec 3<file; echo x >/dev/fd/3; cat file`, "write file"},
		{`rm file; test -f file`, "remove file"},
		{`rm link; cat file link`, "remove link"},
		{`rm -r folder; test -d folder`, "remove folder/inner; remove folder"},
		{`rmdir hollow`, "remove hollow"},
		{`mkdir -p a/b/c && echo x >a/b/c/f && cat a/b/../b/c/f`, "make the folder a (new); make the folder a/b (new); make the folder a/b/c (new); write a/b/c/f (new)"},
		{`mkdir a && mkdir -p a/b/c && test -d a/b/c`, "make the folder a (new); make the folder a/b (new); make the folder a/b/c (new)"},
		{`mkdir a && cd a && touch f && cd .. && test -f a/f`, "make the folder a (new); write a/f (new)"},
		{`install -d -m 750 a; stat -c %a a`, "make the folder a (new)"},
		{`umask 027; : >new; stat -c %a new; ls new; test -x new`, "write new (new)"},
		{`chmod 644 file`, "change the attributes of file"},
		{`touch file`, "change the attributes of file"},
		{`mv file moved; cat moved file`, "rename file; write moved (new)"},
		{`mv folder moved`, "rename folder"},
		{`mkdir a; echo x >a/f; mv a b; cat b/f`, "write b/f (new); make the folder b (new)"},
		{`f=$(mktemp); echo x >$f; mv $f file; cat file`, "write file"},
		{`sed -i s/old/new/ file; cat file`, "write file"},
		{`ln file hard; cat hard`, "write hard (new)"},
		{`ln -s folder soft; readlink soft; cat soft/inner`, "write soft (new)"},
		{`mkfifo pipe; test -p pipe`, "write pipe (new)"},
	} {
		t.Run(test.script, func(t *testing.T) {
			t.Parallel()
			compare(t, func(dir string) guard.Command { return shell(`cd "$1"; `+test.script, dir) }, test.effects)
		})
	}
}

func TestHostFileGetsNoNameInThePrivateFolder(t *testing.T) {
	dir := scratch(t)
	before := snapshot(t, dir)
	run(t, shell(`ln "$1/file" $TMPDIR/hard; echo x >$TMPDIR/hard; ln -s "$1/file" $TMPDIR/soft; echo x >$TMPDIR/soft; mv "$1/blank" $TMPDIR`, dir))
	if diff := cmp.Diff(before, snapshot(t, dir)); diff != "" {
		t.Error(diff)
	}
}

// stranger starts a process that is none of the command's. Its check fails the test if a signal reached it.
func stranger(t *testing.T) (pid int, check func()) {
	cmd := exec.Command("sleep", "600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd.Process.Pid, func() {
		t.Helper()
		// The first fatal signal decides how a process ends.
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGKILL {
			t.Errorf("the stranger died of %v", got)
		}
	}
}

func TestSignalsToStrangersAreHeldBack(t *testing.T) {
	pid, check := stranger(t)
	result := run(t, shell(`kill -0 $1 && kill -USR1 $1 && kill -USR1 $1 && kill -TERM -$1 && ! kill -TERM 99999999`, strconv.Itoa(pid)))
	check()
	want := []guard.Effect{{Kind: guard.Signal, PID: pid, Signal: "SIGUSR1"}, {Kind: guard.Signal, PID: -pid, Signal: "SIGTERM"}}
	if diff := cmp.Diff(want, result.Effects); diff != "" || result.Code != 0 {
		t.Errorf("exit %d, %s\n%s", result.Code, result.Output, diff)
	}
}

func TestSignalsWithinTheFamilyArrive(t *testing.T) {
	for script, want := range map[string]int{
		`timeout 0.01 sleep 600`:             124,
		`kill -TERM $$`:                      143,
		`kill -USR1 0`:                       138,
		`sleep 600 & kill -KILL $!; wait $!`: 137,
		`setsid sh -c 'kill -TERM $$'; exit`: 143,
		`sh -c 'kill -STOP $$; exit 5' & while kill -CONT $! 2>/dev/null; do sleep 0.01; done; wait $!`: 5,
	} {
		if result := run(t, shell(script)); result.Code != want || result.Effects != nil || result.LeftChildren {
			t.Errorf("%s: got %+v, want exit %d", script, result, want)
		}
	}
}

func TestLeftoversAreEndedAndReaped(t *testing.T) {
	for name, script := range map[string]string{
		"background":  `sleep 600 & echo $!`,
		"double fork": `( (sleep 600 & echo $!) & wait )`,
		"new session": `echo $(setsid sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &)`,
		"new group":   `bash -c 'set -m; sleep 600 & echo $!'`,
		"stopped":     `sleep 600 & kill -STOP $!; echo $!`,
	} {
		for _, unguarded := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/unguarded=", unguarded), func(t *testing.T) {
				t.Parallel()
				c := shell(script + "; exit 3")
				c.Unguarded = unguarded
				result := run(t, c)
				if result.Code != 3 || !result.LeftChildren || result.TimedOut {
					t.Errorf("got %+v", result)
				}
				pid, err := strconv.Atoi(strings.TrimSpace(string(result.Output)))
				must(t, err)
				if err := unix.Kill(pid, 0); !errors.Is(err, unix.ESRCH) {
					t.Errorf("process %d is still there", pid)
				}
			})
		}
	}
}

func TestHangsAndFloodsEndAtTheLimit(t *testing.T) {
	for _, script := range []string{`trap '' TERM; sleep 600`, `yes`, `while :; do echo x >"$1/new"; done`} {
		c := shell(script, t.TempDir())
		c.Timeout, c.OutputLimit = 200*time.Millisecond, 100
		if result := run(t, c); !result.TimedOut || result.Code != 137 || len(result.Output) > 100 || result.LeftChildren {
			t.Errorf("%s: got %+v", script, result)
		}
	}
}

func TestFloodKeepsItsStartAndExitCode(t *testing.T) {
	c := shell(`echo start; head -c 3000000 /dev/zero; exit 3`)
	c.OutputLimit = 5
	if result := run(t, c); string(result.Output) != "start" || !result.Flooded || result.Code != 3 {
		t.Errorf("got %+v", result)
	}
	c = shell(`printf start`)
	c.OutputLimit = 5
	if result := run(t, c); result.Flooded {
		t.Error("output that just fits counts as a flood")
	}
}

func TestStandardOutputIsKeptApart(t *testing.T) {
	if result := run(t, shell(`echo oops >&2; echo answer`)); string(result.Stdout) != "answer\n" || string(result.Output) != "answer\noops\n" {
		t.Errorf("got %q of %q", result.Stdout, result.Output)
	}
}

func TestSurroundings(t *testing.T) {
	t.Setenv("SECRET", "ours")
	script := filepath.Join(t.TempDir(), "no-shebang")
	must(t, os.WriteFile(script, []byte(`echo "$1 $PWD $GIVEN ${SECRET-unset}" $(cat); test -d "$TMPDIR"`), 0o700))
	result := run(t, guard.Command{Path: script, Args: []string{"status"}, Env: []string{path, "GIVEN=given", "TMPDIR=/missing"}, Timeout: time.Minute})
	if got := string(result.Output); got != "status / given unset\n" || result.Code != 0 {
		t.Errorf("exit %d with %q", result.Code, got)
	}
}

func TestWhatCannotRunIsAnError(t *testing.T) {
	if _, err := guard.Run(t.Context(), guard.Command{Path: "/missing/script", Unguarded: true}); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "/missing/script") {
		t.Errorf("a missing program gives %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	c := shell("sleep 600")
	c.Unguarded = true
	if _, err := guard.Run(ctx, c); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

// The filtered threads belong to Go, so a collection at the wrong moment must not deadlock them.
func TestConcurrentRunsStayApartAndLeaveNothing(t *testing.T) {
	dir, temp := scratch(t), t.TempDir()
	run(t, shell("true"))
	t.Setenv("TMPDIR", temp)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var runs sync.WaitGroup
	for worker := range 6 {
		runs.Go(func() {
			for i := range 20 {
				id := strconv.Itoa(worker*20 + i)
				script := []string{`echo $2 >"$1/$2"; cat "$1/$2"`, `ls $TMPDIR; : >$TMPDIR/f; echo $2`, `ls $TMPDIR 2>/dev/null; echo $2`}[i%3]
				result, err := guard.Run(t.Context(), shell(script, dir, id))
				if want := []string{"write " + id + " (new)", "", ""}[i%3]; err != nil || string(result.Output) != id+"\n" || describe(result.Effects, dir) != want {
					t.Errorf("run %s: %+v, %v", id, result, err)
				}
				runtime.GC()
			}
		})
	}
	runs.Wait()
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left in the temporary folder: %v", left)
	}
}

func TestTrace(t *testing.T) {
	dir := scratch(t)
	c := shell(`test -S "$1/run/app.sock" || /bin/cat "$1/file"`, dir)
	c.Trace = true
	trace := run(t, c).Trace
	if diff := cmp.Diff([][]string{{"/bin/cat", dir + "/file"}}, trace.Programs); diff != "" {
		t.Error(diff)
	}
	if !slices.Contains(trace.Missing, dir+"/run/app.sock") || slices.Contains(trace.Missing, dir+"/file") {
		t.Errorf("missing: %q", trace.Missing)
	}
}
