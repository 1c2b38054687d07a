# The first boot of lab/reboots: every service runs, and all but ssh, redis-server and sound are spoilt for the next.

# daemon NAME [LINES] makes the unit of a daemon that only sleeps.
daemon() {
  cp /bin/sleep "/usr/sbin/$1"
  printf '[Service]\nExecStart=/usr/sbin/%s infinity\n%b\n' "$1" "${2:-}" >"/etc/systemd/system/$1.service"
  [[ ${2:-} = *WantedBy* ]] || printf '[Install]\nWantedBy=multi-user.target\n' >>"/etc/systemd/system/$1.service"
}
useradd --system gone
mkdir /srv/gone
install -d -o pat /run/byhand
touch /etc/default/gone
daemon sound
daemon noprogram
daemon noaccount User=gone
daemon nofolder WorkingDirectory=/srv/gone
daemon noenvironment EnvironmentFile=/etc/default/gone
daemon norunfolder 'User=pat\nWorkingDirectory=/run/byhand'
daemon astray '[Install]\nWantedBy=multiuser.target'
daemon brief
daemon hen
daemon egg '[Unit]\nAfter=hen.service'
spoilt=(noprogram noaccount nofolder noenvironment norunfolder astray hen egg)
systemctl enable -q --no-reload sound "${spoilt[@]}"
systemctl enable -q --runtime brief
systemctl start sound brief "${spoilt[@]}"

rm -r /usr/sbin/noprogram /srv/gone /etc/default/gone
sed -i '/^gone:/d' /etc/passwd /etc/shadow
printf '[Unit]\nAfter=egg.service\n' >>/etc/systemd/system/hen.service
echo 'roott /srv;' >/etc/nginx/conf.d/typo.conf
touch /etc/ssh/sshd_config
systemctl daemon-reload

all=(ssh redis-server sound nginx brief "${spoilt[@]}")
echo "${all[@]}" >/root/all
systemctl is-active "${all[@]}" | sort | uniq -c
hostmend report --format json --timeout 60s --expect brief=running | python3 -c '
import json, sys
for s in json.load(sys.stdin)["services"]:
    if s.get("comes_back", {}).get("verdict") == "fault": print(s["name"], s["comes_back"]["finding"])' | tee /root/foreseen
