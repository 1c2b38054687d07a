# The mistakes that lab/mistakes makes, inside its disposable host.

# add FILE TEXT and edit FILE SED-SCRIPT change a file until the mistake is mended.
keep() { if [ -e "$1" ]; then cp "$1" /root/kept; undo="cat /root/kept >$1"; else undo="rm $1"; fi; }
add() { keep "$1"; printf '%b\n' "$2" >>"$1"; }
edit() { keep "$1"; sed -i "$2" "$1"; }

# told UNIT prints the finding's because, the risk of its first fix, and its summary.
told() {
  hostmend report --format json --probe systemd --expect "$1=running" | unit=$1.service perl -MJSON::PP -0777 -ne '
    $_->{subject} eq $ENV{unit} and $_->{because} and print "$_->{because} $_->{fixes}[0]{risk} $_->{summary}\n"
      for @{decode_json($_)->{findings}}'
}

# mistake UNIT BECAUSE WORD MAKE [MEND] wants that cause, with the word in its summary. Once it
# is mended, the first fix must be a start.
mistake() {
  [[ $1 =~ $only ]] || return 0
  local since because summary risk verdict=WRONG undo=
  since=$(date '+%F %T')
  eval "$4"
  systemctl start "$1" 2>/dev/null
  for _ in {1..120}; do systemctl is-failed -q "$1" && break; sleep .5; done
  read -r because _ summary < <(told "$1")
  [[ $because != "$2" || $summary != *"$3"* ]] || verdict=right
  [[ $because != unknown ]] || verdict=UNKNOWN
  [ -z "$verbose" ] || journalctl -u "$1" --since "$since" -o cat | grep -v '^\s*at ' | tail -25 | cut -c1-260
  sleep 2 # a log's times are whole seconds
  eval "${5:-$undo}"
  read -r _ risk _ < <(told "$1")
  [[ $verdict != right || $risk = disruptive ]] || verdict=STILL-BLAMED
  echo "$verdict $because: $summary"
  [ "$verdict" = right ] || failed=1
  systemctl stop "$1"
  systemctl reset-failed
}

# The disposable host grants no capabilities, low ports or user namespaces. Restarts would only take time.
chmod 1777 /dev/shm
mkdir /etc/systemd/system/service.d
printf '[Service]\nAmbientCapabilities=\nBindReadOnlyPaths=\nPrivateUsers=no\nRestart=no\n' >/etc/systemd/system/service.d/lab.conf
sed -i '/listen/Is/80/8000/' /etc/nginx/sites-available/default /etc/apache2/ports.conf
echo port=5353 >>/etc/dnsmasq.conf
systemctl daemon-reload
site=/etc/nginx/conf.d/site.conf shop=/etc/apache2/conf-enabled/shop.conf tune=/etc/mysql/conf.d/tune.cnf
pool=/etc/php/8.2/fpm/pool.d/www.conf cluster=/etc/postgresql/15/main data=/var/lib/postgresql/15/main failed=0

mistake nginx config-rejected $site 'add $site "server {\n listen 8080\n root /srv;\n}"'
mistake nginx config-rejected backend.internal 'add $site "upstream shop { server backend.internal:8080; }"'
mistake nginx config-rejected /etc/ssl/shop.crt \
  'add $site "server { listen 8443 ssl;\n ssl_certificate /etc/ssl/shop.crt;\n ssl_certificate_key /etc/ssl/shop.key; }"'
mistake nginx port-taken apache2 'systemctl start apache2' 'systemctl stop apache2'
mistake apache2 config-rejected shop.conf 'add $shop "RewriteEngine On"'
mistake apache2 config-rejected /var/log/shop 'add $shop "<VirtualHost *:80>\nErrorLog /var/log/shop/error.log\n</VirtualHost>"'
mistake haproxy config-rejected haproxy.cfg \
  'add /etc/haproxy/haproxy.cfg "frontend web\n bind :8080\n default_backend shpo\nbackend shop\n server a 127.0.0.1:81"'
mistake haproxy config-rejected 192.0.2.10 'add /etc/haproxy/haproxy.cfg "listen web\n bind 192.0.2.10:8080"'
mistake redis-server config-rejected redis.conf 'add /etc/redis/redis.conf "maxmemory-polcy allkeys-lru"'
mistake redis-server permission-denied /var/lib/redis 'chown -R root: /var/lib/redis' 'chown -R redis: /var/lib/redis'
mistake postgresql@15-main permission-denied $data 'chmod 755 $data' 'chmod 700 $data'
mistake postgresql@15-main config-rejected pg_hba.conf 'add $cluster/pg_hba.conf "host all all 10.0.0.0/8 md6"'
mistake postgresql@15-main config-rejected postgresql.conf "add $cluster/postgresql.conf \"shared_preload_libraries = 'timescaledb'\""
mistake mariadb config-rejected tune.cnf \
  'install -d -o mysql /var/log/mysql; add $tune "[mysqld]\nlog-error=/var/log/mysql/error.log\nquery_cache_sise=0"'
mistake mariadb permission-denied /var/lib/mysql 'chown -R root: /var/lib/mysql' 'chown -R mysql: /var/lib/mysql'
mistake mariadb config-rejected /srv/tmp 'add $tune "[mysqld]\ntmpdir=/srv/tmp"'
mistake php8.2-fpm user-missing shop 'edit $pool "s/^user = .*/user = shop/"'
mistake php8.2-fpm config-rejected /run/shop 'edit $pool "s|^listen = .*|listen = /run/shop/fpm.sock|"'
mistake php8.2-fpm config-rejected www.conf 'add $pool "pm.max_childs = 9"'
mistake php8.2-fpm config-rejected www.conf 'edit $pool "s/^pm.max_spare_servers.*/pm.max_spare_servers = 30/"'
mistake tomcat10 program-missing java-11 'add /etc/default/tomcat10 JAVA_HOME=/usr/lib/jvm/java-11-openjdk-amd64'
mistake tomcat10 config-rejected /etc/default/tomcat10 'edit /etc/default/tomcat10 "s/^JAVA_OPTS=\"/&-XX:+UseConcMarkSweepGC /"'
mistake tomcat10 config-rejected server.xml 'edit /etc/tomcat10/server.xml "s|</Host>||"'
mistake ssh config-rejected sshd_config 'add /etc/ssh/sshd_config "PermitRootLogn no"'
mistake ssh permission-denied ssh_host 'chmod 644 /etc/ssh/*_key' 'chmod 600 /etc/ssh/*_key'
mistake named config-rejected named.conf.local 'add /etc/bind/named.conf.local "zone \"a.test\" { type master file \"/etc/bind/db.empty\"; };"'
mistake dnsmasq config-rejected dnsmasq.d 'add /etc/dnsmasq.d/lan.conf "interface=eth7\nbind-interfaces"'
mistake memcached user-missing cache 'edit /etc/memcached.conf "s/^-u .*/-u cache/"'
mistake mosquitto permission-denied /etc/mosquitto/passwd \
  'install -m 600 /dev/null /etc/mosquitto/passwd; add /etc/mosquitto/conf.d/auth.conf "password_file /etc/mosquitto/passwd"' \
  'chown mosquitto /etc/mosquitto/passwd'
mistake prometheus-node-exporter config-rejected --collector.disks 'add /etc/default/prometheus-node-exporter ARGS=--collector.disks'

exit $failed
