# The scans of lab/soak. Each phase repeats its disturbance for as long as its fifth of them lasts.

idle() { sleep 1; }

load() {
  curl -sZ --parallel-max 40 'http://127.0.0.1:8000/{,php}?[1-100]' &>/dev/null
  redis-benchmark -q -n 500 -t set >/dev/null
}

rotation() {
  logrotate --force /etc/logrotate.conf 2>/dev/null
  sleep 3
}

# The package replaces a library and changes settings, and restarts or reloads what uses them.
upgrade() {
  local package=/tmp/package library=/usr/lib/x86_64-linux-gnu/libz.so.1
  mkdir -p $package/DEBIAN
  printf 'Package: upgrade\nVersion: %s\nArchitecture: all\nMaintainer: root\nDescription: none\n' $SECONDS >$package/DEBIAN/control
  install /dev/stdin $package/DEBIAN/postinst <<POSTINST
#!/bin/sh
cp $(readlink -f $library) $library.new; mv $library.new $(readlink -f $library)
echo 'half written' >/etc/nginx/conf.d/upgrade.conf; sleep 1; echo '# whole' >/etc/nginx/conf.d/upgrade.conf
touch /etc/ssh/sshd_config /etc/haproxy/haproxy.cfg /etc/apache2/apache2.conf /etc/postgresql/15/main/postgresql.conf
systemctl reload nginx ssh haproxy; systemctl restart php8.2-fpm redis-server
POSTINST
  dpkg-deb -b $package $package.deb >/dev/null && dpkg -i $package.deb >/dev/null
  sleep 5
}

run() {
  cat >/root/site.pp <<MANIFEST
file { '/etc/nginx/conf.d/managed.conf': content => "# run $SECONDS\n" }
~> service { 'nginx': ensure => running, enable => true, restart => '/bin/systemctl reload nginx' }
service { ['redis-server', 'cron', 'ssh']: ensure => running, enable => true }
MANIFEST
  puppet apply /root/site.pp >/dev/null 2>&1
  rm -rf /var/cache/puppet/reports/* # or the runs would show, rightly, that this file never settles
}

alarms=0
for phase in idle load rotation upgrade run; do
  touch /run/disturb
  while [ -e /run/disturb ]; do $phase; done &
  warned=0 unchecked=0
  for _ in $(seq $((scans / 5))); do
    hostmend report >/tmp/report
    case $? in
    0) ;;
    3) ((unchecked++)) || cat /tmp/report ;;
    *) ((warned++ > 2)) || cat /tmp/report ;;
    esac
  done
  rm /run/disturb
  wait $!
  echo "$phase: $((scans / 5)) scans, $warned with a warning, $unchecked with something not checked"
  alarms=$((alarms + warned))
done
[ $alarms = 0 ] || wrong=1
