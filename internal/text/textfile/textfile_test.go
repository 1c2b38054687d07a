package textfile

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":        "aé\n",
		"BOM and CRLF": "\ufeffaé\r\n",
		"UTF-16 LE":    "\xff\xfea\x00\xe9\x00\r\x00\n\x00",
		"UTF-16 BE":    "\xfe\xff\x00a\x00\xe9\x00\n",
	} {
		if got := string(Decode([]byte(saved))); got != "aé\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a: é\n", "812\n", "\xff\xfea", "\xff\xfe\xff\xfe", "\ufeff\r\n", "\x00a\x00b", "😀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		streamed, err := io.ReadAll(NewReader(strings.NewReader(text)))
		if whole := string(Decode([]byte(text))); err != nil || whole != strings.ReplaceAll(string(streamed), "\r\n", "\n") {
			t.Errorf("in memory it reads %q, and as a stream %q, %v", whole, streamed, err)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r\ufeff") {
			return
		}
		for _, like := range []string{"a\n", "\ufeffa\r\n", "\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\x00a"} {
			if got := string(Decode(EncodeLike([]byte(like), []byte(text)))); got != text {
				t.Errorf("saved like %q, it reads %q", like, got)
			}
		}
	})
}
