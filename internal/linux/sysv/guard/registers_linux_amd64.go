package guard

import "golang.org/x/sys/unix"

// registers are a stopped thread's. See "Architecture calling conventions" in syscall(2).
type registers struct{ unix.PtraceRegs }

func (r *registers) load(thread int) error { return unix.PtraceGetRegs(thread, &r.PtraceRegs) }

func (r *registers) stackPointer() uint64 { return r.Rsp }

func (r *registers) call() (number uintptr, args [6]uint64) {
	return uintptr(r.Orig_rax), [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

// result is what a call returned. Until it has ended, the kernel keeps ENOSYS there.
func (r *registers) result() (value int, ended bool) {
	return int(r.Rax), int(r.Rax) != -int(unix.ENOSYS)
}

// storeCall gives the thread these registers, but with another call to make.
func (r *registers) storeCall(thread int, number uintptr, first, second, third uint64) error {
	changed := r.PtraceRegs
	changed.Orig_rax, changed.Rdi, changed.Rsi, changed.Rdx = uint64(number), first, second, third
	return unix.PtraceSetRegs(thread, &changed)
}

// storeResult gives the thread these registers, with a result in place of the call.
func (r *registers) storeResult(thread, value int) error {
	const noCall = ^uint64(0)
	changed := r.PtraceRegs
	changed.Orig_rax, changed.Rax = noCall, uint64(value)
	return unix.PtraceSetRegs(thread, &changed)
}
