# Run by lab/puppet-server inside its host, which is both the server and its one agent.
set -eu
name=$(hostname) conf=/etc/puppet/puppetserver/conf.d code=/etc/puppet/code/environments/production
echo "127.0.0.1 $name localhost" >/etc/hosts
printf '[main]\nserver = %s\ncertname = %s\nreports = none\n' "$name" "$name" >/etc/puppet/puppet.conf
sed -i 's/ssl-host: .*/ssl-host: 127.0.0.1/' $conf/webserver.conf
# It is to call nobody, and to start fast.
printf '%s\n' 'product.check-for-updates: false' 'dropsonde.enabled: false' \
  'jruby-puppet.max-active-instances: 1' 'jruby-puppet.compile-mode: off' >$conf/lab.conf
sed -i 's/-Xms[0-9a-z]* -Xmx[0-9a-z]*/-Xmx768m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC/' /etc/default/puppetserver
mkdir -p $code/{manifests,modules/site/files} /etc/systemd/system/puppetserver.service.d
printf '[Service]\nTimeoutStartSec=infinity\n' >/etc/systemd/system/puppetserver.service.d/lab.conf
printf '[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/web.service
touch $code/modules/site/files/{a,b}
cat >$code/manifests/site.pp <<'P'
['a', 'b'].each |$n| { file { "/etc/${n}.conf": source => "puppet:///modules/site/${n}" } }
exec { 'seed': command => '/bin/true', unless => '/bin/grep -q seeded /etc/passwd' }
~> service { 'web': ensure => running }
P
systemctl daemon-reload
systemctl start puppetserver

run() { puppet agent --onetime --no-daemonize --logdest syslog || :; journalctl --sync; }
# finds [ID] wants exactly that warning or error from the run probe and its kin, or none.
finds() {
  hostmend report >/tmp/report || :
  found=$(awk '/^(WARNING|ERROR) +(run|agent)-/ { print $2 }' /tmp/report)
  [ "$found" = "${1:-}" ] || { cat /tmp/report; echo "FAIL: wanted '${1:-}'"; exit 1; }
  echo "ok: ${1:-nothing}"
}

# The agent keeps one report, so only the journal shows that the guard never holds.
run; finds
run; run; finds 'run-exec-unguarded:Exec[seed]'

# With the advice pasted in, the next run is quiet.
hostmend report --format markdown | sed -n '/<| title/,/}/p' >>$code/manifests/site.pp
run; finds
grep -q '^status: unchanged' "$(puppet config print lastrunreport)"

# With the server down, the files that cannot be fetched are that one finding.
systemctl stop puppetserver
run; finds run-no-catalog:Puppet
echo PASS
