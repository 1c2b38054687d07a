//go:build !amd64 && !arm64

package guard

import "errors"

// With no rules the guard is not available, so nothing else here is reached.

const auditArch = 0

var rules map[uintptr]rule

type registers struct{}

func (*registers) load(int) error                                       { return errors.ErrUnsupported }
func (*registers) stackPointer() uint64                                 { return 0 }
func (*registers) call() (uintptr, [6]uint64)                           { return 0, [6]uint64{} }
func (*registers) result() (int, bool)                                  { return 0, true }
func (*registers) storeCall(int, uintptr, uint64, uint64, uint64) error { return errors.ErrUnsupported }
func (*registers) storeResult(int, int) error                           { return errors.ErrUnsupported }
