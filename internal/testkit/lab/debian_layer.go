//go:build lab && linux

package lab

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// DebianPackages is a Host's Layers: the files of every package in
// DebianServices, unpacked but not installed, with just enough configuration
// for each script to reach its status action. Every daemon is a stand-in,
// /usr/bin/puppet included.
func DebianPackages(t testing.TB) []string {
	t.Helper()
	root := Debian(t)
	version := sha256.Sum256(fmt.Append(nil, debianTable, debianSettings, debianUsers, debianHelpers))
	return []string{Cached(t, fmt.Sprintf("packages-%x", version[:4]), func(dir string) {
		unpack(t, dir)
		placeStandIns(t, dir)
		passwd, err := os.ReadFile(filepath.Join(root, "etc/passwd"))
		must(t, err)
		group, err := os.ReadFile(filepath.Join(root, "etc/group"))
		must(t, err)
		for i, user := range debianUsers {
			passwd = fmt.Appendf(passwd, "%s:x:%d:%[2]d::/nonexistent:/usr/sbin/nologin\n", user, 700+i)
			group = fmt.Appendf(group, "%s:x:%d:\n", user, 700+i)
		}
		place(t, dir, "/etc/passwd", passwd, 0o644)
		place(t, dir, "/etc/group", group, 0o644)
		for name, text := range debianSettings {
			shipped, _ := os.ReadFile(filepath.Join(dir, name))
			place(t, dir, name, append(shipped, text+"\n"...), 0o644)
		}
		for _, name := range debianHelpers {
			place(t, dir, name, []byte("#!/bin/sh\n"), 0o755)
		}
	})}
}

// debianSettings are added to the end of each file. They stand for what a
// package's installation or its administrator would have written.
var debianSettings = map[string]string{
	"/etc/clamav/clamd.conf":          "PidFile /var/run/clamav/clamd.pid\nUser clamav",
	"/etc/darkstat/init.cfg":          "START_DARKSTAT=yes",
	"/etc/default/arpwatch":           "INTERFACES=eth0",
	"/etc/default/atftpd":             "USE_INETD=false",
	"/etc/default/distcc":             "STARTDISTCC=true",
	"/etc/default/fetchmail":          "START_DAEMON=yes",
	"/etc/default/isc-dhcp-server":    "INTERFACESv4=eth0",
	"/etc/default/rsync":              "RSYNC_ENABLE=true",
	"/etc/default/saslauthd":          "START=yes",
	"/etc/default/varnishncsa":        "VARNISHNCSA_ENABLED=1",
	"/etc/bird/envvars":               "BIRD_RUN_USER=bird\nBIRD_RUN_GROUP=bird",
	"/etc/dovecot/dovecot.conf":       "protocols = imap",
	"/etc/fetchmailrc":                "set daemon 300",
	"/etc/inetd.conf":                 "discard stream tcp nowait root internal",
	"/etc/keepalived/keepalived.conf": "global_defs {\n}",
	"/etc/ldap/slapd.conf":            "pidfile /var/run/slapd/slapd.pid",
	"/etc/nslcd.conf":                 "uid nslcd",
	"/etc/openvpn/office.conf":        "dev tun",
	"/etc/postfix/main.cf":            "compatibility_level = 3.6",
	"/etc/proftpd/proftpd.conf":       "ServerType standalone",
	"/etc/rsyncd.conf":                "use chroot = yes",
	"/etc/stunnel/office.conf":        "client = yes",
}

var debianUsers = strings.Fields("beanstalkd bird clamav fetchmail nslcd tinyproxy")

// debianHelpers are programs, besides the daemons, that scripts want to find or ask before status.
var debianHelpers = []string{
	"/usr/bin/doveconf", "/usr/bin/spawn-fcgi", "/usr/lib/exim4/exim4", "/usr/sbin/rndc", "/usr/share/samba/is-configured",
}

func unpack(t testing.TB, dir string) {
	t.Helper()
	var packages []string
	for _, s := range DebianServices() {
		packages = append(packages, s.Package)
	}
	debs := t.TempDir()
	download := exec.Command("apt-get", append([]string{"download", "-qq", "-o", "APT::Sandbox::User=root"}, slices.Compact(packages)...)...)
	download.Dir = debs
	Run(t, download)
	extract(t, debs, dir)
}

// extract puts the files of each package in the folder debs under dir.
func extract(t testing.TB, debs, dir string) {
	t.Helper()
	// The root has a merged /usr, which a real /lib in a layer above it would hide.
	for _, top := range []string{"bin", "sbin", "lib"} {
		must(t, os.MkdirAll(filepath.Join(dir, "usr", top), 0o755))
		must(t, os.Symlink("usr/"+top, filepath.Join(dir, top)))
	}
	files, err := filepath.Glob(filepath.Join(debs, "*.deb"))
	must(t, err)
	for _, deb := range files {
		const script = `dpkg-deb --fsys-tarfile "$1" | tar -xv --keep-directory-symlink --exclude=./usr/share/{doc,man,locale} -C "$2"`
		list := Run(t, exec.Command("bash", "-o", "pipefail", "-c", script, "unpack", deb, dir))
		list = strings.NewReplacer("./\n", "/.\n", "./", "/", "/\n", "\n").Replace(list)
		name, _, _ := strings.Cut(filepath.Base(deb), "_")
		place(t, dir, "/var/lib/dpkg/info/"+name+".list", []byte(list), 0o644)
		if conffiles, err := exec.Command("dpkg-deb", "--info", deb, "conffiles").Output(); err == nil {
			place(t, dir, "/var/lib/dpkg/info/"+name+".conffiles", conffiles, 0o644)
		}
	}
}

// placeStandIns keeps an interpreted daemon interpreted, since that changes how its process looks.
func placeStandIns(t testing.TB, dir string) {
	t.Helper()
	built := filepath.Join(t.TempDir(), "standin")
	Build(t, "linux", "./internal/testkit/lab/standin", built)
	binary, err := os.ReadFile(built)
	must(t, err)
	for _, s := range DebianServices() {
		if s.Daemon == "" {
			continue
		}
		standIn := binary
		if original, _ := os.ReadFile(filepath.Join(dir, s.Daemon)); bytes.HasPrefix(original, []byte("#!")) {
			standIn = []byte("#!/usr/bin/perl\nsleep 3600 if $ENV{STANDIN_STAYS};\n")
		}
		place(t, dir, s.Daemon, standIn, 0o755)
	}
}

func place(t testing.TB, dir, name string, content []byte, mode os.FileMode) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.RemoveAll(name)) // it may be a link out of the layer
	must(t, os.WriteFile(name, content, mode))
}
