//go:build !windows

package winapi

// New returns nothing to ask: only a Windows binary meets a Windows host.
func New() API { return API{} }
