package systemd

import (
	"path"

	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service"
)

// This file looks behind hand-written units that only launch their daemons, and do not watch them.

// unwrap finds the script that a service's own unit runs, and the pidfiles of its daemon.
func (i *Init) unwrap(svc *service.Service) {
	unit, wrapped := svc.Unit, i.wrapped(svc.Unit)
	if wrapped != nil && wrapped.Script != nil {
		svc.Wraps, wrapped.WrappedBy = wrapped, append(wrapped.WrappedBy, svc)
	}
	switch {
	case !unit.RemainAfterExit || !unit.MayWrap():
	case wrapped == svc:
		useScript(svc, true) // systemd does run its script, as it would for a generated unit
	case !unit.Active() || unit.PIDFile != "":
	case unit.NamedPidfile() != "":
		i.survey.Claim(svc, unit.NamedPidfile())
	default:
		if sc := i.launcher(unit); sc != nil && !sc.PidfileDoubtful && !sc.Unresolved {
			for _, file := range sc.Pidfiles {
				i.survey.Claim(svc, file)
			}
		}
	}
}

// launcher reads the script with which a unit launches a daemon. It returns nil
// if there is none, or if the script has handed the daemon to a unit of its own.
func (i *Init) launcher(unit *systemd.Unit) *script.Script {
	if svc := i.wrapped(unit); svc != nil {
		if svc.Unit != nil && svc.Unit != unit && svc.Unit.Active() {
			return nil
		}
		return svc.AnyScript()
	}
	if !unit.MayWrap() {
		return nil
	}
	content, err := i.host.Files.ReadFile(unit.Script(), script.MaxSize)
	if err != nil {
		return nil
	}
	read, _ := script.Analyse(i.host.Files, unit.Script(), content) // it need not be shell
	return read
}

// wrapped returns the service whose init script a unit runs; nil if it runs none.
func (i *Init) wrapped(unit *systemd.Unit) *service.Service {
	dir, name := path.Split(unit.Script())
	if path.Base(dir) != "init.d" {
		return nil
	}
	for _, svc := range i.survey.Services {
		if svc.Name == name && svc.AnyScript() != nil {
			return svc
		}
	}
	return nil
}
