package service

import (
	"fmt"
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// byUnitAlias finds an `enable` that is asked of a unit's alias.
func (j judge) byUnitAlias() (finding.Finding, bool) {
	d, unit := j.Declared, j.Unit
	if !unit.Found() || unit.Generated() || len(j.Declarations) != 1 || systemd.UnitName(d.Name) == unit.ID {
		return finding.Finding{}, false
	}
	outcome := "disabling it never settles"
	if d.Enable == declared.Enabled && j.Boot.Enabled == declared.Disabled {
		outcome = "the manager never enables the unit"
	} else if d.Enable != declared.Disabled {
		return finding.Finding{}, false
	}
	found := j.bootFinding(nameAlias)
	found.Seen, found.Wrong = "enabled: `systemctl is-enabled` says alias", finding.Seen
	found.Summary = fmt.Sprintf("%s is an alias of %s, and an alias counts as enabled, so %s.",
		d.Name, unit.ID, outcome)
	found.Fixes = []finding.Fix{finding.Advice("Declare it as "+strings.TrimSuffix(unit.ID, path.Ext(unit.ID)), "")}
	if d.Enable == declared.Disabled {
		found = d.UnlessQuiet(found)
	}
	return found, true
}
