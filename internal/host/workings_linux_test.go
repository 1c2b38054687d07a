package host

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestWorkingsTellWritingFromReading(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for name, flag := range map[string]int{"written": os.O_WRONLY, "read": os.O_RDONLY} {
		file, err := os.OpenFile(filepath.Join(dir, name), flag|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
	}
	w := Running(time.Minute).Workings(os.Getpid())
	w.Writes = slices.DeleteFunc(w.Writes, func(file Written) bool { return !Within(file.Path, dir) })
	if len(w.Writes) != 1 || filepath.Base(w.Writes[0].Path) != "written" || w.Writes[0].Full() {
		t.Errorf("it writes %v", w.Writes)
	}
	if w.Frozen || w.Descriptors < 2 || w.DescriptorLimit <= w.Descriptors {
		t.Errorf("got %+v", w)
	}
}

func TestAClientWaitsUntilItIsAccepted(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	var clients []string
	for range 2 {
		client, err := net.Dial("tcp", server.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		clients = append(clients, client.LocalAddr().String())
	}
	accepted, err := server.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer accepted.Close()

	h := Running(time.Minute)
	var waiting []string
	h.LookAgain(t.Context(), time.Minute, func() bool { // the kernel may still be queueing the second
		listeners, _ := h.Listeners()
		for _, l := range listeners {
			for _, client := range l.Waiting {
				if l.Address.String() == server.Addr().String() {
					waiting = append(waiting, client.String())
				}
			}
		}
		return waiting != nil
	})
	want := slices.DeleteFunc(clients, func(client string) bool { return client == accepted.RemoteAddr().String() })
	if !slices.Equal(slices.Compact(waiting), want) {
		t.Errorf("%v wait, want %v", waiting, want)
	}
}
