package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestLsofGivesEachListenerOnce(t *testing.T) {
	for want, answer := range map[string]Answer{
		"[tcp 0.0.0.0:80 [7 9] tcp [::]:80 [9] udp 127.0.0.1:53 [7]] <nil>": {Stdout: []byte(
			"p9\nf4\ntIPv4\nPTCP\nn*:80\nTST=LISTEN\nTQR=0\nf5\ntIPv6\nPTCP\nn*:80\nTST=LISTEN\n" +
				"f6\ntIPv4\nPTCP\nn10.0.0.2:80->10.0.0.3:5000\nTST=ESTABLISHED\nf7\ntIPv4\nPTCP\nn*:81\nTST=CLOSED\n" +
				"p7\nf4\ntIPv4\nPTCP\nn*:80\nTST=LISTEN\nf5\ntIPv4\nPUDP\nn127.0.0.1:53\nf6\ntIPv4\nPUDP\nn*:*\n")},
		"[] <nil>":                               {Code: 1},
		"[] lsof exited 1":                       {Code: 1, Stderr: []byte("lsof: illegal option")},
		"[] lsof's output is in an unknown form": {Stdout: []byte("COMMAND PID\n")},
	} {
		h := &Host{Run: func(context.Context, time.Duration, string, ...string) (Answer, error) { return answer, nil }}
		listeners, err := Lsof(h).Listeners()
		var rows []string
		for _, l := range listeners {
			rows = append(rows, fmt.Sprintf("%s %v", l, l.PIDs))
		}
		if got := fmt.Sprint(rows, err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestADataVolumeHasEtcAndVar(t *testing.T) {
	dir := t.TempDir()
	for _, file := range []string{"private/etc/hosts", "private/var/log/a", "private/tmp/a", "tmp/a"} {
		file = filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	h, err := Image(dir, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/etc/hosts": "/private/etc/hosts", "/var/log/a": "/private/var/log/a", "/tmp/a": "/tmp/a"} {
		_, missing := h.Files.Stat(path)
		if got, err := h.Files.Resolve(path); got != want || err != nil || missing != nil {
			t.Errorf("%s is %s, want %s: %v, %v", path, got, want, err, missing)
		}
	}
}
