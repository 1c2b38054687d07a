//go:build lab && linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Domain is the disposable Active Directory domain CORP, whose server is dc1.
// The recipe with-samba-domain lists its accounts and shares.
type Domain struct {
	// SID is the domain's, and Password that of every account.
	SID, Password string
	conf          string
}

// Samba moves a test beside a new domain, as [Wine] moves one into a session:
// outside it reports the result and returns nil.
func Samba(t *testing.T) *Domain {
	t.Helper()
	if conf := os.Getenv("LAB_SMB_CONF"); conf != "" {
		return &Domain{SID: os.Getenv("LAB_DOMAIN_SID"), Password: os.Getenv("LAB_PASSWORD"), conf: conf}
	}
	file := filepath.Join(t.TempDir(), "pkg.msi")
	must(t, os.WriteFile(file, []byte("a package"), 0o644))
	self, err := os.Executable()
	must(t, err)
	rerun(t, exec.Command(Recipe("with-samba-domain"), file, self, "-test.v", "-test.timeout=8m", "-test.run", again(t)))
	return nil
}

// Command prepares a program for which Samba's tools find the domain's settings,
// and ask for no password.
func (d *Domain) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "SMB_CONF_PATH="+d.conf, "PASSWD="+d.Password)
	return cmd
}
