package guard

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const auditArch = unix.AUDIT_ARCH_AARCH64

// olderRules is empty: arm64 has only the calls that take a folder's descriptor.
var olderRules map[uintptr]rule

// registers are a stopped thread's. See "Architecture calling conventions" in syscall(2).
type registers struct{ unix.PtraceRegs }

func (r *registers) load(thread int) error { return unix.PtraceGetRegs(thread, &r.PtraceRegs) }

func (r *registers) stackPointer() uint64 { return r.Sp }

func (r *registers) call() (number uintptr, args [6]uint64) {
	return uintptr(r.Regs[8]), [6]uint64(r.Regs[:6])
}

// result is what a call returned. At a call's stops, x7 tells its entry from its end.
func (r *registers) result() (value int, ended bool) { return int(r.Regs[0]), r.Regs[7] != 0 }

// storeCall gives the thread these registers, but with another call to make.
func (r *registers) storeCall(thread int, number uintptr, first, second, third uint64) error {
	changed := r.PtraceRegs
	changed.Regs[0], changed.Regs[1], changed.Regs[2] = first, second, third
	return store(thread, &changed, int32(number))
}

// storeResult gives the thread these registers, with a result in place of the call.
func (r *registers) storeResult(thread, value int) error {
	const noCall = -1
	changed := r.PtraceRegs
	changed.Regs[0] = uint64(value)
	return store(thread, &changed, noCall)
}

// store also sets the number of the call, which is a register set of its own.
func store(thread int, r *unix.PtraceRegs, number int32) error {
	const systemCallSet = 0x404 // NT_ARM_SYSTEM_CALL
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&number)), Len: uint64(unsafe.Sizeof(number))}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(thread), systemCallSet, uintptr(unsafe.Pointer(&set)), 0, 0); errno != 0 {
		return errno
	}
	return unix.PtraceSetRegs(thread, r)
}
