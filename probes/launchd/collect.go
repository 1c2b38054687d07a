package launchd

import (
	"context"

	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/probe"
)

// facts are all that judging needs.
type facts struct {
	*inventory.Mac
	// starts has an entry for each of Files.
	starts map[*inventory.File]*start
	// twins has the agents that share a daemon's label, and that daemon for each of them.
	twins map[*inventory.File][]*inventory.File
	// skipped is what an image is too incomplete to show.
	skipped map[string]string
}

// A start is what the files say of a job file's chances of starting.
type start struct {
	// obstacles keep launchd from starting the program.
	obstacles []obstacle
	// afterSpawn is what makes the program fail once launchd has started it; nil if nothing is known to.
	afterSpawn *obstacle
	// denied is privacy protection, where a loaded job's log blames that for its failure.
	denied *obstacle
	// guarded is a file of a job that failed to spawn, in a place that macOS guards even from root.
	guarded string
	// log is the end of its error log, read only if something is in the way.
	log           []string
	programExists bool
	// isScript says that the program starts with #!.
	isScript   bool
	programErr error
}

// A collector looks for what stands in the way of each job.
type collector struct {
	*facts
	inventory.Disk
	processor func() processor
	// hasSystem says that Apple's own programs can be seen: an image may lack the System volume.
	hasSystem bool
}

func collect(ctx context.Context, scan *probe.Scan) *facts {
	c := &collector{
		facts: &facts{Mac: scan.Mac(ctx), starts: map[*inventory.File]*start{}, skipped: map[string]string{}},
		Disk:  inventory.Disk{Host: scan.Host},
	}
	c.processor, c.hasSystem = c.askProcessor(ctx), c.Live || !c.Absent("/sbin/launchd")
	c.twins = twinsAmong(c.Files)
	c.findObstacles(ctx)
	return c.facts
}
