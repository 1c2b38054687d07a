package working

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// renewal is how long before its end a certificate gets a note.
const renewal = 14 * 24 * time.Hour

// certificates reports the one that ends first, of those that a server's settings name.
func (l *look) certificates() {
	if len(l.survey.Listening(l.svc)) == 0 || l.family[0].Contained() {
		return
	}
	var first setup.Setting
	now := l.host.Clock.Now()
	end := now.Add(renewal)
	for _, named := range l.survey.Settings(l.svc).Certificates() {
		// A distribution makes such a one so that a server can start. Clients that take it do not check it.
		placeholder := plain.Mentions(path.Base(named.Value), "snakeoil", "localhost.crt")
		if at, known := l.endOf(named.Value); known && !placeholder && at.Before(end) {
			first, end = named, at
		}
	}
	if first.Value == "" {
		return
	}
	found := l.begin(certificateExpires, finding.Note)
	when := "expires in " + plain.Roughly(end.Sub(now))
	if end.Before(now) {
		found.Severity, when = finding.Error, "expired "+plain.Roughly(now.Sub(end))+" ago"
	}
	found.Summary = fmt.Sprintf("The certificate %s of %s %s, on %s.",
		first.Value, l.svc.Title, when, end.UTC().Format(time.DateOnly))
	if found.File, found.Line = first.File, first.Line; first.File != "" {
		found.Evidence = []string{fmt.Sprintf("%s names it at line %d.", first.File, first.Line)}
	}
	advise(&found, "Renew the certificate, and then reload "+l.svc.Title,
		"If this host's clock is wrong, set that instead.")
	l.report(found)
}

// endOf returns when a file's first certificate ends. The others are its issuers'.
func (l *look) endOf(file string) (time.Time, bool) {
	rest, _ := l.host.Files.ReadFile(file, 1<<20)
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return time.Time{}, false
		}
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate.NotAfter, true
		}
	}
}
