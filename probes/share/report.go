package share

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

const notNeededNow = "Its package is installed, so the agent does not need this source now."

// start begins a finding with what was declared and what the last run saw.
func (c sourceCheck) start(rule finding.Rule) finding.Finding {
	f := rule.On(c.Source.Source, finding.Warning)
	f.Resource = c.Resource
	if c.Resource+c.File != "" {
		f.Declared = fmt.Sprintf("%s, from this source (%s)", cmp.Or(c.Ensure, "present"), c.Origin)
	}
	if c.failed {
		f.Severity, f.Seen = finding.Error, "the last run failed: "+c.failure
	}
	return f
}

// report records a verdict as a finding.
func (c sourceCheck) report(v verdict) {
	f := c.start(v.rule)
	f.Summary = "The agent cannot read this source: " + v.cause + "."
	if v.basis == tested {
		f.Severity = finding.Error
	} else if c.Idle && c.Attempt.File == 0 && !c.failed {
		// With nothing seen to fail and nothing to install, the fault is only latent.
		f.Severity = finding.Note
		f.Summary = notNeededNow + " At an upgrade it probably could not read it: " + v.cause + "."
	}
	f.Actual = fmt.Sprintf("%s: %s cannot read it", v.basis, c.Agent.Name)
	if v.stage != 0 {
		f.Actual = fmt.Sprintf("%s: %s stops at the %s stage", v.basis, c.Agent.Name, v.stage)
		f.Tables = []finding.Table{c.stages(v)}
	}

	if !c.session {
		f.Evidence = append(f.Evidence, sentence(c.Agent.String()))
	}
	if !strings.Contains(v.cause, c.who.Why) {
		f.Evidence = append(f.Evidence, sentence(c.who.Why))
	}
	if c.Testimony != nil && v.basis == tested {
		f.Evidence = append(f.Evidence, fmt.Sprintf("A temporary service, whose token is %s, %s.",
			c.Testimony.SID, outcome(c.Testimony.Attempt)))
	}
	f.Evidence = append(f.Evidence, sentence(c.asYou()))
	f.Evidence = append(f.Evidence, v.evidence...)
	if v.stage >= unc.AtLogon && v.rule != fileMissing {
		f.Evidence = append(f.Evidence, c.aboutTheName()...)
	}
	if untested := v.basis == inferred && c.Testimony == nil; untested && c.aboutTheServicesAccount(v) {
		f.Evidence = append(f.Evidence, "To test it as the service, "+c.howToTest())
	}
	f.Fixes = c.fixes(v)
	c.result.Found(f)
}

// aboutTheServicesAccount reports whether another account for the agent's service would change a verdict.
func (c sourceCheck) aboutTheServicesAccount(v verdict) bool {
	return (v.rule == denied || v.rule == noIdentity) && !c.session
}

func (c sourceCheck) asYou() string {
	return fmt.Sprintf("tested as you: %s %s", c.You.Name, outcome(c.Attempt))
}

func outcome(a unc.Attempt) string {
	if e := a.Failure(); e.Code == unc.Timeout {
		return "got no answer within the time limit"
	} else if e.Code != 0 {
		return "got " + e.Code.String()
	}
	return "can read it"
}

// wrongAccount says that the temporary service did not get the account that was asked for.
func (c sourceCheck) wrongAccount() string {
	return fmt.Sprintf("the temporary service ran as %s, which is not %s (%s); it %s, and that says nothing about the agent",
		c.Testimony.SID, c.Agent.Name, c.Agent.SID, outcome(c.Testimony.Attempt))
}

// aboutTheName says what the server's name does to Kerberos.
func (c sourceCheck) aboutTheName() []string {
	if _, err := netip.ParseAddr(c.path.Server); err == nil {
		return []string{"An IP address skips Kerberos, and with NTLM a policy can make LocalSystem anonymous: use the server's name."}
	}
	if c.Server.Canonical != "" {
		return []string{fmt.Sprintf("%s is an alias of %s, and Kerberos needs it registered there.", c.path.Server, c.Server.Canonical)}
	}
	return nil
}

// stages shows how far you got, beside how far the agent does.
func (c sourceCheck) stages(v verdict) finding.Table {
	yours := unc.AtFile + 1
	if c.Attempt.File != 0 {
		yours = c.explain(c.Attempt, "").stage
	}
	cell := func(stage, stop unc.Stage, passed string) string {
		switch {
		case stage < stop:
			return passed
		case stage == stop:
			return "fails"
		}
		return "-"
	}
	t := finding.Table{Title: "Stages", Header: []string{"stage", "tested as you", c.Agent.Name + ", " + v.basis}}
	for stage := unc.AtPath; stage <= unc.AtFile; stage++ {
		passed := "ok"
		if v.basis == inferred && stage >= unc.AtLogon {
			passed = "not seen"
		}
		t.Rows = append(t.Rows, finding.Row{Cells: []string{stage.String(), cell(stage, yours, "ok"), cell(stage, v.stage, passed)}, Wrong: stage == v.stage})
	}
	return t
}

// sentence makes one of a clause that starts with a word of ours or with a name.
func sentence(clause string) string {
	if first, _, _ := strings.Cut(clause, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return clause + "."
}
