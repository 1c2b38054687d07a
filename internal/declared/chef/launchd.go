package chef

import (
	"cmp"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// launchdType is the resource that writes a job's file and loads it.
const launchdType = "launchd"

// launchdActions has what each of its actions does, in a service's terms. Chef loads and unloads with -w, which
// sets the override too. :create only writes the file, and so declares no state.
var launchdActions = map[string][]string{
	"enable":  {"enable", "start"},
	"restart": {"enable", "restart"},
	"disable": {"disable", "stop"},
	"delete":  {"stop"},
}

// launchdSnippet writes the resource with another label.
func launchdSnippet(s declared.Service, label string) declared.Snippet {
	return write(launchdType, cmp.Or(s.Title, s.Name), []string{"label " + quote.Ruby(label), "action :enable"})
}
