package initscript

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/check"
)

// boot is what Puppet's debian provider goes by for `enable`.
type boot struct {
	// query is the answer of `invoke-rc.d --query NAME start`.
	query check.Status
	// links counts the service's start links in all runlevels.
	links int
	// policy is the policy-rc.d that invoke-rc.d asks; empty if there is none.
	policy string
}

func (c collector) askBoot(ctx context.Context, name string) *boot {
	b := &boot{policy: c.Host.System("/usr/sbin/policy-rc.d")}
	for _, level := range "0123456S" {
		links, _ := c.Host.Files.ReadDir(c.Host.System("/etc/rc" + string(level) + ".d")) // not every level has a folder
		if slices.ContainsFunc(links, func(link fs.DirEntry) bool { n := link.Name(); return len(n) > 3 && n[0] == 'S' && n[3:] == name }) {
			b.links++
		}
	}
	if _, err := c.Host.Files.Stat(b.policy); errors.Is(err, fs.ErrNotExist) {
		b.policy = ""
	} else if b.query.Err = c.Host.Files.Trusted(b.policy); b.query.Err != nil {
		return b
	}
	b.query = c.survey.Checker.Run(ctx, c.Host.System("/usr/sbin/invoke-rc.d"), "--quiet", "--query", name, "start")
	return b
}

// enabled is the provider's reading: 104 and 106 allow a start, 101 forbids it, 105 is unsure.
func (b *boot) enabled() bool {
	allowed := b.query.Code == 104 || b.query.Code == 106
	return allowed || b.leavesItToLinks() && b.links >= 4
}

func (b *boot) leavesItToLinks() bool { return b.query.Code == 101 || b.query.Code == 105 }

func (f *facts) judgeBoot(r *finding.Result) {
	b := f.boot
	if b == nil {
		return
	}
	if !b.query.Answered() {
		cannotCheck(r, f.Name, errors.Join(errors.New("invoke-rc.d gave no answer about `enable`"), b.query.Err))
		return
	}
	want := f.Declared.Enable == declared.Enabled
	// Where the links are not yet as declared, the next run is right to change
	// them, unless a policy says yes whatever they are.
	overruled := !want && b.policy != "" && !b.leavesItToLinks()
	if b.enabled() == want || (b.links > 0) != want && !overruled {
		return
	}
	found := f.Finding(enableUnreachable, f.Name, finding.Warning)
	found.Declared = f.Declared.SaysEnable()
	found.Wrong = finding.Seen
	if want {
		found.Summary = fmt.Sprintf("%s is enabled, but Puppet wants four start links unless invoke-rc.d allows "+
			"a start, so it enables it on every run.", f.Name)
		found.Seen = fmt.Sprintf("disabled: `invoke-rc.d --query` exits %d", b.query.Code)
		found.Actual = fmt.Sprintf("enabled: it has %d start links", b.links)
		found.Fixes = []finding.Fix{finding.Advice("Leave `enable` out of the resource", "Or list the runlevels 2 3 4 5 under Default-Start in the script's header.")}
	} else {
		found.Summary = fmt.Sprintf("invoke-rc.d allows %s to start whatever its links say, which Puppet takes for enabled, so it disables it on every run.", f.Name)
		found.Seen = fmt.Sprintf("enabled: `invoke-rc.d --query` exits %d", b.query.Code)
		found.Actual = fmt.Sprintf("it has %d start links, and they are not looked at", b.links)
		found.Fixes = []finding.Fix{finding.Advice("Remove a policy-rc.d that allows everything",
			"Without one, invoke-rc.d goes by the start links. If the policy is needed, leave `enable` out of the resource.")}
	}
	if b.policy != "" {
		found.Evidence = []string{"invoke-rc.d asks " + b.policy + " before it looks at the links."}
	}
	r.Found(f.Declared.UnlessQuiet(found))
}
