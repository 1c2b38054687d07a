package puppet

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// credentials returns the files that an agent checks before a run. If one has
// expired it gives up, and writes no report.
func (l *loader) credentials(in install) (all []declared.Credential) {
	in.settings = maps.Clone(in.settings)
	in.settings["certname"] = strings.ToLower(cmp.Or(l.Agent.Certname, l.host.Name))
	if _, err := l.host.Files.Stat(in.path("ssldir")); source.Absent(err) {
		in.settings["ssldir"] = l.host.System("/var/lib/puppet/ssl") // the distributions' default
	}
	add := func(what, setting string) {
		name := in.path(setting)
		data, _ := l.host.Files.ReadFile(name, maxSettings) // `puppet apply` needs none
		if expires := lastExpiry(data); !expires.IsZero() {
			all = append(all, declared.Credential{What: what, File: name, Written: l.modified(name), Expires: expires})
		}
	}
	add("the agent's certificate", "hostcert")
	add("the CA's certificate", "localcacert")
	if in.get("certificate_revocation") != "false" {
		add("the CA's revocation list", "hostcrl")
	}
	return all
}

// lastExpiry returns when the last of a bundle's certificates or revocation lists
// runs out, since a renewed one is often added beside the old. It is zero if there is none.
func lastExpiry(bundle []byte) (last time.Time) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && certificate.NotAfter.After(last) {
			last = certificate.NotAfter
		}
		if list, err := x509.ParseRevocationList(block.Bytes); err == nil && list.NextUpdate.After(last) {
			last = list.NextUpdate
		}
	}
	return last
}
