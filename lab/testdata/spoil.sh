# After the scans of lab/soak, spoils the settings of the daemons that have a test. Each must be foreseen
# not to start, with the file to blame, and a real restart must then fail.
spoilt=(nginx:/etc/nginx/conf.d/site.conf apache2:/etc/apache2/ports.conf haproxy:/etc/haproxy/haproxy.cfg
  php8.2-fpm:/etc/php/8.2/fpm/pool.d/www.conf ssh:/etc/ssh/sshd_config named:/etc/bind/named.conf.local
  dnsmasq:/etc/dnsmasq.conf lighttpd:/etc/lighttpd/lighttpd.conf dovecot:/etc/dovecot/conf.d/10-mail.conf
  postgresql@15-main:/etc/postgresql/15/main/postgresql.conf)
blamed() {
  hostmend report --format json --timeout 60s --with-logs | perl -MJSON::PP -0777 -ne '$r = decode_json($_);
    $_->{severity} ne "note" and print "$_->{subject}:$_->{file} $_->{summary}\n" for @{$r->{findings}};
    print "$_->{subject} was not checked: $_->{reason}\n" for @{$r->{unchecked}}'
}
for one in "${spoilt[@]}"; do touch "${one#*:}"; done
touch /etc/rsyslog.conf
! blamed | grep . || wrong=1
for one in "${spoilt[@]}"; do echo 'no_such_setting }' >>"${one#*:}"; done
blamed | tee /tmp/blamed
for one in "${spoilt[@]}"; do
  foreseen=no failed=no
  ! grep -q "^$one " /tmp/blamed || foreseen=yes
  timeout 60 systemctl restart "${one%:*}" 2>/dev/null
  for _ in {1..20}; do systemctl is-active -q "${one%:*}" || { failed=yes; break; }; sleep .5; done
  echo "${one%:*}: foreseen $foreseen, failed to restart $failed"
  [ $foreseen$failed = yesyes ] || wrong=1
done
exit "${wrong:-0}"
