package share

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// How a verdict is known. What was tested as you is shown, and is never one.
const (
	tested   = "tested as the service"
	inferred = "inferred"
)

const (
	// bootWindow is how soon after a boot a run may meet a network that is not up.
	bootWindow = 3 * time.Minute
	// recentRun is how long a failed run is taken to describe a share that looks well.
	recentRun = 24 * time.Hour
)

// Judge says, for each source, whether the agent can read it.
func Judge(f Facts) (result finding.Result) {
	for _, s := range f.Sources {
		c := sourceCheck{Facts: &f, Source: s, path: s.share(), yours: s.Attempt.FailureAt(s.Server), result: &result}
		if f.unidentified == nil {
			c.who = f.Agent.On(f.Computer)
		}
		c.failure, c.failed = s.failedToOpen(f.messages)
		if c.judgeSpelling() {
			c.judgeAccess()
		}
	}
	return result
}

// A sourceCheck is the judging of one source.
type sourceCheck struct {
	*Facts
	Source
	path unc.Path
	who  account.Identity
	// yours is what stopped your own attempt; zero if you can read the path.
	yours unc.Error
	// session says that a remote session installs the package, and no service.
	session bool
	// failed says that the last run could not open the source, and failure how.
	failed  bool
	failure string
	result  *finding.Result
}

// A verdict is why the agent cannot read a source.
type verdict struct {
	rule  finding.Rule
	basis string
	stage unc.Stage
	// cause is a clause; remedy, an order, is empty where the rule's own fixes say it all.
	cause, remedy string
	evidence      []string
	// forbidden says that somebody has denied the agent the file on purpose.
	forbidden bool
}

func (c sourceCheck) onWindows() bool { return c.Agent.Kind != 0 || c.unidentified != nil }

func (c sourceCheck) judgeAccess() {
	switch {
	case !c.onWindows():
		c.result.Skip(c.Source.Source, "the path is well formed; who can read it can be told only on Windows")
	case c.Testimony != nil && c.Testimony.SID == c.Agent.SID:
		c.judgeAttempt(c.Testimony.Attempt)
	case c.Testimony != nil:
		// What another account could do says nothing, so what is inferred stands.
		c.result.CannotCheck(c.Source.Source, c.wrongAccount(), "")
		result := c.result
		c.result = new(finding.Result)
		c.infer()
		result.Found(c.result.Findings...)
	case managers.Of(c.Manager).Traits().LogsIn, c.Manager == "" && c.Agent.Service == "" && c.secondHop():
		c.judgeSession()
	case c.unidentified != nil && c.yours.AnyAccount:
		c.report(c.explain(c.Attempt, inferred))
	case c.unidentified != nil:
		reason := fmt.Sprintf("it is unknown who the agent is to a file server (%v); %s", c.unidentified, c.asYou())
		c.result.Blocked(c.Source.Source, reason, c.unidentified)
	case c.You.Is(c.Agent.Account) && !c.Remote:
		c.judgeAttempt(c.Attempt)
	default:
		c.infer()
	}
}

// secondHop reports whether your own failure is that of a session with no credentials to pass on.
func (c sourceCheck) secondHop() bool {
	refused := c.yours.Code.Denied() || c.yours.Stage == unc.AtLogon
	return c.Remote && refused && !c.yours.AnyAccount
}

// judgeSession is for packages that a remote session installs, and no service.
func (c sourceCheck) judgeSession() {
	facts := *c.Facts
	facts.Agent = account.Agent{Account: account.Account{Name: "the remote session"}}
	c.Facts, c.session = &facts, true
	c.who = account.Identity{Presents: account.Nobody, Why: "a WinRM or SSH session passes its credentials on only if they were delegated"}
	switch {
	case c.Content && !c.yours.AnyAccount:
		c.result.Healthy(c.Source.Source,
			"Ansible's last run found it as declared, and win_package looks at its path in every run")
	case c.secondHop():
		c.report(verdict{rule: noIdentity, basis: inferred, stage: unc.AtLogon,
			cause: "this remote session holds no credentials for a second hop to " + c.path.Server,
			remedy: "copy the file to this computer first, or give the one task network credentials " +
				"(in Ansible, become with logon_type=new_credentials); do not turn on broad delegation",
		})
	case c.yours.AnyAccount:
		c.report(c.explain(c.Attempt, inferred))
	case c.yours.Code == 0 && c.Remote:
		c.result.Healthy(c.Source.Source, "tested in a remote session like Ansible's: "+c.You.Name+" can read it")
	default:
		c.result.CannotCheck(c.Source.Source, "Ansible reads it in a remote session of its own; "+c.asYou(), "run hostmend through Ansible")
	}
}

