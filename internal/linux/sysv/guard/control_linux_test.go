package guard

import (
	"path"
	"strings"
	"testing"
)

func TestAskingIsToldFromActing(t *testing.T) {
	const asks, systemd = "", "org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
	for line, want := range map[string]string{
		"systemctl":                                 asks,
		"systemctl --version":                       asks,
		"systemctl -q is-active app":                asks,
		"systemctl -p MainPID show app":             asks,
		"systemctl -qp MainPID show app":            asks,
		"systemctl -pMainPID show app":              asks,
		"systemctl --prop MainPID --value show app": asks,
		"systemctl --type service list-units":       asks,
		"systemctl --no-pager -l -n 0 status start": asks,
		"systemctl daemon-reload":                   "systemctl daemon-reload",
		"systemctl --user restart status":           "systemctl restart status",
		"systemctl -s HUP kill app other":           "systemctl kill app",
		"systemctl --now enable /opt/app.service":   "systemctl enable app.service",
		"systemctl -- some-new-verb app":            "systemctl some-new-verb app",
		"systemctl set-environment hunter2":         "systemctl set-environment",
		"systemctl set-property KEY=hunter2":        "systemctl set-property",
		"systemd-run /bin/app --password hunter2":   "systemd-run",
		"systemd-run --version":                     asks,

		"busctl call " + systemd + " GetUnit s app.service":                                            asks,
		"busctl get-property " + systemd + " Version":                                                  asks,
		"busctl call org.example /org/example org.example Status":                                      asks,
		"busctl --system call " + systemd + " StopUnit ss app.service replace":                         "busctl StopUnit",
		"busctl set-property " + systemd + " LogLevel s debug":                                         "busctl set-property",
		"dbus-send --dest=org.freedesktop.systemd1 / org.freedesktop.DBus.Properties.Get":              asks,
		"dbus-send --dest=org.freedesktop.systemd1 / org.freedesktop.systemd1.Manager.Reload":          "dbus-send Reload",
		"gdbus call -y -d org.freedesktop.systemd1 -o / -m org.freedesktop.systemd1.Manager.ListUnits": asks,
		"gdbus call --dest=org.freedesktop.systemd1 --method=org.freedesktop.systemd1.Manager.Reload":  "gdbus Reload",

		"init --version":                 asks,
		"/opt/app/init status":           asks,
		"telinit q":                      "telinit q",
		"runlevel->systemctl":            asks,
		"sc->systemctl stop app":         "systemctl stop app",
		"reboot->systemctl":              "reboot",
		"initctl version":                asks,
		"status->initctl app":            asks,
		"restart->initctl app":           "initctl restart app",
		"service app status":             asks,
		"service app configtest":         asks,
		"service --status-all":           asks,
		"service app condrestart":        "service app condrestart",
		"service app --full-restart":     "service app",
		"invoke-rc.d --quiet app start":  "invoke-rc.d app start",
		"invoke-rc.d --query app start":  asks,
		"/etc/init.d/app status":         asks,
		"/etc/init.d/app->sv status":     asks,
		"/etc/rc.d/init.d/app start":     "/etc/init.d/app start",
		"rcapp->/etc/init.d/app restart": "/etc/init.d/app restart",

		"sv -w 5 check app":                      asks,
		"sv u /etc/service/app":                  "sv u app",
		"svc -t /service/app":                    "svc",
		"/opt/app/bin/svc status":                asks,
		"supervisorctl --user pat status":        asks,
		"sv start app":                           "sv start app",
		"s6-svc -r /run/service/app":             "s6-svc",
		"supervisorctl -p hunter2 status app":    asks,
		"supervisorctl -p hunter2 restart app:*": "supervisorctl restart",
		"monit -c /etc/monitrc summary":          asks,
		"monit unmonitor app":                    "monit unmonitor app",
		"docker inspect -f x start":              asks,
		"docker compose -f app.yml up -d":        "docker up",

		"ip -o addr show dev eth0":          asks,
		"ip route get 192.0.2.1":            asks,
		"ip -br link show":                  asks,
		"ip -force -batch /etc/routes":      "ip -batch",
		"ip --netns blue link set eth0 up":  "ip link set",
		"ip -family inet addr flush eth0":   "ip addr flush",
		"tc -netns blue qdisc del dev eth0": "tc qdisc del",
		"tc -f qdisc del dev eth0 root":     "tc qdisc del",
		"tc -f -b /etc/shaping":             "tc -batch",
		"ip -n blue link set eth0 up":       "ip link set",
		"iptables -t nat -nL":               asks,
		"iptables -t nat -F":                "iptables -F",
		"nft list ruleset":                  asks,
		"nft -c -f rules":                   asks,
		"nft flush ruleset":                 "nft flush",
	} {
		words := strings.Fields(line)
		given, target, _ := strings.Cut(words[0], "->") // a link
		if target == "" {
			target = path.Base(given)
		}
		tool, known := controlToolAt(given, target)
		if !known {
			t.Errorf("%s: the tool is unknown", line)
		} else if got, acts := tool.action(words[1:]); acts != (want != asks) || acts && got != want {
			t.Errorf("%s: acts=%v as %q, want %q", line, acts, got, want)
		}
	}
}
