//go:build lab && linux

package lab

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"
)

// An MSI is a package that installs one small file.
type MSI struct {
	Name string
	// Version is 1.0.0 if empty.
	Version string
	// Family is what the versions of one product share; Name if empty.
	Family string
	// X86 makes a 32-bit package.
	X86 bool
	// Beside makes a package that expects files.cab beside it, and not inside.
	Beside bool
	// Properties join the Property table. With no ALLUSERS it installs per user.
	Properties map[string]string
	// Condition must hold for an install to start, as in "NOT ALLUSERS".
	Condition string
	// Below is the standard folder that it installs below; Program Files if empty.
	Below string
	// Record names a property whose value is written to the registry, as a value
	// of that name in HKLM\Software\hostmend-lab.
	Record string
}

// ProductCode depends on the name, the version and the platform.
func (m MSI) ProductCode() string { return guid("product", m.Name, m.Version, m.X86) }

// PackedCode is the product code as the installer's registry keys spell it.
func (m MSI) PackedCode() string {
	var packed []byte
	digits := []byte(strings.NewReplacer("{", "", "}", "", "-", "").Replace(m.ProductCode()))
	for _, n := range []int{8, 4, 4, 2, 2, 2, 2, 2, 2, 2, 2} {
		slices.Reverse(digits[:n])
		packed, digits = append(packed, digits[:n]...), digits[n:]
	}
	return string(packed)
}

func guid(parts ...any) string {
	h := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("{%X-%X-%X-%X-%X}", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
}

// wxs is the package's source. The Summary Information stream is not Unicode,
// so the name stays out of it.
var wxs = template.Must(template.New("").Funcs(template.FuncMap{"x": html.EscapeString, "guid": guid, "or": cmp.Or[string]}).Parse(`<?xml version="1.0" encoding="utf-8"?>
<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
 <Product Id="{{.ProductCode}}" UpgradeCode="{{guid "family" (or .Family .Name)}}" Name="placeholder"
   Version="{{or .Version "1.0.0"}}" Manufacturer="hostmend lab" Language="1033">
  <Package InstallerVersion="200" Compressed="yes" Description="test package"/>
  <Media Id="1" Cabinet="files.cab" EmbedCab="{{if .Beside}}no{{else}}yes{{end}}"/>
  {{range $name, $value := .Properties}}<Property Id="{{x $name}}" Value="{{x $value}}"/>{{end}}
  <Directory Id="TARGETDIR" Name="SourceDir">
   <Directory Id="{{with .Below}}{{.}}{{else}}ProgramFiles{{if not .X86}}64{{end}}Folder{{end}}">
    <Directory Id="INSTALLDIR" Name="lab-{{slice .ProductCode 1 9}}">
     <Component Id="Main" Guid="{{guid "component" .ProductCode}}" Win64="{{if .X86}}no{{else}}yes{{end}}">
      <File Id="payload" Name="payload.txt" Source="payload.txt" KeyPath="yes"/>
      {{with .Record}}<RegistryValue Root="HKLM" Key="Software\hostmend-lab" Name="{{.}}" Type="string" Value="[{{.}}]"/>{{end}}
     </Component>
    </Directory>
   </Directory>
  </Directory>
  <Feature Id="All" Level="1"><ComponentRef Id="Main"/></Feature>
 </Product>
</Wix>`))

// Build returns the package's bytes, made by wixl.
func (m MSI) Build(t testing.TB) []byte {
	t.Helper()
	dir := t.TempDir()
	run := func(program string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8")
		Run(t, cmd)
	}
	write := func(name, content string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)) }

	var source strings.Builder
	must(t, wxs.Execute(&source, m))
	write("package.wxs", source.String())
	write("payload.txt", m.Name)
	arch := "x64"
	if m.X86 {
		arch = "x86"
	}
	run("wixl", "--arch", arch, "--output", "package.msi", "package.wxs")

	// wixl knows one code page, and no launch conditions outside upgrades.
	write("_ForceCodepage.idt", "\r\n\r\n65001\t_ForceCodepage\r\n")
	run("msibuild", "package.msi", "-i", "_ForceCodepage.idt")
	queries := []string{"UPDATE `Property` SET `Value` = '" + m.Name + "' WHERE `Property` = 'ProductName'"}
	if m.Condition != "" {
		queries = append(queries,
			"INSERT INTO `LaunchCondition` (`Condition`, `Description`) VALUES ('"+m.Condition+"', 'refused')",
			"INSERT INTO `InstallExecuteSequence` (`Action`, `Sequence`) VALUES ('LaunchConditions', 100)")
	}
	for _, query := range queries {
		run("msibuild", "package.msi", "-q", query)
	}
	data, err := os.ReadFile(filepath.Join(dir, "package.msi"))
	must(t, err)
	return data
}
