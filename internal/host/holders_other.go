//go:build !linux

package host

import (
	"io/fs"
	"time"
)

// ChangeTime is read only on Linux; elsewhere it is when the file was written.
func ChangeTime(info fs.FileInfo) time.Time { return info.ModTime() }

// Only Linux has control groups and containers, and tells who has a file open.

func (realKernel) Holders() Holders         { return func(string) []int { return nil } }
func (realKernel) Cgroup(int) string        { return "" }
func (realKernel) WorkingFolder(int) string { return "" }
func (realKernel) Workings(int) Workings    { return Workings{} }
func (realKernel) OldLibrary(int) string    { return "" }
func (realKernel) Shares(int, string) bool  { return true }
