package eventlog

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// printed is laid out as wevtutil's output is. The first event has named parameters, and the second bare ones.
const printed = `<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>` +
	`<Provider Name='Service Control Manager' Guid='{555908d1-a6d7-4695-8e1e-26931d2012f4}'/>` +
	`<EventID Qualifiers='49152'>7000</EventID><Level>2</Level><TimeCreated SystemTime='2026-03-02T11:00:00.1234567Z'/>` +
	`<Channel>System</Channel><Security/></System><EventData><Data Name='param1'>Überwachung &amp; Co</Data>` +
	`<Data Name='param2'>%%1053</Data><Binary>6100700070000000</Binary></EventData></Event>` + "\r\n" +
	`<Event><System><Provider Name='Puppet'/><EventID>3</EventID><TimeCreated SystemTime='2026-03-02T10:00:00Z'/></System>` +
	"<EventData><Data>\x1b[mred</Data><Data/></EventData></Event>"

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestOutputIsReadInEitherEncoding(t *testing.T) {
	want := []Event{
		{"Service Control Manager", 7000, noon.Add(123456700 - time.Hour), []string{"Überwachung & Co", "%%1053"},
			"6100700070000000"},
		{"Puppet", 3, noon.Add(-2 * time.Hour), []string{" [mred", ""}, ""},
	}
	for _, output := range [][]byte{[]byte(printed), textfile.EncodeLike([]byte("\xff\xfe"), []byte(printed))} {
		got, err := Parse(output)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
}

func TestDamagedOutputIsReadOrRefusedAndNeverQuoted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		output := []byte(printed[:1+random.IntN(len(printed))])
		output[random.IntN(len(output))] = byte(random.Uint32())
		events, err := Parse(output)
		if len(events) > 2 || err != nil && !strings.HasSuffix(err.Error(), "is not valid XML") {
			t.Fatalf("%q gives %v, %v", output, events, err)
		}
	}
}

func TestALogThatIsClosedSaysSo(t *testing.T) {
	h := host.Running(time.Second)
	h.Run = func(context.Context, time.Duration, string, ...string) (host.Answer, error) {
		return host.Answer{Code: 5}, nil
	}
	if _, err := ServiceManager(t.Context(), h, time.Hour); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func event(provider string, id int, age time.Duration, params ...string) Event {
	return Event{Provider: provider, ID: id, Time: noon.Add(-age), Params: params}
}

func TestAServicesLastFailure(t *testing.T) {
	at := func(id int, age time.Duration, params ...string) Event { return event("", id, age, params...) }
	running := at(7036, 0, "My App", "Ausgeführt")
	running.Binary = "6100700070002F0034000000"
	timeout := []Event{at(7000, time.Second, "My App", "%%1053"), at(7009, time.Second, "30000", "My App")}
	for name, c := range map[string]struct {
		events []Event
		want   Failure
	}{
		"a timeout": {timeout, Failure{
			IDs: []int{7000, 7009}, Exit: scm.Exit{Code: 1053}, AtStart: true, Waited: 30 * time.Second,
		}},
		"a logon, by the service's own name": {
			[]Event{at(7000, time.Second, "My App", "%%1069"), at(7038, time.Second, "app", `.\svc`, "%%1326")},
			Failure{IDs: []int{7000, 7038}, Exit: scm.Exit{Code: 1069}, AtStart: true, Logon: 1326},
		},
		"only the last attempt": {
			[]Event{at(7024, time.Second, "My App", "%%3"), at(7041, time.Hour, "app", `.\svc`)},
			Failure{IDs: []int{7024}, Exit: scm.Exit{Code: 1066, Own: 3}},
		},
		"it has run since":          {events: append([]Event{running}, timeout...)},
		"another, which needs ours": {events: []Event{at(7001, time.Second, "Other", "My App", "%%1053")}},
	} {
		if c.want.IDs != nil {
			c.want.Time = noon.Add(-time.Second)
		}
		if diff := cmp.Diff(c.want,
			LastFailure(c.events, scm.Service{Name: "app", DisplayName: "My App"})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestACrashIsMatchedByPathAndTime(t *testing.T) {
	fault := func(age time.Duration, path, module string) Event {
		return event(applicationError, 1000, age, "app.exe", "1.0", "0", module, "1.0", "0", "c0000005",
			"0", "0", "0", path)
	}
	events := []Event{fault(0, `C:\App\app.exe`, "late.dll"), fault(time.Minute, `D:\app.exe`, "other.dll"),
		fault(time.Minute, `c:\app\APP.exe`, "ours.dll")}
	got := CrashOf(events, `C:\App\app.exe`, "app", noon.Add(-time.Hour), noon.Add(-time.Second))
	if want := "in ours.dll, with exception 0xc0000005 (an access violation)"; got.String() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInstallsErrorIsItsOwn(t *testing.T) {
	const ours, other = "{00000001-ABCD-4148-AFA5-46732F23D8A3}", "{00000002-ABCD-4148-AFA5-46732F23D8A3}"
	of := func(code string, id int, params ...string) Event {
		e := event("MsiInstaller", id, time.Hour, params...)
		e.Binary = hex.EncodeToString([]byte(code + "0000"))
		return e
	}
	events := []Event{
		of(other, 1033, "Other", "1", "1033", "0"), of(ours, 1033, "App", "1", "1033", "1603"),
		of(ours, 11708, "failed"),
		of(other, 11722, "not ours"), of(ours, 11920, "ours"), of(ours, 1033, "App", "1", "1033", "1603"),
		of(ours, 11306, "older"),
	}
	want := Install{Time: noon.Add(-time.Hour), Status: 1603, Error: 1920, Message: "ours"}
	for _, got := range []Install{LastInstall(events, ours), LastInstall(events, "", "App")} {
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
