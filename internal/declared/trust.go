package declared

// Trust is how far a declaration can be taken for what is really wanted. A greater one is weaker.
type Trust int

// The degrees of trust.
const (
	// Firm is the word of a real run, of a catalog or of the user.
	Firm Trust = iota
	// MayBeDryRun comes from a dry run, or from a source that cannot tell one from a real run.
	// It backs no stop, disable or kill.
	MayBeDryRun
	// Hearsay comes from a source that any user can write to, such as a plain syslog file. It backs no fix.
	Hearsay
)

// Doubt says in a sentence why the declaration may not be meant; "" if it is [Firm].
func (s Service) Doubt() string {
	switch s.Trust {
	case MayBeDryRun:
		return "The declaration may come from a dry run: " + string(s.Manager) + " left no proof that it was applied."
	case Hearsay:
		return "The declaration comes from " + s.File + ", which any user can write to."
	}
	return ""
}
