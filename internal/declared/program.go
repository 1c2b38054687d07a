package declared

// A Finder is a manager's way of telling that a program is installed on Windows.
type Finder int

// The finders, each read from its manager's source.
const (
	// ByName goes by the display name, the product code or the package code: Puppet's windows provider.
	ByName Finder = iota
	// BySourceOrName goes by the product code of an MSI source, or else by the display name: Chef's windows_package.
	BySourceOrName
	// BySourceOrKey goes by that product code too, or else by [Program.Key]: Ansible's win_package.
	BySourceOrKey
	// ByDefinition goes by [Program.Names]: Salt's winrepo.
	ByDefinition
)

// A Program is what a package's manager looks for on Windows, beside its name and source.
type Program struct {
	// Key is the name of an Uninstall key, which for an MSI is its product code.
	Key string
	// Names are the display names that the package's definition gives; nil if that was not read.
	Names []string
	// Service, or else Path, is all that the manager looks for, if it is set.
	Service, Path string
}

// CommandLine returns install options that are declared as one string.
func CommandLine(text string) []Option {
	if text == "" {
		return nil
	}
	return []Option{{Name: text}}
}
