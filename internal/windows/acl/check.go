package acl

import "slices"

// Rights is an access mask for a file.
type Rights uint32

// The rights that matter to an installer.
const (
	// Read is FILE_GENERIC_READ, less SYNCHRONIZE, which servers do not check alike.
	Read    Rights = 0x00020089
	Execute Rights = 0x00000020

	readControl Rights = 0x00020000
)

// specific turns generic rights into those of them that matter here.
func (r Rights) specific() Rights {
	const genericAll, genericExecute, genericRead = 1 << 28, 1 << 29, 1 << 31
	if r&(genericAll|genericRead) != 0 {
		r |= Read
	}
	if r&(genericAll|genericExecute) != 0 {
		r |= Execute
	}
	return r
}

// An Answer is yes, no, or not known.
type Answer int

// The answers.
const (
	Maybe Answer = iota
	Yes
	No
)

// A Verdict says whether a descriptor grants some rights.
type Verdict struct {
	Granted Answer
	// By holds the entries that settle it, or for Maybe those that it hangs on.
	// A No with none means that nothing grants the rights.
	By []Entry
}

// Check says whether d grants wanted to an account. Holds says whether the
// account's token has a SID; where that is Maybe, both cases are tried.
func (d Descriptor) Check(wanted Rights, holds func(sid string) Answer) Verdict {
	if d.Open {
		return Verdict{Granted: Yes}
	}
	const ownerRights = "S-1-3-4"
	if d.Owner != "" && holds(d.Owner) == Yes && !slices.ContainsFunc(d.Entries, func(e Entry) bool { return e.SID == ownerRights }) {
		wanted &^= readControl // an owner may always read the list
	}
	applies := func(e Entry) Answer {
		sid := e.SID
		if sid == ownerRights {
			sid = d.Owner
		}
		if answer := holds(sid); answer == No || !e.Conditional {
			return answer
		}
		return Maybe
	}
	// walk takes every doubt in the account's favour, or every doubt against it.
	walk := func(favour bool) (granted bool, by []Entry) {
		left := wanted
		for _, e := range d.Entries {
			answer := applies(e)
			doubtedAway := answer == Maybe && e.Deny == favour
			if e.Rights&left == 0 || answer == No || doubtedAway {
				continue
			}
			if e.Deny {
				return false, []Entry{e}
			}
			by = append(by, e)
			if left &^= e.Rights; left == 0 {
				return true, by
			}
		}
		return false, nil
	}

	if granted, by := walk(false); granted {
		return Verdict{Yes, by}
	}
	if granted, by := walk(true); !granted {
		return Verdict{No, by}
	}
	return Verdict{Maybe, slices.DeleteFunc(slices.Clone(d.Entries), func(e Entry) bool {
		return e.Rights&wanted == 0 || applies(e) != Maybe
	})}
}
