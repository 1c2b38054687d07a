package ansible

import (
	"cmp"
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
)

// wantedOnWindows lists the arguments that are kept of the modules for Windows.
const wantedOnWindows = " path product_id creates_path creates_service arguments version source username"

// otherFormats are the files of win_package that leave no Uninstall key of their own.
var otherFormats = map[string]string{
	".msp": "msp", ".appx": "msix", ".appxbundle": "msix", ".msix": "msix", ".msixbundle": "msix",
}

// winPackage reads a call of win_package, which gives its package no name.
func winPackage(a arguments) []declared.Package {
	p := declared.Package{
		Ensure: cmp.Or(a["state"].First(), "present"), Source: declared.WithoutCredentials(a["path"].First()),
		Program: declared.Program{
			Key: a["product_id"].First(), Service: a["creates_service"].First(), Path: a["creates_path"].First(),
		},
	}
	p.Provider = cmp.Or(otherFormats[strings.ToLower(path.Ext(p.Source))], "windows")
	if p.Name = cmp.Or(p.Program.Key, p.Source); p.Name == "" {
		return nil
	}
	if words := a["arguments"]; len(words) == 1 {
		p.Options = declared.CommandLine(words[0])
	} else {
		for _, word := range words {
			name, value, hasValue := strings.Cut(word, "=")
			p.Options = append(p.Options, declared.Option{Name: name, Value: value, HasValue: hasValue})
		}
	}
	return []declared.Package{p}
}

var chocolateyStates = map[string]string{
	"present": "present", "downgrade": "present", "reinstalled": "present",
	"latest": "latest", "upgrade": "latest", "absent": "absent",
}

// winChocolatey reads a call of win_chocolatey.
func winChocolatey(a arguments) (packages []declared.Package) {
	ensure, version := chocolateyStates[cmp.Or(a["state"].First(), "present")], a["version"].First()
	if ensure == "" || ensure == "absent" && version != "" { // any other version may stay
		return nil
	}
	for name := range strings.SplitSeq(strings.Join(a["name"], ","), ",") {
		if name = strings.TrimSpace(name); name != "all" && packageSpec().MatchString(name) {
			packages = append(packages, declared.Package{
				Name: name, Provider: "chocolatey", Ensure: cmp.Or(version, ensure),
				Source: declared.WithoutCredentials(a["source"].First()),
			})
		}
	}
	return packages
}
