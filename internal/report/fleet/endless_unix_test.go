//go:build unix

package fleet

import (
	"errors"
	"testing"
)

func TestEndlessInputIsRefusedAtTheLimitForAPipe(t *testing.T) {
	if _, _, err := readFile("/dev/zero", true); !errors.Is(err, errEndless) {
		t.Errorf("got %v", err)
	}
}
