package systemd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Mentions maps the name of a folder in /run to what speaks of it, and so may make or use it.
type Mentions map[string][]Mention

// A Mention is a path under /run, and the unit's name or the script's path that has it.
type Mention struct{ By, Path string }

var inRun = lazy.Regexp(`(?:/run|%t)/([\w.@+-]+)([\w./@+-]*)`)

// Mentions reads every unit, the scripts that the administrator's own units run, and the further scripts.
func (f Files) Mentions(h *host.Host, scripts ...string) Mentions {
	m := Mentions{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if path.Ext(name) == ".d" {
			continue
		}
		for _, file := range f.paths(h, name) {
			content := text(h, file)
			m.add(name, content)
			for key, value := range assignments(content, "") {
				switch {
				case key == "RuntimeDirectory", key == "PIDFile" && !path.IsAbs(value):
					m.add(name, "/run/"+strings.Join(strings.Fields(value), " /run/"))
				case strings.HasPrefix(key, "ExecStart") && strings.HasPrefix(file, h.System("/etc/")):
					m.addScripts(h, name, strings.Fields(strings.TrimLeft(value, "@-:+!")))
				}
			}
		}
	}
	for _, file := range scripts {
		m.add(file, text(h, file))
	}
	return m
}

func (m Mentions) addScripts(h *host.Host, unit string, words []string) {
	for _, word := range words {
		if !path.IsAbs(word) {
			continue
		}
		if content := text(h, word); !strings.ContainsRune(content, 0) {
			m.add(unit, content)
		}
	}
}

func (m Mentions) add(by, content string) {
	for _, match := range inRun().FindAllStringSubmatch(content, -1) {
		folder := match[1]
		if mention := (Mention{by, "/run/" + folder + match[2]}); !slices.Contains(m[folder], mention) {
			m[folder] = append(m[folder], mention)
		}
	}
}
