//go:build !windows

package unc

// Try needs Windows' own SMB client: elsewhere it gives ERROR_NOT_SUPPORTED.
func Try(Path) Attempt { return Attempt{File: 50} }
