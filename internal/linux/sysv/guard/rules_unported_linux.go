//go:build !amd64 && !arm64

package guard

const auditArch = 0

var rules map[uintptr]rule
