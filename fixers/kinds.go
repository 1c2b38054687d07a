package fixers

import (
	"fmt"

	"github.com/hostmend/hostmend/internal/finding"
)

// kinds has every step that can be carried out. The names are those under which
// the journal stores the actions, and are permanent.
var kinds = []kind{
	kindOf("file", writeFile),
	kindOf("file", removeFile),
	kindOf("folder", makeFolder),
	kindOf("pidfile", removePidfile),
	kindOf("pidfile", writePidfile),
	kindOf("process", func(s finding.EndProcess) *processEnd { return &processEnd{step: s} }),

	// Linux
	kindOf("systemd-drop-in", addDropIn),
	kindOf("systemd-drop-in", editUnit),
	kindOf("systemd-restart", func(s finding.RestartUnit) *unitRestart {
		return restartUnit("restart", s.Unit, s.LastLife)
	}),
	kindOf("systemd-restart", func(s finding.StartUnit) *unitRestart {
		return restartUnit("start", s.Unit, s.LastLife)
	}),
	kindOf("systemd-restart", func(s finding.ReloadUnit) *unitRestart {
		return restartUnit("reload", s.Unit, finding.LastLife{})
	}),
	kindOf("systemd-stop", func(s finding.StopUnit) *unitStop { return &unitStop{Unit: s.Unit} }),
	kindOf("init-script", runScript),
	kindOf("boot", setBoot),
	kindOf("systemd-reload", func(finding.ReloadSystemd) *systemdReload { return new(systemdReload) }),

	// macOS
	kindOf("file", enableInStore),
	kindOf("file", setPermissions),
	kindOf("file", removeAttribute),
	kindOf("launchd-override", setOverride),
	kindOf("launchd-start", startJob),
	kindOf("launchd-stop", stopJob),
	kindOf("launchd-restart", restartJob),

	// Windows
	kindOf("msi", installPerMachine),
	kindOf("stage", stageFile),
	kindOf("windows-service", startWindowsService),
	kindOf("windows-service", stopWindowsService),
	kindOf("windows-stuck-service", endStuckService),
	kindOf("windows-start-type", setStartType),
	{name: temporaryServiceKind, blank: func() action { return new(temporaryService) }}, // no fix may have this step
}

// A kind ties a step to its action.
type kind struct {
	name string
	// plan returns nil for a step of another type.
	plan func(finding.Step) action
	// blank returns an action for the journal to fill in.
	blank func() action
}

func kindOf[S finding.Step, A action](name string, plan func(S) A) kind {
	return kind{
		name:  name,
		blank: func() action { return plan(*new(S)) },
		plan: func(step finding.Step) action {
			if step, ok := step.(S); ok {
				return plan(step)
			}
			return nil
		},
	}
}

// plan returns the action for a step, and the name of its kind.
func plan(step finding.Step) (string, action, error) {
	for _, k := range kinds {
		if k.plan == nil {
			continue
		}
		if a := k.plan(step); a != nil {
			return k.name, a, nil
		}
	}
	// A report read from a file holds only previews, and so ends here.
	return "", nil, fmt.Errorf("%q is not a step that can be carried out", step.Preview().Text)
}
