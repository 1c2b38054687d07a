package plist

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	library "howett.net/plist"
	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"
)

func xml(body string) string {
	return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n" + body + "\n</plist>\n"
}

// binaryOf lays out raw objects, the first on top, with one-byte references.
func binaryOf(objects ...[]byte) string {
	file, table := []byte("bplist00"), []byte{}
	for _, object := range objects {
		table = binary.BigEndian.AppendUint32(table, uint32(len(file)))
		file = append(file, object...)
	}
	trailer := []byte{0, 0, 0, 0, 0, 0, 4, 1}
	for _, n := range []int{len(objects), 0, len(file)} {
		trailer = binary.BigEndian.AppendUint64(trailer, uint64(n))
	}
	return string(slices.Concat(file, table, trailer))
}

func sharedChildren(levels int) string {
	var objects [][]byte
	for i := range levels {
		objects = append(objects, []byte{0xa2, byte(i + 1), byte(i + 1)})
	}
	return binaryOf(append(objects, []byte{0x09})...)
}

var refused = []struct {
	name, file string
	want       error
	says       string
}{
	{"empty", "", ErrEmpty, ""},
	{"white space", " \r\n\t", ErrEmpty, ""},
	{"a byte order mark alone", "\ufeff", ErrEmpty, ""},
	{"empty plist", xml(""), ErrCorrupt, "no dictionary"},
	{"an array on top", xml("<array/>"), ErrCorrupt, "no dictionary"},
	{"two values on top", xml("<dict/><dict/>"), ErrCorrupt, "more than one"},
	{"last key with no value", xml("<dict><key>a</key></dict>"), ErrCorrupt, "line 3: a key with no value"},
	{"key before a key", xml("<dict><key>a</key><key>b</key><true/></dict>"), ErrCorrupt, "a key with no value"},
	{"value with no key", xml("<dict><true/></dict>"), ErrCorrupt, "no key"},
	{"bare ampersand", xml("<dict>\n<key>a</key><string>hunter2 && b</string></dict>"), ErrCorrupt, "line 4: an &"},
	{"bare less-than", xml("<dict><key>a</key><string>cat <hunter2</string></dict>"), ErrCorrupt, "&lt;"},
	{"wrong closing tag", xml("<dict><key>a</key><array></dict>"), ErrCorrupt, "expected </array>"},
	{"no number", xml("<dict><key>a</key><integer>hunter2</integer></dict>"), ErrCorrupt, "<integer>"},
	{"unknown tag", xml("<dict><key>a</key><hunter2/></dict>"), ErrCorrupt, "a tag"},
	{"stray text", xml("<dict>hunter2</dict>"), ErrCorrupt, "text outside"},
	{"Latin-1", xml("<dict><key>caf\xe9</key><true/></dict>"), ErrEncoding, "line 3"},
	{"one bare word", "hunter2", ErrCorrupt, "neither"},
	{"zeros", strings.Repeat("\x00", 512), ErrCorrupt, "neither"},
	{"OpenStep", `{ Label = "hunter2"; }`, ErrText, ""},
	{"JSON", `{"Label": "hunter2"}`, ErrText, ""},
	{"huge declared length", binaryOf([]byte{0xaf, 0x13, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}), ErrCorrupt, "damaged"},
	{"number beyond the end", binaryOf([]byte{0x1f}), ErrCorrupt, "damaged"},
	{"shared children", sharedChildren(40), ErrCorrupt, "250000 values"},
	{"holds itself", binaryOf([]byte{0xa1, 0}), ErrCorrupt, "128 levels"},
	{"one long string many times", binaryOf(append([]byte{0xaf, 0x10, 200}, bytes.Repeat([]byte{1}, 200)...),
		append([]byte{0x5f, 0x12, 0, 2, 0, 0}, make([]byte, 1<<17)...)), ErrCorrupt, "16 MiB"},
	{"nested a million deep", xml(strings.Repeat("<array>", 1e6) + strings.Repeat("</array>", 1e6)), ErrCorrupt, "128 levels"},
	{"a million values", xml("<array>" + strings.Repeat("<dict/>", 1e6) + "</array>"), ErrCorrupt, "250000 values"},
	{"too large", strings.Repeat(" ", MaxSize+1), ErrCorrupt, "16 MiB"},
}

func TestRefusesWithTheCauseAndLittleMemory(t *testing.T) {
	for _, c := range refused {
		t.Run(c.name, func(t *testing.T) {
			data := []byte(c.file)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Decode(data)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %v saying %q and quoting nothing", err, c.want, c.says)
			}
			if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used >= 64 {
				t.Errorf("it allocated %d MiB", used)
			}
		})
	}
}

func BenchmarkRefuse(b *testing.B) {
	for _, c := range refused {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.file)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Decode(data)
			}
		})
	}
}

var sample = Dict{
	"Label": "café & <co>", "On": true, "Count": uint64(10), "Nice": int64(-5), "Share": 0.5, "Raw": []byte("ab"),
	"When": time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), "List": []any{"", Dict{"Off": false}},
}

