package chef

import (
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

func TestTheLaunchdResource(t *testing.T) {
	job := func(members string) files {
		return files{newest: reportOf(`"os": "darwin"`, "", `"declared_type": "launchd", "name": "app", `+members)}
	}
	const ran = `"elapsed_time": 0.1, `
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"enable": {
			Files: job(ran + `"action": ["enable"]`), Want: []string{"service app running enable=true"},
		},
		"with a label": {
			Files: job(ran + `"action": ["enable"], "label": "com.x.app"`),
			Want:  []string{"service com.x.app running enable=true"},
		},
		"disable": {
			Files: job(ran + `"action": ["create", "disable"]`), Want: []string{"service app stopped enable=false"},
		},
		"delete":              {Files: job(ran + `"action": ["delete"]`), Want: []string{"service app stopped"}},
		"only its file":       {Files: job(ran + `"action": ["create"]`)},
		"a guard left it out": {Files: job(`"elapsed_time": 0.0001, "action": ["enable"]`)},
	})
}

func TestALaunchdResourceIsGivenItsLabel(t *testing.T) {
	s := declared.Service{Origin: declared.Origin{Resource: "launchd[app]", Title: "app"}, Name: "app"}
	const want = "launchd 'app' do\n  label 'com.x.app'\n  action :enable\nend\n"
	if got := (Manager{}).ServiceSnippet(s, declared.Change{Name: "com.x.app"}).Text; got != want {
		t.Errorf("got %s", got)
	}
}
