package script

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
)

var shells = set("sh bash dash ash ksh mksh zsh posh busybox")

// shebang reads the #! line. Without one, a script is run by sh.
func shebang(content []byte) (shell []string, flavour Flavour) {
	shell = daemon.ParseShebang(bytes.TrimPrefix(content, []byte(byteOrderMark)))
	if len(shell) == 0 && bytes.IndexByte(content, 0) >= 0 {
		return nil, NotShell
	} else if len(shell) == 0 {
		return []string{"/bin/sh"}, Plain
	}
	flavour = NotShell
	for _, word := range shell {
		switch name := path.Base(word); {
		case name == "init-d-script":
			return []string{"/bin/sh", word}, InitDScript
		case name == "openrc-run", name == "runscript":
			return shell, OpenRC
		case shells[name]:
			flavour = Plain
		}
	}
	return shell, flavour
}

// headerField returns the words of a field in the LSB comment block; nil if it has none.
func headerField(content []byte, name string) []string {
	_, block, _ := bytes.Cut(content, []byte("### BEGIN INIT INFO"))
	block, _, _ = bytes.Cut(block, []byte("### END INIT INFO"))
	for line := range bytes.Lines(block) {
		key, value, found := bytes.Cut(bytes.TrimLeft(line, "# \t"), []byte(":"))
		if found && bytes.EqualFold(key, []byte(name)) {
			return strings.Fields(string(value))
		}
	}
	return nil
}

// Requires returns what a script's header says must be started before it.
func Requires(content []byte) []string { return headerField(content, "Required-Start") }

// chkconfigLevels returns the runlevels of Red Hat's "# chkconfig: 2345 20 80" line.
func chkconfigLevels(content []byte) []string {
	_, rest, _ := bytes.Cut(content, []byte("# chkconfig:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return strings.Split(first(strings.Fields(string(line))), "")
}

var (
	shutdownScripts = set(`halt halt.local reboot poweroff shutdown sendsigs killall killprocs single kexec kexec-load
		ups-monitor mount-ro savecache`)
	bootScripts = set(`rc rcS rcK rc.local rc.sysinit rc.shutdown local boot boot.local after.local before.local
		bootmisc checkfs checkroot checkroot-bootclean mountall mountall-bootclean mountnfs mountnfs-bootclean
		mountkernfs mountdevsubfs mountoverflowtmp`)
	libraries      = set("functions skeleton skeleton.compat README Makefile core")
	backupSuffixes = strings.Fields(`~ # , .bak .backup .bk .old .orig .save .saved .swp .tmp .new .rej .dist .disabled
		.rpmsave .rpmnew .rpmorig .apk-new .pacsave .pacnew .cfsaved .puppet-bak ,v -bak _bak -old _old -orig _orig`)
	backupInfixes = strings.Fields(".dpkg- .ucf- .bak. .bak- .bak_ .orig. .old. .save. .backup. .backup- .hostmend-")
)

// NeverRun reports whether a file in an init folder must not be run at all, and
// why. Script.IgnoresAction tells of the rest, which their names do not give away.
func NeverRun(name string, content []byte) (reason string, never bool) {
	name = path.Base(name)
	stem := strings.TrimSuffix(name, ".sh")
	switch {
	case isBackup(name):
		return "a backup or hidden file", true
	case shutdownScripts[stem], strings.HasPrefix(stem, "umount"), onlyAtShutdown(content):
		return "a shutdown script", true
	case bootScripts[stem]:
		return "a stage of the boot", true
	case libraries[stem], strings.HasPrefix(stem, "README"), anyOf(strings.HasSuffix, stem, "-functions", ".functions"):
		return "a library or a template, not a service", true
	}
	return "", false
}

func isBackup(name string) bool {
	isMarked := anyOf(strings.HasSuffix, name, backupSuffixes...) || anyOf(strings.Contains, name, backupInfixes...)
	return isMarked || isDated(name) || strings.HasPrefix(name, ".")
}

// isDated recognises copies such as nginx.20240131 and nginx.2024-01-31, but not php8.2 or redis-6379.
func isDated(name string) bool {
	digits := strings.ReplaceAll(strings.TrimPrefix(path.Ext(name), "."), "-", "")
	return len(digits) >= 8 && isNumber(digits)
}

// onlyAtShutdown recognises a script that no ordinary runlevel starts, and that halting or rebooting runs.
func onlyAtShutdown(content []byte) bool {
	ordinary := func(level string) bool { return level != "0" && level != "6" }
	levels := headerField(content, "Default-Start")
	if levels == nil {
		levels = chkconfigLevels(content)
	} else if len(levels) == 0 {
		// A service that is merely off by default stops in runlevel 1 too.
		levels = headerField(content, "Default-Stop")
	}
	return len(levels) > 0 && !slices.ContainsFunc(levels, ordinary)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// anyOf reports whether text passes a test, such as strings.HasPrefix, with one of the choices.
func anyOf(test func(text, choice string) bool, text string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return test(text, choice) })
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}
