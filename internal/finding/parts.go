package finding

// Parts are the three things that "ok" means of a service. One that has no bearing on it, or that
// a scan with only some probes did not look into, is zero.
type Parts struct {
	// Runs is whether it is in the state that is wanted.
	Runs Part `json:"runs,omitzero"`
	// Works is whether anything on the host shows that it cannot do its work.
	Works Part `json:"works,omitzero"`
	// ComesBack is whether anything shows that a restart or a boot would leave it down.
	ComesBack Part `json:"comes_back,omitzero"`
}

// A Part is the verdict on one of them.
type Part struct {
	Verdict Verdict `json:"verdict"`
	// Finding is the ID of the one that gives a [Fault], and Reason says why it is [NotChecked].
	Finding string `json:"finding,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// String gives "yes", "no: service-frozen:web" or "not checked: …"; "" for the zero Part.
func (p Part) String() string {
	switch p.Verdict {
	case OK:
		return "yes"
	case Fault:
		return "no: " + p.Finding
	case NotChecked:
		return "not checked: " + p.Reason
	}
	return ""
}
