package msi

import (
	"strings"
	"testing"
)

func TestUnpack(t *testing.T) {
	for packed, want := range map[string]string{
		"1af7C4F9CBE68414FA5A6437F2328D3A": "{9F4C7FA1-6EBC-4148-AFA5-46732F23D8A3}",
		"1AF7C4F9CBE68414FA5A6437F2328D3Z": "",
		"1AF7":                             "",
	} {
		if got := Unpack(packed); got != want {
			t.Errorf("Unpack(%q) = %q, want %q", packed, got, want)
		}
	}
}

func TestPath(t *testing.T) {
	for source, want := range map[string]string{
		`"C:/a b/x.MSI"`: `C:\a b\x.MSI`, "//fs01/pkgs/x.msi": `\\fs01\pkgs\x.msi`, "https://example.test/x.msi": "", `C:\x.exe`: "", "": "",
	} {
		if got := Path(source); got != want {
			t.Errorf("Path(%q) = %q, want %q", source, got, want)
		}
	}
}

func FuzzCheckCabinet(f *testing.F) {
	const whole = "MSCF\x00\x00\x00\x00\x10\x00\x00\x00data"
	for content, sound := range map[string]bool{whole: true, whole + "signature": true, whole[:15]: false, "<html>not found": false} {
		if err := CheckCabinet(strings.NewReader(content)); (err == nil) != sound {
			f.Errorf("%q gives %v", content, err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if CheckCabinet(strings.NewReader(content)) == nil && !strings.HasPrefix(content, "MSCF") {
			t.Errorf("%q passes", content)
		}
	})
}
