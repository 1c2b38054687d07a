package hive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/testkit/hivefile"
)

var written = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func sample() []byte {
	return hivefile.Build(`Software\Apps`, hivefile.Key{
		Name: "日本語", Written: written,
		Strings: map[string]string{"DISPLAYNAME": "Café", "Secret": "hunter2"}, Numbers: map[string]uint32{"Hidden": 1},
	})
}

func apps(file []byte) ([]Key, error) {
	return Subkeys(bytes.NewReader(file), `SOFTWARE\apps`, "DisplayName", "Hidden", "Absent")
}

func TestKeysAreReadInAnyLetterCase(t *testing.T) {
	for wantErr, file := range map[error][]byte{nil: sample(), ErrDirty: hivefile.Dirty(sample())} {
		keys, err := apps(file)
		if len(keys) != 1 || !errors.Is(err, wantErr) {
			t.Fatalf("got %+v, %v; want one key, %v", keys, err, wantErr)
		}
		k := keys[0]
		got := fmt.Sprintln(k.Name, k.Text("DisplayName"), k.Text("Hidden"), k.IsOne("Hidden"), k.Has("Absent"), k.Has("Secret"), k.Written.Equal(written))
		if want := "日本語 Café 1 true false false true\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMissingKeyIsNoDamage(t *testing.T) {
	if keys, err := apps(hivefile.Build(`Software\Other`)); keys != nil || err != nil {
		t.Errorf("got %+v, %v", keys, err)
	}
}

func TestDamageIsNeverTakenForAnEmptyKey(t *testing.T) {
	const firstBin = 4096
	looped := sample()
	list := bytes.LastIndex(looped, []byte("li\x01\x00")) // the root's, which now holds itself
	binary.LittleEndian.PutUint32(looped[list+4:], uint32(list-4-firstBin))
	for name, file := range map[string][]byte{
		"empty":                nil,
		"another kind of file": []byte("<html>"),
		"cut short":            sample()[:firstBin+100],
		"a lost list":          bytes.Replace(sample(), []byte("li\x01\x00"), []byte("??\x01\x00"), 1),
		"a lost value":         bytes.Replace(sample(), []byte("vk"), []byte("??"), 1),
		"a loop":               looped,
	} {
		if keys, err := apps(file); keys != nil || !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %+v, %v", name, keys, err)
		}
	}
}

func TestAnyBytesGiveKeysOrAKnownError(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(1, 2)), sample()
	cells := len(bytes.TrimRight(whole, "\x00")) - 4096
	for range 150 {
		file := slices.Clone(whole)
		for range 4 {
			file[4096+random.IntN(cells)] = byte(random.Uint32())
		}
		if _, err := apps(file); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatalf("%x gives %v", file, err)
		}
	}
}

func TestAThousandProgramsAreWithinTheBudget(t *testing.T) {
	program := hivefile.Key{Name: "{9F4C7FA1-6EBC-4148-AFA5-46732F23D8A3}", Strings: map[string]string{"DisplayName": "Python 3.11.4 Core Interpreter (64-bit)"}}
	for n := range 25 {
		program.Strings[fmt.Sprint("Value", n)] = "text"
	}
	if keys, err := apps(hivefile.Build(`Software\Apps`, slices.Repeat([]hivefile.Key{program}, 1000)...)); len(keys) != 1000 || err != nil {
		t.Errorf("got %d keys, %v", len(keys), err)
	}
}
