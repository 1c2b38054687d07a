package managers

import (
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

func TestASnippetForOneOfAListKeepsTheOthers(t *testing.T) {
	list := []declared.Member{{Name: "perl", Ensure: "present"}, {Name: "vim", Ensure: "8"},
		{Name: "zsh", Ensure: "5.9"}}
	vim := declared.Package{
		Origin: declared.Origin{Resource: "Package[tools]", Title: "tools"}, Name: "vim", Ensure: "8", List: list,
	}
	for manager, want := range map[declared.Manager]string{
		declared.Puppet: "Package <| title == 'tools' |> {\n  ensure => '9',\n  name   => 'vim',\n}\n",
		declared.Ansible: "- name: tools\n  ansible.builtin.package:\n    name:\n      - perl\n      - 'zsh=5.9'\n " +
			"   state: present\n" +
			"- name: Manage vim\n  ansible.builtin.package:\n    name: 'vim=9'\n    state: present\n",
		declared.Salt: "tools:\n  pkg.installed:\n    - pkgs:\n      - perl\n      - zsh: '5.9'\n" +
			"tools-vim:\n  pkg.installed:\n    - name: vim\n    - version: '9'\n",
		declared.Chef: "package ['perl', 'zsh'] do\n  version [nil, '5.9']\n  action :install\nend\n" +
			"package 'vim' do\n  version '9'\n  action :install\nend\n",
	} {
		declaredtest.Equal(t, Of(manager).PackageSnippet(vim, declared.Change{Ensure: "9"}).Text, want)
	}
}

func TestEachManagerCanHoldACommandBack(t *testing.T) {
	for _, c := range []struct {
		manager    declared.Manager
		kind, want string
	}{
		{declared.Puppet, "Exec", "Exec <| title == 'render' |> {\n  refreshonly => true,\n}\n"},
		{declared.Chef, "execute", "edit_resource!(:execute, 'render') do\n  action :nothing\nend\n"},
		{declared.Salt, "cmd.run",
			"# A state file has one `extend`: add to any that is there.\nextend:\n  render:\n    cmd:\n      - wait\n"},
		{declared.Ansible, "command", "# Add to the task render. It then still runs, but notifies no handler.\n" +
			"# To run it only when needed, make it a handler or give it `creates`.\n  changed_when: false\n"},
	} {
		r := declared.Resource{Origin: declared.Origin{Resource: c.kind + "[render]", Title: "render"}, Type: c.kind}
		declaredtest.Equal(t, Of(c.manager).Amend(r, declared.Amendment{OnRefresh: true}).Text, c.want)
	}
}
