package msi

import "strings"

// SparePrograms is the property without which a silent install has Restart Manager
// end every program and service that uses one of its files.
const SparePrograms = "MSIRESTARTMANAGERCONTROL=Disable"

// CommandLine returns a silent run of msiexec, for a person to paste. Its arguments are already quoted.
func CommandLine(args ...string) string {
	return "msiexec " + strings.Join(args, " ") + " " + SparePrograms + " /qn /norestart"
}

// RepairCommand returns what `msiexec /fomus` does, in the spelling that heeds properties.
func RepairCommand(code string) string {
	return CommandLine("/i", `"`+code+`"`, "REINSTALL=ALL REINSTALLMODE=omus")
}
