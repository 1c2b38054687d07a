package inventory

import (
	"context"
	"debug/macho"
	"encoding/binary"
	"strings"
)

const (
	intel        = "x86_64"
	appleSilicon = "arm64"
)

var architectureNames = map[macho.Cpu]string{
	macho.CpuAmd64: intel, macho.CpuArm64: appleSilicon, macho.Cpu386: "i386", macho.CpuPpc: "ppc", macho.CpuPpc64: "ppc64",
}

// architectures reads a Mach-O header, thin or universal. It returns nothing
// for any other file, and for one with an architecture that we do not know.
func architectures(head []byte) []string {
	const headerSize, sliceSize = 8, 20
	if len(head) < headerSize {
		return nil
	}
	var cpus []uint32
	if magic := binary.LittleEndian.Uint32(head); magic == macho.Magic32 || magic == macho.Magic64 {
		cpus = append(cpus, binary.LittleEndian.Uint32(head[4:]))
	} else if count := binary.BigEndian.Uint32(head[4:]); binary.BigEndian.Uint32(head) == macho.MagicFat &&
		count <= uint32(len(head)-headerSize)/sliceSize {
		for i := range count {
			cpus = append(cpus, binary.BigEndian.Uint32(head[headerSize+i*sliceSize:]))
		}
	}
	var names []string
	for _, cpu := range cpus {
		name, known := architectureNames[macho.Cpu(cpu)]
		if !known {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// A processor is what a Mac can run.
type processor struct {
	// native is empty if it is unknown, as for an image.
	native  string
	rosetta bool
}

func (r *reader) canRun(architecture string) bool {
	switch p := r.processor(); architecture {
	case intel:
		return p.native != appleSilicon || p.rosetta
	case appleSilicon:
		return p.native != intel
	}
	return !r.Release.Since(10, 15) // the last to run 32-bit code was 10.14
}

// askProcessor asks the hardware, since hostmend itself may be running under Rosetta.
func (r *reader) askProcessor(ctx context.Context) (p processor) {
	if !r.Live {
		return p
	}
	// With -i, a name that an Intel Mac lacks gives no output and no error.
	answer, err := r.Host.Query(ctx, "/usr/sbin/sysctl", "-in", "hw.optional.arm64")
	if err == nil && answer.Code == 0 {
		p.native = intel
		if strings.TrimSpace(string(answer.Stdout)) == "1" {
			p.native = appleSilicon
		}
	}
	p.rosetta = !r.Absent(r.Host.System("/Library/Apple/usr/libexec/oah/libRosettaRuntime"))
	return p
}
