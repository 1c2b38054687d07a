package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/getopt"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file tells a command line that asks an init system, a supervisor or the
// network's configuration from one that has it act.

// A controlTool is a program whose arguments decide whether it acts.
type controlTool struct {
	name  string
	judge judge
}

// A judge reports whether a tool acts. If so, it gives those of the arguments that say how.
type judge func(args []string) (words []string, acts bool)

// plainWord is what a verb or a service's name looks like. No other argument may reach a report.
var plainWord = lazy.Regexp(`^[\w@.:-]{1,80}$`)

// action words what the tool would do, if it would act.
func (t controlTool) action(args []string) (string, bool) {
	words, acts := t.judge(args)
	words = lists.Where(words, func(word string) bool { return plainWord().MatchString(word) })
	return strings.Join(append([]string{t.name}, words...), " "), acts
}

// controlToolAt knows a program by the path that it is run by, or else by the file that this leads to.
func controlToolAt(given, resolved string) (controlTool, bool) {
	name, file := path.Base(given), path.Base(resolved)
	switch {
	case path.Base(path.Dir(given)) == "init.d":
		return controlTool{"/etc/init.d/" + name, serviceAction(0)}, true
	case path.Base(path.Dir(resolved)) == "init.d":
		return controlTool{"/etc/init.d/" + file, serviceAction(0)}, true
	case judges[name] != nil:
		return controlTool{name, judges[name]}, true
	case file == "initctl": // Upstart's start, stop and status are links to it
		return controlTool{file, func(args []string) ([]string, bool) { return judges[file](append([]string{name}, args...)) }}, true
	}
	return controlTool{file, judges[file]}, judges[file] != nil
}

var judges = map[string]judge{
	"systemctl": actsUnless(`status show cat help is-* list-* get-* show-* check whoami`, "tpPsnoHMC",
		`type property state signal lines output host machine capsule job-mode kill-whom kill-value root image
		image-policy preset-mode what timestamp message when drop-in legend check-inhibitors`),
	"systemd-run": always,
	"busctl":      busctl,
	"dbus-send":   dbusSend,
	"gdbus":       gdbus,
	"initctl":     actsUnless(`status list list-* show-config check-config get-env usage version help`, "", "dest"),
	"init":        changesRunlevel,
	"telinit":     changesRunlevel,
	"runlevel":    never, // it may be a link to systemctl
	"halt":        always,
	"poweroff":    always,
	"reboot":      always,
	"shutdown":    always,

	"service":     serviceAction(1),
	"invoke-rc.d": serviceAction(1),
	"rc-service":  serviceAction(1),

	"sv":           actsUnless(`s st stat* check`, "w", ""),
	"svc":          svc,
	"s6-svc":       always,
	"s6-svscanctl": always,
	"s6-rc":        actsUnless(`list listall diff help`, "vntl", ""),
	"supervisorctl": actsUnless(`status pid avail tail maintail version help`, "csup",
		"configuration serverurl username password"),
	"monit": actsUnless(`status summary report procmatch`, "cdglpsH",
		"conf daemon group logfile pidfile statefile hash"),
	"docker": container,
	"podman": container,

	"ip":                iproute(`n ne* f fa* l lo* rc*`),
	"tc":                iproute(`n ne* cf conf`),
	"bridge":            iproute(`n ne* f fa*`),
	"nft":               nft,
	"ipset":             changesNetwork(0, ""),
	"iptables":          iptables,
	"iptables-legacy":   iptables,
	"iptables-nft":      iptables,
	"ip6tables":         iptables,
	"iptables-restore":  always,
	"ip6tables-restore": always,
}

func never([]string) ([]string, bool) { return nil, false }

func always(args []string) ([]string, bool) {
	return nil, len(args) != 1 || !slices.Contains([]string{"--help", "--version"}, args[0])
}

// oneOf reports whether a word is in a list of patterns.
func oneOf(word, patterns string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matched, _ := path.Match(pattern, word); matched {
			return true
		}
	}
	return false
}

// operands drops a command line's options. The letters in short and the words in long take a value.
func operands(args []string, short, long string) []string {
	return getopt.Grammar{Short: short, Long: long, Permutes: true, Dash: true}.Parse(args).Operands
}

// actsUnless judges "TOOL VERB SERVICE", where every verb acts but those that are known to ask.
func actsUnless(asking, short, long string) judge {
	return func(args []string) ([]string, bool) {
		words := operands(args, short, long)
		if len(words) == 0 || oneOf(words[0], asking) {
			return nil, false
		}
		if len(words) == 1 || oneOf(words[0], `*-environment *-env emit signal`) { // what follows is no service
			return words[:1], true
		}
		return []string{words[0], path.Base(words[1])}, true
	}
}

