package service

import (
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

func TestOnlyAnsibleSeesARestartingUnitRun(t *testing.T) {
	for manager, want := range map[declared.Manager]string{declared.Ansible: "running", declared.Salt: "stopped", declared.Puppet: "stopped"} {
		svc := Service{Unit: &systemd.Unit{ActiveState: "activating"}, Declared: &declared.Service{Origin: declared.Origin{Manager: manager}}}
		if seen := svc.UnitSeen(); !strings.HasPrefix(seen, want) {
			t.Errorf("%s sees %q, want %s", manager, seen, want)
		}
	}
}
