package scene

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/staging"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

const stagingRoot = `C:\ProgramData\hostmend-staged`

// shares holds the described file servers and drive letters, by their names in lower case.
type shares struct {
	paths   map[string]sharedFile
	servers map[string]unc.Server
	drives  map[string]unc.Drive
}

type sharedFile struct {
	attempt unc.Attempt
	sight   unc.Sight
	staged  string
}

// readShares reads lines of the form "PATH ATTRIBUTES...", where the path may be a drive letter.
func (s *Scene) readShares(_, content string) error {
	all := shares{paths: map[string]sharedFile{}, servers: map[string]unc.Server{}, drives: map[string]unc.Drive{}}
	s.windows.shares = all
	return eachLine(content, 1, func(fields []string, a *attributes) {
		name := strings.ToLower(fields[0])
		if strings.HasSuffix(name, ":") {
			all.drives[name] = drive(a)
			return
		}
		parsed, err := unc.Parse(fields[0])
		a.mistakes = append(a.mistakes, err)
		all.paths[name] = s.sharedFile(parsed.Path, a)
		server := unc.Server{Unknown: a.flag("no-such-name"), Closed: a.flag("port-closed"), Canonical: a.text("alias-of")}
		server.Answers = !server.Unknown && !server.Closed
		all.servers[strings.ToLower(parsed.Path.Server)] = server
	})
}

func drive(a *attributes) unc.Drive {
	d := unc.Drive{Kind: unc.Mapped, Target: a.text("maps")}
	if a.flag("for-all") {
		d.Kind = unc.MappedForAll
	} else if d.Target == "" {
		d.Kind = unc.Disk
	}
	return d
}

func (s *Scene) sharedFile(path unc.Path, a *attributes) sharedFile {
	code := func(name string) unc.Code {
		return unc.Code(parsed(a, name, 0, func(text string) (uint64, error) { return strconv.ParseUint(text, 0, 32) }))
	}
	f := sharedFile{
		attempt: unc.Attempt{File: code("error"), Root: code("share-error")},
		sight:   unc.Sight{Size: 1 << 20, Modified: Start.Add(-a.duration("age", 48*time.Hour)), ACL: new(acl.Descriptor), Trustees: map[string]unc.Trustee{}},
	}
	for _, list := range []string{"deny", "read"} {
		for _, name := range a.list(list) {
			who := s.windows.account(name)
			f.sight.ACL.Entries = append(f.sight.ACL.Entries, acl.Entry{SID: who.sid, Rights: acl.Read, Deny: list == "deny"})
			f.sight.Trustees[who.sid] = unc.Trustee{Name: who.name, User: who.name != "" && !who.group}
		}
	}
	if f.sight.ACL.Entries == nil {
		f.sight.ACL, f.sight.Unread = nil, "its ACL cannot be read"
	}
	if state := a.text("staged"); state != "" {
		place := staging.Place(stagingRoot, path)
		if s.disk.add(place, nil); state == "current" {
			f.staged = place
		}
	}
	return f
}

func (s *Scene) sharesAPI() winapi.Shares {
	all := s.windows.shares
	find := func(path string) sharedFile { return all.paths[strings.ToLower(path)] }
	return winapi.Shares{
		StagingRoot: stagingRoot, SystemDrive: "C:",
		Drive: func(letter string) unc.Drive {
			if letter == "C:" {
				return unc.Drive{Kind: unc.Disk}
			}
			return cmp.Or(all.drives[strings.ToLower(letter)], unc.Drive{Kind: unc.NoDrive})
		},
		Try: func(p unc.Path) unc.Attempt {
			f, described := all.paths[strings.ToLower(p.String())]
			if !described {
				_ = s.fail("the scene does not describe %s", p)
			}
			return f.attempt
		},
		Describe: func(p unc.Path) unc.Sight { return find(p.String()).sight },
		Server:   func(_ context.Context, name string) unc.Server { return all.servers[name] },
		Staged:   func(source string) (string, bool) { return find(source).staged, find(source).staged != "" },
	}
}
