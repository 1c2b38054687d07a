# Sets up and starts the daemons of lab/soak, inside its disposable host.

# That host grants few capabilities, and no user namespaces.
chmod 1777 /dev/shm
mkdir /etc/systemd/system/service.d
printf '[Service]\nAmbientCapabilities=\nBindReadOnlyPaths=\nPrivateUsers=no\nTimeoutStartSec=infinity\n' >/etc/systemd/system/service.d/lab.conf
printf '127.0.0.1 localhost\n127.0.1.1 node1.example.test node1\n' >/etc/hosts
sed -i 's/\b80\b/8001/' /etc/apache2/ports.conf /etc/apache2/sites-available/000-default.conf
sed -i 's/^server.port.*/server.port = 8002/; /use-ipv6/d' /etc/lighttpd/lighttpd.conf
sed -i 's/^options {/&\n\trecursion no;/; s/dnssec-validation auto/dnssec-validation no/' /etc/bind/named.conf.options
printf 'port=5353\nno-resolv\n' >>/etc/dnsmasq.conf
printf '[files]\npath = /srv\n' >/etc/rsyncd.conf
printf 'listen web\n bind 127.0.0.1:8003\n server apache 127.0.0.1:8001 check\n' >>/etc/haproxy/haproxy.cfg
printf '[program:worker]\ncommand=/bin/sleep infinity\n' >/etc/supervisor/conf.d/worker.conf
openssl req -x509 -newkey rsa:2048 -nodes -keyout /etc/ssl/site.key -out /etc/ssl/site.crt -subj /CN=node1 -days 90 2>/dev/null
cat >/etc/nginx/conf.d/site.conf <<'SITE'
server {
  listen 127.0.0.1:443 ssl;
  listen 127.0.0.1:8000;
  ssl_certificate /etc/ssl/site.crt;
  ssl_certificate_key /etc/ssl/site.key;
  location / { proxy_pass http://127.0.0.1:8003; }
  location /php { include fastcgi_params; fastcgi_pass unix:/run/php/php8.2-fpm.sock; }
}
SITE
cat >/etc/hostmend.yaml <<'CONFIG'
services:
  - {name: nginx, ensure: running, ports: [80, 443], url: "http://127.0.0.1:8000/"}
  - {name: postgresql, ensure: running, ports: [5432]}
CONFIG

daemons=(nginx apache2 haproxy redis-server postgresql@15-main mariadb php8.2-fpm ssh named dnsmasq memcached mosquitto
  prometheus-node-exporter cron atd rsyslog supervisor lighttpd postfix@- dovecot vsftpd beanstalkd rsync dbus)
printf '#!/bin/sh\nexit 0\n' | install /dev/stdin /usr/sbin/policy-rc.d # or log rotation reloads nothing
systemctl daemon-reload
for daemon in "${daemons[@]}" postgresql postfix; do systemctl start "$daemon"; done
sleep 5
echo "$(systemctl is-active "${daemons[@]}" | grep -cx active) of ${#daemons[@]} daemons run"
systemctl is-active -q "${daemons[@]}" && [ -z "$(systemctl list-units --failed --type=service --no-legend)" ] || { systemctl --failed; exit 1; }
