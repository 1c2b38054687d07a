package tui

import (
	"cmp"
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
)

const shareProbe = "share"

// testKey gets the agent's own answer about a share, in place of an inferred one.
func (c *console) testKey(probe, path string) binding {
	return binding{
		keys: keys("t"), help: "Test a share as the agent's service, after asking", hint: "test as service",
		why: cmp.Or(c.whyNoChange(), when(probe != shareProbe || path == "" || c.options.Shares == nil, "Only a share can be tested as the service.")),
		do:  func() { c.confirmTest(path) },
	}
}

func (c *console) confirmTest(path string) {
	c.awaited("Looking at "+path, func() func() {
		step, err := c.options.Shares.ServiceTest(c.ctx, path)
		if err != nil {
			return func() { c.refuse("Not tested: " + err.Error()) }
		}
		question := &page{app: c.app, title: "Test it as the service?", verb: "test it", yes: func() { c.test(path) }}
		question.text = func(width int) []string {
			return spaced(c.prose(c.bold, path, width), c.fixSteps(finding.Fix{Steps: finding.Steps{step}}, width))
		}
		return func() { c.open(question) }
	})
}

func (c *console) test(path string) {
	c.change("test", func(ctx context.Context) func() {
		result, err := c.options.Shares.TestAsService(ctx, path, func(step string) {
			c.post(func() { c.notice = c.busy(step) })
		})
		if err != nil {
			return func() { c.fail(err) }
		}
		return func() {
			c.tested[path] = result
			switch {
			case len(result.Findings) > 0:
				f := result.Findings[0]
				c.notice = c.severity(f.Severity).saying("Tested: " + f.Summary)
			case len(result.Unchecked) > 0:
				c.refuse("Not checked: " + result.Unchecked[0].Reason)
			case len(result.Checked) > 0:
				c.tell("Tested: " + result.Checked[0].Detail)
			}
		}
	})
}

// withTests puts what temporary services found in place of what a scan inferred.
func (c *console) withTests(r finding.Report) finding.Report {
	for path, tested := range c.tested {
		about := func(probe, subject string) bool { return probe == shareProbe && subject == path }
		r.Findings = replace(r.Findings, tested.Findings, func(f finding.Finding) bool { return about(f.Probe, f.Subject) })
		r.Unchecked = replace(r.Unchecked, tested.Unchecked, func(u finding.Unchecked) bool { return about(u.Probe, u.Subject) })
		r.Checked = replace(r.Checked, tested.Checked, func(c finding.Check) bool { return about(c.Probe, c.Subject) })
		r.Sort()
	}
	return r
}

// replace returns old, with the items that are in question taken from fresh instead.
func replace[T any](old, fresh []T, inQuestion func(T) bool) []T {
	fresh = lists.Where(fresh, inQuestion)
	return append(slices.DeleteFunc(slices.Clone(old), inQuestion), fresh...)
}
