package ansible

import (
	"cmp"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared/source"
)

// A taskEntry is a task with its results, as the json and jsonl callbacks print it.
type taskEntry struct {
	Hosts map[string]result
	Task  struct {
		ID, Name, Path string
		Duration       struct{ Start string }
	}
}

// readDocument reads the one document of the json callback, or one event of jsonl. Any other is passed over.
func (p *outputParser) readDocument(j *source.JSON) error {
	var event string
	var entry taskEntry
	var stats map[string]recap
	ours, ends := false, false
	err := j.Each(func(key string) error {
		ours = ours || key == "plays" || key == "stats" || key == "_event" || strings.HasSuffix(key, "custom_stats")
		switch key {
		case "_event":
			return j.Decode(&event)
		case "hosts":
			return j.Decode(&entry.Hosts)
		case "task":
			return j.Decode(&entry.Task)
		case "stats":
			ends = true
			return j.Decode(&stats)
		case "plays":
			ends = true
			return j.Each(func(string) error { return p.readPlay(j) })
		}
		return j.Skip()
	})
	if !ours {
		return nil
	} else if err != nil {
		return err
	}
	if entry.Task.ID != "" || entry.Hosts != nil {
		p.addEntry(entry, event)
	}
	if ends {
		c := p.call()
		for host, count := range stats {
			p.end(c, host, count)
		}
		c.finished = true
	}
	return nil
}

func (p *outputParser) readPlay(j *source.JSON) error {
	return j.Each(func(key string) error {
		if key != "tasks" {
			return j.Skip()
		}
		return j.Each(func(string) error {
			var entry taskEntry
			err := j.Decode(&entry)
			p.addEntry(entry, "")
			return err
		})
	})
}

// addEntry takes in a task. Event is empty for the json callback, which does not mark a handler.
func (p *outputParser) addEntry(entry taskEntry, event string) {
	c := p.call()
	c.verbose, c.hasArguments, c.fatal = true, true, ""
	start, _ := time.Parse(time.RFC3339, entry.Task.Duration.Start) // the file's own time stands in
	c.time = cmp.Or(start, c.time)
	if !strings.HasPrefix(event, "v2_runner_on_") || c.current.title != entry.Task.Name {
		handler := strings.Contains(event, "handler")
		c.begin(task{title: entry.Task.Name, place: entry.Task.Path, handler: handler, mayBeHandler: event == ""})
	}
	for host, answer := range entry.Hosts {
		if r := p.runOn(host, c); r != nil {
			r.add(answer)
		}
	}
}
