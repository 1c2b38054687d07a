package finding

// Verdicts lists them worst first.
var Verdicts = []Verdict{Fault, NotChecked, OK}

// CountServices returns the number of services with this verdict.
func (r Result) CountServices(v Verdict) int {
	n := 0
	for _, s := range r.Services {
		if s.Verdict == v {
			n++
		}
	}
	return n
}

// Declarations stands for the probe where a source of declarations was not read.
const Declarations = "declared"

// OtherSystem is what is said of a probe that is for another operating system.
const OtherSystem = "for another system"
