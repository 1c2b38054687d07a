package finding

import "strings"

// A Property is one of an install's properties. Its value may be a password:
// it is shown on screen only, and not even there if it is Secret.
type Property struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Secret bool   `json:"-"`
}

// InstallPerMachine installs a product for the machine, from a proven copy of
// its package.
type InstallPerMachine struct {
	// Name and Code are the product's. The package must have that code.
	Name, Code string
	// Source is the declared package, a staged copy of it, or one that the
	// administrator named.
	Source     string
	Properties []Property
	// Replace is the SID of the user who runs the fix, whose own install is
	// removed first. Empty removes nothing.
	Replace string
}

// Preview implements [Step].
func (s InstallPerMachine) Preview() Preview {
	p := Preview{
		Kind: "install-per-machine", Path: s.Source,
		Text: "Copy and check " + s.Source + ", then install " + s.Name + " for the machine",
		Command: []string{"msiexec.exe", "/qn", "/norestart", "/l*v", "LOG", "/i", "COPY", "ALLUSERS=1",
			"MSIRESTARTMANAGERCONTROL=Disable"},
	}
	if s.Replace != "" {
		p.Text = "Copy and check " + s.Source + ", remove your own install of " + s.Name + " (msiexec /x " + s.Code + "), then install it for the machine"
	}
	var shown []string
	for _, property := range s.Properties {
		masked := property.Name + "=***"
		p.Command = append(p.Command, masked)
		if property.Secret {
			shown = append(shown, masked)
		} else {
			shown = append(shown, property.Name+"="+property.Value)
		}
	}
	if len(shown) > 0 {
		p.ScreenOnly = "with " + strings.Join(shown, " ")
	}
	return p
}
