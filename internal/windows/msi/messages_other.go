//go:build !windows

package msi

// systemMessages has none: only Windows has its message table.
func systemMessages(uint32) []string { return nil }
