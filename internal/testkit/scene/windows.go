package scene

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// windows is what a described computer's Windows would answer.
type windows struct {
	accounts   []windowsAccount
	you, agent string
	// service is the agent's; empty if none is installed.
	service  string
	computer account.Computer
	remote   bool

	installer installer
	shares    shares
	services  []windowsService
}

type windowsAccount struct {
	name, sid, profile string
	group, loggedOn    bool
	// hive is what is wrong with a logged-off user's: "dirty", "damaged" or "denied".
	hive string
}

// domainSID is that of the domain CORP.
const domainSID = "S-1-5-21-1-2-3"

// eachLine reads lines that start with a fixed number of words, and go on with attributes.
func eachLine(content string, fixed int, read func(fields []string, a *attributes)) error {
	for line := range strings.Lines(strings.TrimSpace(content)) {
		fields := words(line)
		if len(fields) < fixed {
			return fmt.Errorf("%s: too few words", strings.TrimSpace(line))
		}
		a := parseAttributes(fields[fixed:])
		if read(fields[:fixed], a); a.err() != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(line), errors.Join(a.mistakes...))
		}
	}
	return nil
}

// readAccounts reads lines of the form "NAME SID ATTRIBUTES...".
func (s *Scene) readAccounts(_, content string) error {
	return eachLine(content, 2, func(fields []string, a *attributes) {
		w := &s.windows
		w.accounts = append(slices.DeleteFunc(w.accounts, func(old windowsAccount) bool { return old.name == fields[0] }), windowsAccount{
			name: fields[0], sid: fields[1], profile: a.text("profile"), hive: a.text("hive"), group: a.flag("group"), loggedOn: a.flag("logged-on"),
		})
	})
}

// account finds one by its name, with or without its domain. Any other name is taken for a SID.
func (w *windows) account(name string) windowsAccount {
	for _, a := range w.accounts {
		if a.name == name || a.sid == name || strings.HasSuffix(a.name, `\`+name) {
			return a
		}
	}
	return windowsAccount{sid: name}
}

func (s *Scene) readWindows(_, content string) error {
	a, w := parseAttributes(words(content)), &s.windows
	if w.you == "" {
		s.os, s.adjust = "windows", append(s.adjust, s.answerAsWindows)
	}
	w.you, w.agent, w.remote = cmp.Or(a.text("you"), w.you), cmp.Or(a.text("agent"), w.agent), a.flag("remote")
	if w.service = "puppet"; a.flag("no-agent") {
		w.service = ""
	}
	w.computer = account.Computer{Name: "WS01", Join: account.Workgroup}
	if a.flag("entra") {
		w.computer.Join = account.EntraOnly
	} else if !a.flag("workgroup") {
		w.computer = account.Computer{
			Name: "WS01", Join: account.Domain, Domain: "CORP", DNSDomain: "corp.test", DomainSID: domainSID,
			SID: w.account("WS01$").sid, Controller: a.flag("controller"),
		}
	}
	for _, group := range a.list("member") {
		w.computer.Groups = append(w.computer.Groups, w.account(group).sid)
	}
	return a.err()
}

func (s *Scene) answerAsWindows(scan *probe.Scan) {
	w := &s.windows
	parse := func(name string) account.Account {
		if known := w.account(name); known.name != "" {
			return account.Parse(known.name, w.computer.Name).WithSID(known.sid)
		}
		return account.Parse(name, w.computer.Name)
	}
	scan.Windows = winapi.API{
		Installer: s.installerAPI(), Shares: s.sharesAPI(), Services: s.servicesAPI(),
		Accounts: winapi.Accounts{
			Current: func() (account.Account, error) { return parse(w.you), nil },
			Agent: func(context.Context, time.Duration) account.Agent {
				if w.agent == "unknown" {
					return account.UnknownAgent(w.service, fs.ErrPermission)
				}
				return account.Agent{Account: parse(w.agent), Service: w.service}
			},
			Computer: func(context.Context, time.Duration) (account.Computer, error) { return w.computer, nil },
			Name: func(sid string) (string, error) {
				if name := w.account(sid).name; name != "" {
					return name, nil
				}
				return "", errors.New("no mapping between account names and security IDs was done")
			},
			Remote: func() bool { return w.remote },
			Uptime: func() time.Duration { return s.kernel.uptime },
		},
	}
}
