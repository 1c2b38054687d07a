package sysv

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
)

// ReadBoot goes by the links to a service's script.
func (i *Init) ReadBoot(svc *service.Service) {
	switch svc.Boot.Starts = i.runlevels().started[svc.Name]; {
	case svc.Boot.Starts:
		svc.Boot.Enabled = declared.Enabled
	case i.runlevels().known:
		svc.Boot.Enabled = declared.Disabled
	}
}

// booting reports whether init is still working through a runlevel's scripts.
func (i *Init) booting() bool {
	const longestBoot = 10 * time.Minute
	return i.survey.Table != nil && slices.ContainsFunc(i.survey.Table.All(), func(p host.Process) bool {
		return p.Parent == 1 && p.Age < longestBoot && slices.Contains([]string{"rc", "rcS", "openrc"}, p.Name)
	})
}

// runlevels is which scripts init starts at boot.
type runlevels struct {
	// known says that the host has runlevel folders.
	known   bool
	started map[string]bool
	// tool changes the links; empty if none is installed.
	tool string
}

func readRunlevels(h *host.Host) runlevels {
	levels := runlevels{started: map[string]bool{}}
	for dir := range strings.FieldsSeq("rcS.d rc2.d rc3.d rc4.d rc5.d runlevels/sysinit runlevels/boot runlevels/default") {
		links, err := h.Files.ReadDir(h.System("/etc/" + dir))
		levels.known = levels.known || err == nil
		for _, link := range links {
			if name := link.Name(); path.Ext(dir) != ".d" {
				levels.started[name] = true // OpenRC's links bear the script's own name
			} else if len(name) > 3 && name[0] == 'S' {
				levels.started[name[3:]] = true
			}
		}
	}
	for tool := range strings.FieldsSeq("/usr/sbin/update-rc.d /sbin/chkconfig /usr/sbin/chkconfig /sbin/rc-update") {
		if _, err := h.Files.Stat(h.System(tool)); err == nil {
			levels.tool = cmp.Or(levels.tool, h.System(tool))
		}
	}
	return levels
}
