package guard

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// olderRules is empty: arm64 has only the calls that take a folder's descriptor.
var olderRules map[uintptr]rule