// judgeAttempt judges an attempt that was made as the agent's own account.
func (c sourceCheck) judgeAttempt(a unc.Attempt) {
	switch e := a.FailureAt(c.Server); {
	case e.Code == 0 && c.failedAtBoot():
		c.report(c.tooEarly())
	case e.Code == 0:
		c.result.Healthy(c.Source.Source, fmt.Sprintf("%s: %s (%s) can read it; %s", tested, c.Agent.Name, c.Agent.SID, c.Agent))
	case e.Stage == 0:
		c.result.CannotCheck(c.Source.Source, fmt.Sprintf("%s: %s got %s", tested, c.Agent.Name, e.Code), e.Remedy)
	default:
		v := c.explain(a, tested)
		refused := v.rule == denied || v.rule == logonRefused
		if c.who.Presents == account.Nobody && refused && !e.AnyAccount {
			v.rule, v.cause = noIdentity, c.who.Why+", and "+v.cause
		}
		c.report(v)
	}
}

// infer works out the agent's answer from yours, the file's ACL and the last run.
func (c sourceCheck) infer() {
	nobody := c.who.Presents == account.Nobody && !c.servedHere()
	anonymous := verdict{rule: noIdentity, basis: inferred, stage: unc.AtLogon, cause: c.who.Why, evidence: []string{
		"Credentials in your session, or in the package's options, are not the service's: it logs on as itself.",
	}}
	turnedAway := c.yours.Code.Denied() || c.yours.Code.Guest() || c.yours.Code == unc.BadNetPath
	switch {
	case c.yours.AnyAccount:
		v := c.explain(c.Attempt, inferred)
		v.evidence = append(v.evidence, "That does not depend on the account, so the agent would meet it too.")
		c.report(v)
		if nobody && v.rule == fileMissing {
			c.report(anonymous) // it would outlive the file's return
		}
	case nobody && !c.secondHop() && turnedAway:
		v := c.explain(c.Attempt, inferred)
		if v.rule == denied {
			v.cause = "the " + v.stage.String() + " refuses even you"
		}
		v.cause += ", and the agent has no network account that could do better"
		c.report(v)
	case nobody:
		c.report(anonymous)
	case c.secondHop():
		c.unsure("this remote session holds no credentials for a second hop, so the file's ACL cannot be read")
	case c.yours.Code != 0:
		c.unsure("you cannot read the file (" + c.yours.Cause + "), and so not its ACL either")
	case c.servedHere():
		c.unsure("the share is on this computer, where a service logs on as itself")
	case c.Agent.Kind == account.LocalUser:
		c.unsure(c.who.Why)
	case c.ACL == nil:
		c.unsure(c.Unread)
	default:
		c.inferFromACL()
	}
}

func (c sourceCheck) inferFromACL() {
	wanted := acl.Read
	if strings.HasSuffix(strings.ToLower(c.path.File), ".exe") {
		wanted |= acl.Execute
	}
	answer := c.ACL.Check(wanted, c.tokenHas)
	v := verdict{rule: denied, basis: inferred, stage: unc.AtFile, evidence: []string{c.listed(), c.unseen()}}
	switch {
	case answer.Granted == acl.No && len(answer.By) > 0:
		v.cause = fmt.Sprintf("the file's ACL denies %s, which covers %s", c.names(answer.By), c.who.Name)
		v.remedy = "have the share's owner remove that deny entry: no grant overrides it"
		v.forbidden = true
		c.report(v)
	case answer.Granted == acl.No:
		v.cause = "the file's ACL does not let " + c.who.Name + " read it"
		c.report(v)
	case answer.Granted == acl.Maybe:
		c.unsure(fmt.Sprintf("it depends on whether %s counts as %s", c.who.Name, c.names(answer.By)))
	case c.failedAtBoot():
		c.report(c.tooEarly())
	case c.failedLately():
		v.stage = unc.AtShare
		v.cause = "you can read it and the file's ACL admits " + c.who.Name + ", yet the agent could not open it, which leaves the share's own ACL"
		c.report(v)
	case c.failed:
		c.unsure("the file's ACL admits " + c.who.Name + ", but an old run could not open it")
	default:
		c.result.Healthy(c.Source.Source, fmt.Sprintf("%s: the file's ACL lets %s read it; %s. %s To be sure, %s",
			inferred, c.who.Name, c.Agent, c.unseen(), c.howToTest()))
	}
}