func encoded(t rapid.TB, root any, format int) []byte {
	t.Helper()
	data, err := library.MarshalIndent(root, format, "\t")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A store in the middle of a save is some prefix of itself.
func TestEveryPrefixIsEmptyOrCutShort(t *testing.T) {
	for _, format := range []int{library.XMLFormat, library.BinaryFormat} {
		whole := bytes.TrimRight(encoded(t, sample, format), "\n")
		for n := range len(whole) {
			if _, err := Decode(whole[:n]); !errors.Is(err, ErrEmpty) && !errors.Is(err, ErrCutShort) {
				t.Errorf("%q: %v", whole[:n], err)
			}
		}
	}
}

func saved(t *testing.T, text string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{"clean": []byte(text), "CRLF": []byte(strings.ReplaceAll(text, "\n", "\r\n"))}
	for name, as := range map[string]encoding.Encoding{
		"BOM":      unicode.UTF8BOM,
		"UTF-16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		var err error
		if files[name], err = as.NewEncoder().Bytes([]byte(strings.Replace(text, "UTF-8", name, 1))); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestReadsFilesAsTheyAreSavedAndShipped(t *testing.T) {
	text := string(encoded(t, sample, library.XMLFormat))
	files := saved(t, text)
	files["binary"] = encoded(t, sample, library.BinaryFormat)
	for name, change := range map[string][2]string{
		"newline first":          {"<?xml", "\n<?xml"},
		"hyphens in a comment":   {"<dict>", "<dict><!-- <string>--verbose</string> -->"},
		"unquoted DOCTYPE":       {`"-//Apple//DTD PLIST 1.0//EN"`, "-//Apple Computer//DTD PLIST 1.0//EN"},
		"CDATA":                  {"&amp; &lt;co&gt;", "<![CDATA[& <co>]]>"},
		"numbered character":     {"é", "&#xe9;"},
		"space in a void tag":    {"<true/>", "<true />"},
		"leading zero and space": {">10<", "> 010<"},
		"hexadecimal":            {">10<", ">0xA<"},
	} {
		if !strings.Contains(text, change[0]) {
			t.Fatalf("%s: the sample has no %s", name, change[0])
		}
		files[name] = []byte(strings.Replace(text, change[0], change[1], 1))
	}
	for name, file := range files {
		got, err := Decode(file)
		if diff := cmp.Diff(Document{Root: sample}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestTellsOfWhatOtherParsersHide(t *testing.T) {
	got, err := Decode([]byte(xml("<dict><key>a</key><false/>\n<key>a</key><true></true></dict>")))
	if diff := cmp.Diff(Document{Root: Dict{"a": true}, PairedBool: 4, Repeated: []string{"a"}}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestSetBoolKeepsEveryOtherByte(t *testing.T) {
	for _, c := range []struct{ name, keys, before, after string }{
		{"flips", "b", "<dict><!-- café --><key>b</key> <true/><key>a</key><true/></dict>", "<dict><!-- café --><key>b</key> <false/><key>a</key><true/></dict>"},
		{"the last of two", "a", "<dict><key>a</key><true/><key>a</key><true/></dict>", "<dict><key>a</key><true/><key>a</key><false/></dict>"},
		{"adds", "b&", "<dict>\n\t<key>a</key>\n\t<true/>\n</dict>", "<dict>\n\t<key>a</key>\n\t<true/>\n\t<key>b&amp;</key>\n\t<false/>\n</dict>"},
		{"adds two levels", "a D", "<dict/>", "<dict>\n\t<key>a</key>\n\t<dict>\n\t\t<key>D</key>\n\t\t<false/>\n\t</dict>\n</dict>"},
		{"within a row", "a D", "<dict><key>a</key><dict><key>D</key><true/></dict><key>b</key><dict><key>D</key><true/></dict></dict>",
			"<dict><key>a</key><dict><key>D</key><false/></dict><key>b</key><dict><key>D</key><true/></dict></dict>"},
	} {
		want := saved(t, xml(c.after))
		for form, before := range saved(t, xml(c.before)) {
			if got, err := SetBool(before, false, strings.Fields(c.keys)...); err != nil || !bytes.Equal(got, want[form]) {
				t.Errorf("%s, %s: %v\n got %q\nwant %q", c.name, form, err, got, want[form])
			}
		}
	}
}

// The library is the independent reader of what we read and write.
func TestAgreesWithTheLibrary(t *testing.T) {
	label := rapid.StringMatching(`[a-c&<é"' ]{1,3}`)
	property.Check(t, func(t *rapid.T) {
		rows := rapid.MapOf(label, rapid.Bool()).Draw(t, "rows")
		format := rapid.SampledFrom([]int{library.XMLFormat, library.BinaryFormat}).Draw(t, "format")
		key := label.Draw(t, "key")
		edited, err := SetBool(encoded(t, rows, format), false, key)
		rows[key] = false
		var got map[string]bool
		if gotFormat, bad := library.Unmarshal(edited, &got); err != nil || bad != nil || gotFormat != format || !cmp.Equal(got, rows) {
			t.Fatalf("got %v in format %d (%v, %v), want %v", got, gotFormat, err, bad, rows)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, c := range refused {
		if len(c.file) < 1000 {
			f.Add([]byte(c.file))
		}
	}
	f.Add(encoded(f, sample, library.XMLFormat))
	f.Add(encoded(f, sample, library.BinaryFormat))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := Decode(data)
		if err != nil {
			if !slices.ContainsFunc([]error{ErrEmpty, ErrCutShort, ErrCorrupt, ErrText, ErrEncoding},
				func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		if edited, err := SetBool(data, true, "On"); err == nil {
			doc.Root["On"] = true
			if again, err := Decode(edited); err != nil || fmt.Sprint(again.Root) != fmt.Sprint(doc.Root) {
				t.Fatalf("the edit changed more than its key: %q", edited)
			}
		}
	})
}
