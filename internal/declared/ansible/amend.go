package ansible

import (
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Amend writes the line to add to a task, whose arguments may be secret and are never kept.
func (Manager) Amend(r declared.Resource, a declared.Amendment) declared.Snippet {
	task := quote.Line(r.Title)
	switch {
	case a.OnRefresh:
		text := "# Add to the task " + task + ". It then still runs, but notifies no handler.\n" +
			"# To run it only when needed, make it a handler or give it `creates`.\n  changed_when: false\n"
		return declared.Snippet{Language: "yaml", Text: text}
	case a.LeavesContent() && r.Kind == declared.FileKind:
		return declared.Snippet{Language: "yaml", Text: "# Add to the module's arguments in the task " + task + ".\n" +
			declared.Ansible.StopsUpdating() + "    force: false\n"}
	}
	return declared.Snippet{}
}