// unsure is for a source about which nothing can be inferred, unless the last run speaks.
func (c sourceCheck) unsure(why string) {
	switch {
	case c.failedAtBoot() && c.Attempt.File == 0:
		c.report(c.tooEarly())
	case c.failedLately():
		c.report(verdict{rule: denied, basis: inferred,
			cause:    "the server answers, yet " + c.who.Name + " could not open the file in the last run",
			evidence: []string{"Whether the share or the file refuses cannot be told: " + why + "."},
		})
	default:
		c.result.CannotCheck(c.Source.Source, fmt.Sprintf("%s; %s. %s", c.Agent, c.who.Why, sentence(why+"; "+c.asYou())), c.howToTest())
	}
}

// failedLately is false once the file has changed: the run may have found it missing, or half written.
func (c sourceCheck) failedLately() bool {
	return c.failed && c.Now.Sub(c.LastRun) < recentRun && !c.Modified.After(c.LastRun)
}

func (c sourceCheck) failedAtBoot() bool {
	since := c.LastRun.Sub(c.Booted)
	return c.failedLately() && since >= 0 && since < bootWindow
}

func (c sourceCheck) tooEarly() verdict {
	return verdict{rule: unreachable, basis: inferred, stage: unc.AtConnection,
		cause: "the share answers now, but the run that could not open it came just after a boot, probably before " +
			"the network was ready",
		remedy: fmt.Sprintf("start the agent later (`sc.exe config %s start= delayed-auto`), or have the manifest "+
			"wait a bounded time for the share", c.service()),
		evidence: []string{fmt.Sprintf("That run began %s after the boot. A test that succeeds now is no all-clear.",
			plain.Roughly(c.LastRun.Sub(c.Booted)))},
	}
}

// explain turns an attempt that failed into a verdict.
func (c sourceCheck) explain(a unc.Attempt, basis string) verdict {
	e := a.FailureAt(c.Server)
	v := verdict{rule: unreachable, basis: basis, stage: e.Stage, cause: e.Cause, remedy: e.Remedy}
	switch {
	case e.Stage == unc.AtPath:
		v.rule = malformed
	case e.Stage == unc.AtConnection && c.Server.Unknown:
		v.stage, v.cause, v.remedy = unc.AtName, "the name "+c.path.Server+" does not resolve", "correct the name, or this computer's DNS servers and suffixes"
	case e.Stage == unc.AtConnection && c.Server.Closed:
		v.cause = "nothing answers at " + c.path.Server + " on TCP port 445"
	case e.Stage == unc.AtLogon:
		v.rule = logonRefused
	case e.Code.Denied() && e.Stage == unc.AtShare:
		v.rule, v.remedy, v.cause = denied, "", "the share refuses "+c.who.Name
		v.evidence = append(v.evidence, "Its root is closed too, so it is the share's own ACL, or that of its top folder.")
	case e.Code.Denied():
		v.rule, v.remedy, v.cause = denied, "", "the file refuses "+c.who.Name
		v.evidence = append(v.evidence, "The share's root can be opened, so it is the ACL of the file, or of a folder above it.")
	case e.Stage == unc.AtFile:
		v.rule = fileMissing
	}
	switch {
	case a.AtTarget == nil:
	case a.AtTarget.File == 0:
		v.evidence = append(v.evidence, fmt.Sprintf("The DFS target %s can be read, so the fault is in the namespace. Mend that: naming the target would lose failover.", a.Target))
	default:
		v.evidence = append(v.evidence, fmt.Sprintf("The DFS namespace answers, and the fault is at its target, %s.", a.Target))
	}
	return v
}

// servedHere reports whether the share is this computer's own.
func (c sourceCheck) servedHere() bool {
	if address, err := netip.ParseAddr(c.path.Server); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(c.path.Server, "localhost") || strings.EqualFold(unc.FirstLabel(c.path.Server), c.Computer.Name)
}

func (c sourceCheck) howToTest() string {
	if !c.Agent.BuiltIn() {
		return "run hostmend as " + c.Agent.Name
	}
	return "run, elevated: " + quote.Command("windows", "hostmend", "share", c.Source.Source, "--as-service")
}
