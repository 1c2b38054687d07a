package chocolatey

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestVersionsArePadded(t *testing.T) {
	for written, want := range map[string]string{
		"19": "19.0.0", "19.00": "19.0.0", "1.2.3.0": "1.2.3", "1.2.0.4": "1.2.0.4", "2023.01.05": "2023.1.5", "1.2-Beta+7": "1.2.0-Beta", "latest": "latest",
	} {
		if got := Pad(written); got != want {
			t.Errorf("%s gives %s, want %s", written, got, want)
		}
	}
}

func TestVersionsAreOrdered(t *testing.T) {
	ascending := []string{"1.2-alpha", "1.2.0-BETA", "1.2", "1.2.0.1", "1.10"}
	for i, newer := range ascending[1:] {
		if order, ok := Compare(ascending[i], newer); order >= 0 || !ok {
			t.Errorf("%s is not before %s", ascending[i], newer)
		}
	}
}

func TestPaddingKeepsAVersionEqual(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var written strings.Builder
		fmt.Fprint(&written, random.IntN(3))
		for range random.IntN(4) {
			fmt.Fprintf(&written, ".%0*d", random.IntN(3), random.IntN(3))
		}
		if order, ok := Compare(written.String(), Pad(written.String())); order != 0 || !ok || Pad(Pad(written.String())) != Pad(written.String()) {
			t.Fatalf("%s gives %s", written.String(), Pad(written.String()))
		}
	}
}

func TestANuspecIsReadInAnyEncoding(t *testing.T) {
	const nuspec = "<?xml version=\"1.0\" encoding=\"utf-16\"?>\r\n" +
		`<package xmlns="http://schemas.microsoft.com/packaging/2015/06/nuspec.xsd"><metadata><version> 1.2 </version></metadata></package>`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(nuspec)
	for content, want := range map[string]string{nuspec: "1.2", "\ufeff" + nuspec: "1.2", wide: "1.2", nuspec[:90]: "", "<package/>": "", "": ""} {
		if got, err := versionIn([]byte(content)); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
}
