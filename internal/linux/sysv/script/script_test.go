package script

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/daemon"
)

// A tree is a host's files by path.
type tree map[string]string

type treeFiles struct{ fstest.MapFS }

func (t tree) files() treeFiles {
	files := treeFiles{fstest.MapFS{}}
	for name, text := range t {
		files.MapFS[name[1:]] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	return files
}

func relative(name string) string { return strings.Trim(name, "/") }

func (f treeFiles) Stat(name string) (fs.FileInfo, error) { return f.MapFS.Stat(relative(name)) }
func (f treeFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	return f.MapFS.ReadDir(relative(name))
}
func (f treeFiles) ReadFile(name string, _ int64) ([]byte, error) {
	return f.MapFS.ReadFile(relative(name))
}

const binary = "\x7fELF"

func read(t testing.TB, text string, others tree) *Script {
	t.Helper()
	all := tree{"/etc/init.d/app": text, "/usr/sbin/appd": binary, "/usr/bin/java": binary, "/usr/bin/python3": binary}
	maps.Copy(all, others)
	s, err := Analyse(all.files(), "/etc/init.d/app", []byte(all["/etc/init.d/app"]))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// dispatch builds a script of the usual shape.
func dispatch(prologue, start, stop, status string) string {
	return "#!/bin/sh\n" + prologue + "\ncase \"$1\" in\nstart) " + start + "\n;;\nstop) " + stop + "\n;;\nstatus) " + status + "\n;;\n*) exit 2 ;;\nesac\n"
}

func debian(prologue string) string {
	return dispatch("DAEMON=/usr/sbin/appd\nPIDFILE=/run/app.pid\n. /lib/lsb/init-functions\n"+prologue,
		`start-stop-daemon --start --quiet --pidfile $PIDFILE --exec $DAEMON -- $OPTS`,
		`start-stop-daemon --stop --pidfile $PIDFILE --exec $DAEMON`,
		`status_of_proc -p $PIDFILE $DAEMON app`)
}

const (
	appd   = "/usr/sbin/appd"
	appPid = "/run/app.pid"
)

var cases = map[string]struct {
	text   string
	others tree
	want   Script // HasStatus is inverted, since nearly all have it
}{
	"Debian's helpers": {text: debian(""), want: Script{Daemon: appd, Pidfile: appPid}},
	"a sleep for a daemon": {
		text:   dispatch("", "nohup sleep 900 & echo $! >/run/app.pid", "kill $(cat /run/app.pid)", ""),
		others: tree{"/usr/bin/sleep": binary}, want: Script{Daemon: "/usr/bin/sleep", Pidfile: appPid},
	},
	"a sleep beside the daemon": {
		text:   dispatch("", "sleep 5 & appd & echo $! >/run/app.pid", "kill $(cat /run/app.pid)", ""),
		others: tree{"/usr/bin/sleep": binary}, want: Script{Daemon: appd, Pidfile: appPid},
	},
	"a sleep within a loop": {
		text:   dispatch("", "while :; do sleep 9; done & echo $! >/run/app.pid", "kill $(cat /run/app.pid)", ""),
		others: tree{"/usr/bin/sleep": binary}, want: Script{Pidfile: appPid},
	},
	"only a status, which tests for a pidfile": {
		text: "#!/bin/sh\ncase $1 in status) [ -f /run/app.pid ] || exit 3;; esac\n", want: Script{Pidfile: appPid},
	},
	"CRLF and a BOM": {text: byteOrderMark + strings.ReplaceAll(debian(""), "\n", "\r\n"), want: Script{Daemon: appd, Pidfile: appPid}},
	"Latin-1":        {text: debian("# by G\xfcnther"), want: Script{Daemon: appd, Pidfile: appPid}},
	"a defaults file moves the pidfile": {
		text:   debian(`[ -r /etc/default/${0##*/} ] && . /etc/default/${0##*/}`),
		others: tree{"/etc/default/app": "PIDFILE=/srv/app.pid\r\n"},
		want:   Script{Daemon: appd, Pidfile: "/srv/app.pid", Sourced: []string{"/etc/default/app"}},
	},
	"a setting picked out of a configuration file": {
		text:   debian(`PIDFILE=$(grep -v '^#' /etc/app.conf | sed -n 's/^pid //p' | tr -d ';')`),
		others: tree{"/etc/app.conf": "#pid /no.pid;\npid /run/conf.pid;\n"},
		want:   Script{Daemon: appd, Pidfile: "/run/conf.pid"},
	},
	"a setting read line by line": {
		text:   debian(`while IFS== read -r key value; do [ "$key" = pid ] && PIDFILE=$value; done </etc/app.conf`),
		others: tree{"/etc/app.conf": "port=1\npid=/run/conf.pid\n"},
		want:   Script{Daemon: appd, Pidfile: "/run/conf.pid"},
	},
	"a pidfile that only a command knows": {text: debian("PIDFILE=`appconf pidfile`"), want: Script{Daemon: appd, Unresolved: true}},
	"a fallback for a command's output": {
		text: debian(`DIR=$(appconf dir); PIDFILE=${DIR:-/run/app}/app.pid`),
		want: Script{Daemon: appd, Pidfile: "/run/app/app.pid", Unresolved: true},
	},
	"an empty pidfile variable": {text: debian("PIDFILE="), want: Script{Daemon: appd}},
	"switched off": {
		text: debian("ENABLED=no\n[ \"$ENABLED\" = yes ] || exit 0"),
		want: Script{Daemon: appd, Pidfile: appPid, Disabled: true, Switch: "ENABLED", LeavesEarly: true},
	},
	"switched on": {text: debian("ENABLED=yes\n[ \"$ENABLED\" = yes ] || exit 0"), want: Script{Daemon: appd, Pidfile: appPid}},
	"only start is switched off": {
		text: dispatch("RUN=false", "if $RUN; then start_daemon /usr/sbin/appd; fi", "killproc appd", "status_of_proc appd app"),
		want: Script{Daemon: appd, Disabled: true, Switch: "RUN"},
	},
	"a removed package": {
		text: debian("DAEMON=/usr/sbin/gone\ntest -x $DAEMON || exit 0"),
		want: Script{Daemon: "/usr/sbin/gone", Pidfile: appPid, Missing: "/usr/sbin/gone", LeavesEarly: true},
	},
	"LSB's default pidfile is not invented": {
		text: dispatch("PIDFILE=/run/unused.pid", "start_daemon /usr/sbin/appd", "killproc /usr/sbin/appd", "status_of_proc /usr/sbin/appd app"),
		want: Script{Daemon: appd},
	},
	"the daemon's option names another pidfile": {
		text: debian(`OPTS="-d --pid-file=/run/app/appd.pid"`),
		want: Script{Daemon: appd, Pidfile: appPid, DaemonPidfile: "/run/app/appd.pid"},
	},
	"its configuration names another pidfile": {
		text:   debian(`OPTS="-c /etc/app.conf"`),
		others: tree{"/etc/app.conf": "# pidfile /old.pid\npid_file = \"/run/other.pid\"\n"},
		want:   Script{Daemon: appd, Pidfile: appPid, DaemonPidfile: "/run/other.pid"},
	},
	"the same pidfile by way of /var/run": {
		text: debian(`OPTS="-c /etc/app.conf"`), others: tree{"/etc/app.conf": "pidfile /var/run/app.pid\n"},
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"an option overrides the configuration's pidfile": {
		text: debian(`OPTS="-c /etc/app.conf -p $PIDFILE"`), others: tree{"/etc/app.conf": "pidfile /run/other.pid\n"},
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"start makes the pidfile's folder": {
		text: dispatch("P=/var/run/app/app.pid", "[ -d ${P%/*} ] || install -d -o app /run/app; start-stop-daemon -S -c app:app -p $P -x /usr/sbin/appd", "", "pidofproc -p $P appd"),
		want: Script{Daemon: appd, Pidfile: "/var/run/app/app.pid", User: "app", MakesPidDir: true},
	},
	"Red Hat's helpers": {
		text: dispatch(". /etc/rc.d/init.d/functions\nprog=appd\nexec=/usr/sbin/$prog\npidfile=${PIDFILE-/var/run/$prog.pid}\nrh_status() { status -p $pidfile $prog; }\nstart() { daemon --user app --pidfile=$pidfile +5 \"LANG=C $exec -q\"; }",
			"rh_status >/dev/null && exit 0; $1", "killproc -p $pidfile $prog -TERM", "rh_status"),
		want: Script{Daemon: appd, Pidfile: "/var/run/appd.pid", User: "app"},
	},
	"Red Hat's, by name": {text: dispatch("", "daemon appd", "killproc appd", "status appd"), want: Script{Daemon: appd, DefaultPidfile: "/var/run/appd.pid"}},
	"SUSE's helpers": {
		text: dispatch(". /etc/rc.status; BIN=/usr/sbin/appd", "/sbin/startproc -u app -p /run/app.pid $BIN; rc_status -v", "/sbin/killproc -TERM $BIN", "/sbin/checkproc -p /run/app.pid $BIN; rc_status -v"),
		want: Script{Daemon: appd, Pidfile: appPid, User: "app"},
	},
	"init-d-script": {
		text: "#!/usr/bin/env /lib/init/init-d-script\nDAEMON=/usr/sbin/appd\nSTART_ARGS='--chuid app'\n",
		want: Script{Flavour: InitDScript, Daemon: appd, Pidfile: "/var/run/appd.pid", User: "app"},
	},
	"init-d-script, sourced, with no pidfile": {
		text: "#!/bin/sh\nif [ true != \"$INIT_D_SCRIPT_SOURCED\" ]; then\nset \"$0\" \"$@\"; INIT_D_SCRIPT_SOURCED=true . /lib/init/init-d-script\nfi\nDAEMON=/usr/sbin/appd\nPIDFILE=none\n",
		want: Script{Flavour: InitDScript, Daemon: appd},
	},
	"init-d-script with no daemon": {
		text: "#!/lib/init/init-d-script\nDAEMON=none\ndo_start_cmd() { sysctl -p; }\n",
		want: Script{Flavour: InitDScript, OneShot: true},
	},
	"init-d-script that names a job as its daemon": {
		text: "#!/lib/init/init-d-script\nDAEMON=/usr/sbin/appd\nPIDFILE=none\ndo_start_cmd() { $DAEMON --all; }\ndo_stop() { :; }\ndo_status() { :; }\n",
		want: Script{Flavour: InitDScript, OneShot: true},
	},
	"init-d-script with an override that calls the original": {
		text: "#!/lib/init/init-d-script\nDAEMON=/usr/sbin/appd\nPIDFILE=/run/app.pid\ndo_status_override() { do_status; }\n",
		want: Script{Flavour: InitDScript, Daemon: appd, Pidfile: appPid},
	},
	"OpenRC": {
		text:   "#!/sbin/openrc-run\ncommand=/usr/sbin/appd\ncommand_user=$APP_USER\npidfile=/run/$RC_SVCNAME/pid\nstart_pre() { checkpath -d /run/app; }\n",
		others: tree{"/etc/conf.d/app": "APP_USER=app:app"},
		want:   Script{Flavour: OpenRC, Daemon: appd, Pidfile: "/run/app/pid", User: "app", MakesPidDir: true, Sourced: []string{"/etc/conf.d/app"}},
	},
	"nohup and kill, in a temporary folder": {
		text: dispatch("cd /tmp/t; STATE=/tmp/t/state", "nohup ./bin/app >log 2>&1 &\necho $! >$STATE", "kill $(cat $STATE)", "kill -0 `cat $STATE`"),
		want: Script{Daemon: "/tmp/t/bin/app", Pidfile: "/tmp/t/state"},
	},
	"su and java": {
		text: dispatch("JAR=/opt/app/app.jar", `su - app -c "nohup java -Xmx1g -jar $JAR >/dev/null & echo \$! >/run/app.pid"`, `read pid </run/app.pid; kill $pid`, `pgrep -f $JAR`),
		want: Script{Daemon: "/opt/app/app.jar", Interpreter: "/usr/bin/java", Pidfile: appPid, User: "app"},
	},
	"java with a main class": {
		text: debian("DAEMON=/usr/bin/java OPTS='-cp /opt/lib.jar org.App'"),
		want: Script{Interpreter: "/usr/bin/java", Pidfile: appPid, Java: daemon.Java{Likely: true, Class: "org.App"}},
	},
	"java with a main class and a folder of its own": {
		text: debian("DAEMON=/usr/bin/java OPTS='-Dhome=/srv/a -Dmode=fast -classpath Lib Main Other'"),
		want: Script{Interpreter: "/usr/bin/java", Pidfile: appPid, Java: daemon.Java{Likely: true, Class: "Main", Paths: []string{"-Dhome=/srv/a"}}},
	},
	"a launcher, and a class that status searches for": {
		text: dispatch("", "/opt/app/run.sh &", "", `ps ax | grep -i '[b]roker\.Server' | grep -v grep`),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Class: "broker.Server"}},
	},
	"a launcher, and a property that status searches for": {
		text: dispatch("", "/opt/app/run.sh &", "", `pgrep -f "java.*app\.home=/opt/app\s"`),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Property: "app.home=/opt/app", WholeValue: true}},
	},
	"a launcher, and a jar that stop searches for": {
		text: dispatch("", "/opt/app/run.sh &", "pkill -f lib/app.jar", ""),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Jar: "lib/app.jar"}},
	},
	"a class that awk searches for": {
		text: dispatch("", "/opt/app/run.sh &", "", `ps ax | awk '/[b]roker\.Server/ { print $1 }'`),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Class: "broker.Server"}},
	},
	"a class, and the folder of one instance": {
		text: dispatch("", "/opt/app/run.sh &", "", "ps ax | grep web.Boot | grep -v grep | grep /srv/a"),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Class: "web.Boot", Property: "/srv/a"}},
	},
	"a class, and some other word for one instance": {
		text: dispatch("JAVA_OPTS=", "/opt/app/run.sh &", "", "ps ax | grep web.Boot | grep blue"),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true}},
	},
	"an equals sign in a pidfile's name": {text: debian("PIDFILE=/run/id=1.pid"), want: Script{Daemon: appd, Pidfile: "/run/id=1.pid"}},
	"a command that only works out the daemon's arguments": {
		text: dispatch("", "nohup /usr/sbin/appd $(/usr/bin/apptool options) &", "pkill appd", ""), want: Script{Daemon: appd},
	},
	"a program that status compares with the process's executable": {
		text: dispatch("", "/opt/app/run.sh &", "", "[ /proc/$(cat /run/app.pid)/exe -ef /usr/sbin/appd ]"),
		want: Script{Daemon: appd, Via: "/opt/app/run.sh", Pidfile: appPid},
	},
	"a JVM that status knows by its product's folder": {
		text:   dispatch("", "/bin/sh /opt/app/bin/startup.sh", "", "ps ax | grep /opt/app | grep -v grep"),
		others: tree{"/opt/app/bin/startup.sh": "#!/bin/sh\nexec $JAVA \"$@\""},
		want:   Script{Daemon: "/opt/app/bin/startup.sh", Interpreter: "/bin/sh", Launcher: true, Java: daemon.Java{Likely: true, Property: "/opt/app"}},
	},
	"a class that jps lists": {
		text: dispatch("", "/opt/app/run.sh &", "", "jps | grep -q PeerMain"),
		want: Script{Daemon: "/opt/app/run.sh", Launcher: true, Java: daemon.Java{Likely: true, Class: "PeerMain"}},
	},
	"a name like a class's, with no sign of Java": {
		text: dispatch("", "/opt/app/run.sh &", "", "pgrep -f MailTrap"), want: Script{Daemon: "/opt/app/run.sh", Launcher: true},
	},
	"a start that calls itself to try again": {
		text: dispatch("start() { if [ -f /run/app.pid ]; then rm /run/app.pid; start; return; fi; appd & echo $! >/run/app.pid; }", "start", "", ""),
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"a program that status looks for in the process's command line": {
		text: dispatch("", "/usr/sbin/appd; /usr/sbin/apptool show", "", `tr '\0' ' ' </proc/$(cat /run/app.pid)/cmdline | grep -q /usr/sbin/appd`),
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"a product's own control program": {
		text: dispatch("", "su - app -c '/opt/app/bin/app start --quiet'", "/opt/app/bin/app stop", "out=$(/opt/app/bin/app status)"),
		want: Script{Daemon: "/opt/app/bin/app", Launcher: true, Control: "/opt/app/bin/app", User: "app"},
	},
	"a product's own script for each action": {
		text: dispatch("", "/opt/app/bin/start.sh", "/opt/app/bin/stop.sh", "/opt/app/bin/status.sh"),
		want: Script{Daemon: "/opt/app/bin/start.sh", Launcher: true, Control: "/opt/app/bin/status.sh"},
	},
	"runit": {
		text: "#!/bin/sh\nexport SVDIR=/opt/sv\nexec /usr/bin/sv -w 9 $1 app", want: Script{Control: "/usr/bin/sv", Supervised: "/opt/sv/app"},
	},
	"daemontools": {
		text: dispatch("", "/bin/svc -u /service/app/", "/bin/svc -d /service/app", "/bin/svstat /service/app"),
		want: Script{Control: "/bin/svstat", Supervised: "/service/app"},
	},
	"python": {
		text: debian("DAEMON=/usr/bin/python3 OPTS='-u /opt/app.py'"),
		want: Script{Daemon: "/opt/app.py", Interpreter: "/usr/bin/python3", Pidfile: appPid},
	},
	"luajit": {
		text: debian("DAEMON=/usr/bin/luajit OPTS=/opt/app.lua"),
		want: Script{Daemon: "/opt/app.lua", Interpreter: "/usr/bin/luajit", Pidfile: appPid},
	},
	"IFS saved and put back": {
		text: debian(`old=$IFS; IFS=:; IFS=$old; OPTS="-P /run/other.pid"`),
		want: Script{Daemon: appd, Pidfile: appPid, DaemonPidfile: "/run/other.pid"},
	},
	"a subcommand": {text: debian("OPTS=agent"), want: Script{Daemon: appd, Pidfile: appPid, Subcommand: "agent"}},
	"if and elif, ps and grep": {
		text: "if [ \"x$1\" = xstart ]; then /usr/bin/prepare; /usr/sbin/appd -d\nelif [ $1 = stop ]; then pkill -9 -x appd\nelif [[ $1 == status ]]; then ps ax | grep -v grep | grep '[a]ppd'; fi",
		want: Script{Daemon: appd},
	},
	"the action as a function's name": {
		text: "do_start() { /usr/sbin/appd & }\ndo_stop() { killall appd; }\ndo_status() { pidof appd; }\ndo_$1",
		want: Script{Daemon: appd},
	},
	"dispatch inside a function": {
		text: "main() {\n" + debian("") + "}\nmain \"$@\"", want: Script{Daemon: appd, Pidfile: appPid},
	},
	"dispatch inside a library": {
		text: ". /opt/common.sh", others: tree{"/opt/common.sh": debian("")},
		want: Script{Daemon: appd, Pidfile: appPid, Sourced: []string{"/opt/common.sh"}},
	},
	"a control program, and a daemon that status names": {
		text: dispatch("", "appctl start", "appctl stop", "status_of_proc -p /run/app.pid appd app"), others: tree{"/usr/bin/appctl": binary},
		want: Script{Daemon: appd, Pidfile: appPid, Via: "/usr/bin/appctl"},
	},
	"a control program alone": {
		text: "#!/bin/sh\nexec /opt/bin/appctl \"$@\"", want: Script{Daemon: "/opt/bin/appctl", Launcher: true, Control: "/opt/bin/appctl"},
	},
	"a tool that loads and flushes rules": {
		text: dispatch("DAEMON=/usr/sbin/appd", "$DAEMON /etc/rules", "$DAEMON --flush", "$DAEMON --list"), want: Script{Daemon: appd, Launcher: true, Tool: true},
	},
	"a wrapper script": {
		text: debian("DAEMON=/opt/app"), others: tree{"/opt/app": "#!/bin/sh\nexec java -jar /opt/app.jar\n"},
		want: Script{Daemon: "/opt/app", Pidfile: appPid, Launcher: true, Java: daemon.Java{Likely: true}},
	},
	"a shell script that starts something else": {
		text: debian("DAEMON=/opt/app"), others: tree{"/opt/app": "#!/bin/sh\n/opt/logger -start /opt/server\n"},
		want: Script{Daemon: "/opt/app", Pidfile: appPid, Launcher: true},
	},
	"a tool whose daemon is known only by its interpreter": {
		text: dispatch("", "start_daemon -p /run/app.pid /usr/sbin/appd start", "start-stop-daemon -K -p /run/app.pid -n python3; pkill -f /opt/worker; killall appd", ""),
		want: Script{Daemon: appd, Pidfile: appPid, Launcher: true},
	},
	"a daemon for each line of an empty list": {
		text:   dispatch("", "while read net; do start_daemon /usr/sbin/appd -n $net; done </etc/nets", "killall appd", ""),
		others: tree{"/etc/nets": ""},
		want:   Script{Daemon: appd},
	},
	"a helper's pidfile, read first": {
		text: dispatch("", "start_daemon /usr/sbin/appd", "for p in helper appd; do kill $(cat /run/$p.pid); done", ""),
		want: Script{Daemon: appd, Pidfile: "/run/appd.pid", Pidfiles: []string{"/run/appd.pid", "/run/helper.pid"}},
	},
	"a daemon written in shell": {
		text: debian("DAEMON=/opt/app"), others: tree{"/opt/app": "#!/bin/sh\nwhile :; do sleep 1; done\n"},
		want: Script{Daemon: "/opt/app", Pidfile: appPid},
	},
	"nothing but status": {
		text: "#!/bin/sh\nDAEMON=/usr/sbin/appd\ncase $1 in status) status_of_proc -p /run/app.pid $DAEMON app ;; esac",
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"a status that says yes, and variables": {
		text: dispatch("DAEMON=/usr/sbin/appd\nPIDFILE=/run/app.pid", "$DAEMON", "rm -f $PIDFILE", "exit 0"),
		want: Script{Daemon: appd, Pidfile: appPid},
	},
	"two daemons": {
		text: dispatch("", "for d in a b; do start_daemon -p /run/$d.pid /usr/sbin/$d; done", "", "for d in a b; do pidofproc -p /run/$d.pid $d; done"),
		want: Script{Daemon: "/usr/sbin/a", Daemons: []string{"/usr/sbin/a", "/usr/sbin/b"}, Pidfile: "/run/a.pid", Pidfiles: []string{"/run/a.pid", "/run/b.pid"}},
	},
	"an instance for each file": {
		text:   dispatch("cd /etc/app", "for c in *.conf; do start_daemon -p /run/${c%.conf}.pid appd; done", "", ""),
		others: tree{"/etc/app/a.conf": "", "/etc/app/b.conf": ""},
		want:   Script{Daemon: appd, PidfileDoubtful: true, Pidfile: "/run/a.pid", Pidfiles: []string{"/run/a.pid", "/run/b.pid"}},
	},
	"a one-shot":            {text: dispatch("", "/sbin/load-rules /etc/rules", "/sbin/flush-rules", "/sbin/show-rules"), want: Script{OneShot: true}},
	"no status":             {text: strings.Replace(debian(""), "status)", "reload)", 1), want: Script{Daemon: appd, Pidfile: appPid, HasStatus: true}},
	"it ignores the action": {text: "#!/bin/sh\nf() { echo $1; }\nf x\n/sbin/load-rules\n", want: Script{OneShot: true, IgnoresAction: true, HasStatus: true}},
	"whatever is not stop starts it": {
		text: "case $1 in stop) killall appd ;; *) /usr/sbin/appd & ;; esac",
		want: Script{Daemon: appd, IgnoresAction: true, HasStatus: true},
	},
	"whatever is not stop does the work": {
		text: "[ \"$1\" = stop ] && exit 0\n/sbin/load-rules",
		want: Script{OneShot: true, IgnoresAction: true, HasStatus: true},
	},
	"start is the default": {
		text: "case $1 in stop) ;; start|*) /sbin/load-rules ;; esac",
		want: Script{OneShot: true, IgnoresAction: true, HasStatus: true},
	},
	"it only answers": {text: "#!/bin/sh\npidof appd || exit 3", want: Script{Daemon: appd, Guessed: true}},
	"a pidfile that only start's helper is given": {
		text: dispatch("", "start_daemon -p /run/app.pid /usr/sbin/appd", "killall appd", "pidof appd"),
		want: Script{Daemon: appd, Pidfile: appPid, PidfileDoubtful: true},
	},
	"a supervisor": {
		text: dispatch("", "daemon -r -n app -P /run -- /usr/sbin/appd", "daemon --stop -F /run/app.pid", ""),
		want: Script{Daemon: appd, Pidfile: appPid, Via: "/usr/bin/daemon"},
	},
	"another language": {text: "#!/usr/bin/perl\nstatus() if $ARGV[0] eq 'status';", want: Script{Flavour: NotShell}},
}

func TestAnalyse(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			want := c.want
			want.Path, want.Name, want.HasStatus = "/etc/init.d/app", "app", !want.HasStatus
			if want.Daemons == nil {
				want.Daemons = strings.Fields(want.Daemon)
			}
			if want.Pidfiles == nil {
				want.Pidfiles = strings.Fields(want.Pidfile)
			}
			if diff := cmp.Diff(&want, read(t, c.text, c.others), cmpopts.IgnoreUnexported(Script{}), cmpopts.IgnoreFields(Script{}, "PidfileSure", "DaemonVariable", "PidfileVariable", "Args", "WritesPidfile", "OnlyStatus", "SearchesArgs", "StopSignals", "StopIdle", "Helper", "TrustsPidfile", "PidfileNamesParent"), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheAnswerDoesNotDependOnTheServicesState(t *testing.T) {
	text := dispatch("PID=/srv/app/current", "[ -f $PID ] && exit 0; /usr/sbin/appd & echo $! >$PID", "[ -f $PID ] || exit 0; kill $(cat $PID)", "[ -s $PID ]")
	for _, others := range []tree{nil, {"/srv/app/current": ""}, {"/srv/app/current": "42\n"}} {
		if s := read(t, text, others); s.Daemon != appd || s.Pidfile != "/srv/app/current" || s.Missing != "" {
			t.Errorf("with %q: %+v", others, s)
		}
	}
}

func TestVariablesAreNamedOnlyIfStatusHasThemToo(t *testing.T) {
	if s := read(t, debian("BIN=$DAEMON"), nil); s.DaemonVariable != "DAEMON" || s.PidfileVariable != "PIDFILE" {
		t.Errorf("%+v", s)
	}
	if s := read(t, dispatch("", "P=/run/app.pid; appd -p $P", "", ""), nil); s.Pidfile != appPid || s.PidfileVariable != "" {
		t.Errorf("%+v", s)
	}
}

func TestRefine(t *testing.T) {
	for name, c := range map[string]struct{ text, trace string }{
		"dash": {debian(`DIR=$(appconf dir); PIDFILE=${DIR:-/run}/app.pid`), "+ appconf dir\n+ DIR=/srv\n+ PIDFILE=/srv/app.pid\n"},
		"bash, with a helper's own variables": {
			dispatch("pidfile=$(appconf pid)", "start_daemon -p $pidfile /usr/sbin/appd", "", "pidofproc appd"),
			"++ appconf pid\n+ pidfile='/srv/app.pid'\n+ pidofproc appd\n+ pidfile=/var/run/appd.pid\n",
		},
		"awk": {debian(`PIDFILE=$(awk '/^pid/ {print $2}' /etc/app.conf)`), "+ awk /^pid/ {print $2} /etc/app.conf\n+ PIDFILE=/srv/app.pid\n"},
		"settings exported by name": {
			debian(`for key in $(appconf keys); do export "$key=$(appconf $key)"; done; PIDFILE=${PidFile:-/run/app.pid}`),
			"+ export PidFile=/srv/app.pid\n+ PIDFILE=/srv/app.pid\n",
		},
		"no variable": {
			dispatch("", "start_daemon /usr/sbin/appd", "", "status_of_proc -p $(appconf pid) appd app"),
			"+ appconf pid\n+ status_of_proc -p /srv/app.pid appd app\nnot running\n",
		},
	} {
		s := read(t, c.text, nil)
		if !s.Unresolved {
			t.Errorf("%s: resolved without a trace", name)
		}
		if s.Refine([]byte(c.trace)); s.Pidfile != "/srv/app.pid" || s.Daemon != appd || s.Unresolved {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestTraceCommand(t *testing.T) {
	for first, want := range map[string]string{
		"":                                       "/bin/sh -x /etc/init.d/app status",
		"#! /bin/bash -e":                        "/bin/bash -x -e /etc/init.d/app status",
		"#!/usr/bin/env bash":                    "/usr/bin/env bash -x /etc/init.d/app status",
		"#!/usr/bin/env /lib/init/init-d-script": "/bin/sh -x /lib/init/init-d-script /etc/init.d/app status",
		"#!/sbin/openrc-run":                     "/etc/init.d/app --debug status",
	} {
		program, args := read(t, first+"\n", nil).TraceCommand()
		if got := program + " " + strings.Join(args, " "); got != want {
			t.Errorf("%q: got %q, want %q", first, got, want)
		}
	}
}

func TestNeverRun(t *testing.T) {
	header := func(start, stop string) string {
		return "### BEGIN INIT INFO\n# Default-Start: " + start + "\n# Default-Stop: " + stop + "\n### END INIT INFO\n"
	}
	for _, c := range []struct {
		names, content string
		never          bool
	}{
		{"halt reboot sendsigs umountnfs.sh umountroot killall single rc rcS rc.local mountall.sh functions skeleton README", "", true},
		{"a~ a.bak a.orig a.dpkg-old a.rpmsave a.ucf-dist .a.swp a.20240131 a.bak.1 #a#", "", true},
		{"a", header("", "0 6"), true},
		{"a", header("0", ""), true},
		{"a", "# chkconfig: 06 1 99\n", true},
		{"a", header("", "0 1 6"), false},
		{"a", header("S", "0 6"), false},
		{"a", "# chkconfig: - 1 99\n", false},
		{"halter rcd php8.2-fpm redis-6379 openvpn.office backuppc bacula-fd hwclock.sh", "", false},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if reason, never := NeverRun("/etc/init.d/"+name, []byte(c.content)); never != c.never || never == (reason == "") {
				t.Errorf("%s %q: got %v, %q", name, c.content, never, reason)
			}
		}
	}
}

func TestBadScriptsAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"#!/bin/sh\nif secret; then\n":      "/etc/init.d/app: shell syntax error at line 2",
		strings.Repeat("(", 5000):           "/etc/init.d/app: brackets are nested more than 1000 deep",
		strings.Repeat("#\n", MaxSize) + "": "/etc/init.d/app: larger than 1048576 bytes",
	} {
		if _, err := Analyse(tree{}.files(), "/etc/init.d/app", []byte(text)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

var runaways = []string{
	"f() { f; f; }; f",
	"while :; do while :; do while :; do :; done; done; done",
	"x=a; while :; do x=$x$x; done",
	". /etc/init.d/app",
	`x='eval "$x"'; eval "$x"`,
	"for i in {1..99999999}; do for j in {1..9999}; do :; done; done",
	"x=$(printf %999999999s a)",
	`x='sh -c "$x"'; sh -c "$x"`,
}

func TestRunawayScriptsEndWithoutAGuess(t *testing.T) {
	for _, runaway := range runaways {
		if s := read(t, debian(runaway), nil); s.OneShot || s.IgnoresAction && s.Daemon != "" || s.Daemon != appd && !s.Unresolved {
			t.Errorf("%s: %+v", runaway, s)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text, "+ DIR=/srv\n+ pidofproc -p /a.pid a\n")
	}
	f.Fuzz(func(t *testing.T, text, trace string) {
		s, err := Analyse(tree{"/etc/init.d/app": text, appd: binary, "/etc/app.conf": "pid /a.pid\n"}.files(), "/etc/init.d/app", []byte(text))
		if err != nil {
			return
		}
		s.Refine([]byte(trace))
		s.TraceCommand()
		for _, name := range append(s.Daemons, s.Pidfiles...) {
			if !strings.HasPrefix(name, "/") || !known(name) {
				t.Errorf("%q is no path", name)
			}
		}
	})
}

func BenchmarkAnalyse(b *testing.B) {
	text := debian("[ -r /etc/default/app ] && . /etc/default/app\ntest -x $DAEMON || exit 0")
	files := tree{"/etc/init.d/app": text, appd: binary, "/etc/default/app": "OPTS=-d\n"}.files()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Analyse(files, "/etc/init.d/app", []byte(text)); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWhatStopDoes(t *testing.T) {
	for stop, want := range map[string][2]bool{
		"kill $(cat /run/app.pid)":             {true, false},
		"start-stop-daemon --stop --name appd": {true, false},
		"killproc /usr/sbin/appd":              {true, false},
		"pkill -x appd":                        {true, false},
		"start-stop-daemon -K -p /run/app.pid": {true, false},
		"/usr/sbin/appd --flush":               {false, false},
		"echo done":                            {false, true},
	} {
		s := read(t, dispatch("", "/usr/sbin/appd &\n", stop, ""), nil)
		if got := [2]bool{s.StopSignals, s.StopIdle}; got != want {
			t.Errorf("%s: signals and is idle: %v", stop, got)
		}
	}
}
