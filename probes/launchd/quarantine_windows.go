package launchd

import "github.com/hostmend/hostmend/internal/host"

// quarantineOf finds nothing: a copy on Windows has lost its extended attributes.
func quarantineOf(host.File) string { return "" }