// serviceAction judges an init script's action, which is the operand at the given
// place. Scripts make up their own actions, and run under the guard, so only the usual ones are held back.
func serviceAction(place int) judge {
	return func(args []string) ([]string, bool) {
		words := operands(args, "", "")
		if len(words) <= place {
			return words, slices.Contains(args, "--full-restart")
		}
		const changing = `start stop *restart *reload force-start force-stop graceful graceful-stop zap`
		return words[:place+1], oneOf(words[place], changing) && !slices.Contains(args, "--query")
	}
}

func changesRunlevel(args []string) ([]string, bool) {
	words := operands(args, "te", "")
	return words[:min(1, len(words))], len(words) > 0 && oneOf(words[0], `[0-9a-cqsuA-CQSU]`)
}

// svc judges daemontools' program, whose orders are options. Vendors give the name to their own, which take verbs.
func svc(args []string) ([]string, bool) {
	return nil, len(args) > 1 && oneOf(args[0], `-[udopchaitkx12]*`)
}

func container(args []string) ([]string, bool) {
	words := operands(args, "Hclfp", "host context config log-level file project-name")
	if len(words) > 0 && oneOf(words[0], `container compose`) {
		words = words[1:]
	}
	return words[:min(1, len(words))], len(words) > 0 && oneOf(words[0], `start stop restart kill rm pause unpause up down`)
}

// managerCall judges a D-Bus method, given with or without its interface.
func managerCall(args []string, method string) ([]string, bool) {
	toManager := slices.ContainsFunc(args, func(arg string) bool {
		return oneOf(arg, `*org.freedesktop.systemd1 *org.freedesktop.login1 *com.ubuntu.Upstart`)
	})
	method = method[strings.LastIndexByte(method, '.')+1:]
	return []string{method}, toManager && !oneOf(method, `Get* List* Can* Dump* Lookup* LoadUnit Introspect Ping Subscribe Unsubscribe`)
}

func busctl(args []string) ([]string, bool) {
	switch words := operands(args, "HMC", "host machine capsule address timeout json"); {
	case len(words) < 5: // VERB SERVICE OBJECT INTERFACE MEMBER
	case words[0] == "call":
		return managerCall(words[1:2], words[4])
	case words[0] == "set-property":
		return managerCall(words[1:2], words[0])
	}
	return nil, false
}

func dbusSend(args []string) ([]string, bool) {
	words := operands(args, "", "") // OBJECT METHOD
	if len(words) < 2 {
		return nil, false
	}
	return managerCall(lists.Where(args, func(arg string) bool { return strings.HasPrefix(arg, "--dest=") }), words[1])
}

func gdbus(args []string) ([]string, bool) {
	for i, arg := range args {
		if method, ok := strings.CutPrefix(arg, "--method="); ok {
			return managerCall(args, method)
		}
		if oneOf(arg, `-m --method`) && i+1 < len(args) {
			return managerCall(args, args[i+1])
		}
	}
	return nil, false
}

// changesNetwork judges a tool whose verb is the operand at the given place, as in "ip link set".
func changesNetwork(place int, short string) judge {
	return func(args []string) ([]string, bool) {
		words := operands(args, short, "")
		if len(words) <= place {
			return nil, false
		}
		const changing = `a add append insert prepend create set change replace rename swap d del delete destroy f flush reset restore`
		return words[:place+1], oneOf(words[place], changing)
	}
}

// iproute judges ip, tc and bridge, whose options are words with one dash or two, and may be cut short.
// Valued are those that take a value.
func iproute(valued string) judge {
	return func(args []string) ([]string, bool) {
		for len(args) > 1 && strings.HasPrefix(args[0], "-") {
			switch option := strings.TrimLeft(args[0], "-"); {
			case oneOf(option, `b ba*`):
				return []string{"-batch"}, true
			case oneOf(option, valued):
				args = args[2:]
			default:
				args = args[1:]
			}
		}
		return changesNetwork(1, "")(args)
	}
}

func nft(args []string) ([]string, bool) {
	given := func(options string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return oneOf(arg, options) })
	}
	words, acts := changesNetwork(0, "IDd")(strings.Fields(strings.Join(args, " "))) // a command may be one argument
	if given(`-f --file`) {
		words, acts = []string{"-f"}, true
	}
	return words, acts && !given(`-c --check`)
}

func iptables(args []string) ([]string, bool) {
	const commands = `-[ADIRFZNXPE] --append --delete --insert --replace --flush --zero --new-chain --delete-chain --policy --rename-chain`
	if i := slices.IndexFunc(args, func(arg string) bool { return oneOf(arg, commands) }); i >= 0 {
		return args[i : i+1], true
	}
	return nil, false
}
