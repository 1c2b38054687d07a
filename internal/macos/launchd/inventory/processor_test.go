package inventory

import "testing"

func FuzzArchitectures(f *testing.F) {
	f.Add([]byte("\xca\xfe\xba\xbe\x00\x00\x00\x01\x01\x00\x00\x0c................"))
	f.Fuzz(func(t *testing.T, head []byte) {
		if names := architectures(head); len(names) > len(head)/8 {
			t.Fatalf("%d bytes gave %q", len(head), names)
		}
	})
}
