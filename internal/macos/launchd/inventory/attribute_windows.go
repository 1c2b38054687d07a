package inventory

import "github.com/hostmend/hostmend/internal/host"

// hasAttribute finds nothing: a copy on Windows has lost its extended attributes.
func hasAttribute(host.File, string) bool { return false }
