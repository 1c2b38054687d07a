package eventlog

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// Installer returns Windows Installer's events within a span of time, newest first.
func Installer(ctx context.Context, h *host.Host, span time.Duration) ([]Event, error) {
	return Read(ctx, h, "Application", span, "MsiInstaller")
}

// An Install is how Windows Installer's last work on one product ended, by its page "Event Logging".
type Install struct {
	// Time is zero if the log has none.
	Time time.Time
	// Status is msiexec's exit code.
	Status uint32
	// Error is the number of the first error that it showed, and Message its text, which may hold secrets.
	Error   int
	Message string
}

// LastInstall finds a product by its code, or by any of its names.
func LastInstall(events []Event, code string, names ...string) (last Install) {
	const (
		installed, removed, changed = 1033, 1034, 1035
		// An error is logged under its own number plus errorBase. 1707 and 1708 only sum an install up.
		errorBase, firstError, lastError, succeeded, failed = 10000, 11100, 11999, 11707, 11708
		internalError                                       = 10005
	)
	for _, e := range events {
		ends := e.ID == installed || e.ID == removed || e.ID == changed
		isError := e.ID >= firstError && e.ID <= lastError && e.ID != succeeded && e.ID != failed
		ours := code != "" && strings.EqualFold(e.productCode(), code)
		switch {
		case ends && !last.Time.IsZero():
			return last // that was the install before
		case ends && (ours || e.Param(1) != "" && slices.Contains(names, e.Param(1))):
			last.Time, last.Status, code = e.Time, e.number(4), e.productCode()
		case last.Time.IsZero() || !ours:
		case isError:
			last.Error, last.Message = e.ID-errorBase, e.Param(1)
		case e.ID == internalError:
			last.Message = e.Param(1)
		}
	}
	return last
}

// productCode reads the start of an event's data, which is ASCII.
func (e Event) productCode() string {
	const length = 38
	code, _ := hex.DecodeString(e.Binary[:min(len(e.Binary), 2*length)]) // what is damaged matches no code
	return string(code)
}
