package msi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Code is what msiexec exits with, and what the Installer API returns.
type Code uint32

// The codes that change what hostmend does.
const (
	Fatal          Code = 1603
	UnknownProduct Code = 1605
	SourceAbsent   Code = 1612
	Busy           Code = 1618
	CannotOpen     Code = 1619
	Invalid        Code = 1620
	OtherVersion   Code = 1638
	RebootStarted  Code = 1641
	RebootPending  Code = 3010
)

// Succeeded reports whether msiexec claims success with c.
func (c Code) Succeeded() bool { return c == 0 || c == RebootStarted || c == RebootPending }

// String gives "1619 (the package could not be opened)".
func (c Code) String() string {
	if exit, ok := Lookup(int(c)); ok && !exit.Cut {
		return fmt.Sprintf("%d (%s)", c, exit.Meaning)
	}
	return strconv.Itoa(int(c))
}

// An Exit explains one of msiexec's exit codes.
type Exit struct {
	Code Code
	// Name is the constant in winerror.h.
	Name string
	// Meaning is a clause in lower case; Remedy is whole sentences.
	Meaning, Remedy string
	// Cut says that only the code's low byte was reported, as older Puppet
	// agents do, so that the log shows the text of an unrelated error.
	Cut bool

	// text and cutText are telling parts of Windows' English messages for the
	// code and for its low byte. Some bytes have no message.
	text, cutText string
}

// exits follows Microsoft's "MsiExec.exe and InstMsi.exe error messages" and
// "System Error Codes".
var exits = []Exit{
	{Code: 1601, Name: "ERROR_INSTALL_SERVICE_FAILURE", Meaning: "the Windows Installer service could not be reached",
		Remedy: "See that the msiserver service is not disabled.",
		text:   "Windows Installer Service could not be accessed", cutText: "Network access is denied"},
	{Code: 1602, Name: "ERROR_INSTALL_USEREXIT", Meaning: "the install was cancelled",
		Remedy: "The package may be asking a question that a silent install cannot answer: give the answer in install_options.",
		text:   "User cancelled installation", cutText: "network resource type is not correct"},
	{Code: Fatal, Name: "ERROR_INSTALL_FAILURE", Meaning: "the package's own install failed",
		Remedy: "Install it once with a verbose log (/l*v FILE), and read the lines above the first \"Return value 3\".",
		text:   "Fatal error during installation", cutText: "network name cannot be found"},
	{Code: 1604, Name: "ERROR_INSTALL_SUSPEND", Meaning: "the install was suspended, and is incomplete",
		Remedy: "It mostly waits for a reboot. Reboot when it suits you, and let the agent try again.",
		text:   "Installation suspended, incomplete", cutText: "name limit for the local computer network adapter card"},
	{Code: UnknownProduct, Name: "ERROR_UNKNOWN_PRODUCT", Meaning: "the product is not installed for this account",
		Remedy: "It may be installed for another user only, and then only that user can remove it.",
		text:   "only valid for products that are currently installed", cutText: "network BIOS session limit"},
	{Code: 1610, Name: "ERROR_BAD_CONFIGURATION", Meaning: "the product's registration is damaged",
		Remedy: "Repair it from its original package: msiexec /fv PACKAGE.",
		text:   "configuration data for this product is corrupt"},
	{Code: SourceAbsent, Name: "ERROR_INSTALL_SOURCE_ABSENT", Meaning: "the package of the installed version is gone",
		Remedy: "Cache it again from the exact original package: msiexec /fv PACKAGE.",
		text:   "installation source for this product is not available"},
	{Code: 1613, Name: "ERROR_INSTALL_PACKAGE_VERSION", Meaning: "the package needs a newer Windows Installer",
		Remedy: "Use a build of the package for this version of Windows.",
		text:   "cannot be installed by the Windows Installer service"},
	{Code: Busy, Name: "ERROR_INSTALL_ALREADY_RUNNING", Meaning: "another install was in progress",
		Remedy: "Wait and try again. Do not end msiexec: that leaves half an install.",
		text:   "Another installation is already in progress", cutText: "directory or file cannot be created"},
	{Code: CannotOpen, Name: "ERROR_INSTALL_PACKAGE_OPEN_FAILED", Meaning: "the package could not be opened",
		Remedy: "The agent's account cannot read the source, or it is not there. For a share, `hostmend share PATH` says which.",
		text:   "Verify that the package exists", cutText: "INT 24"},
	{Code: Invalid, Name: "ERROR_INSTALL_PACKAGE_INVALID", Meaning: "the source is not a valid package",
		Remedy: "Fetch it again: it may be cut short, or be an error page saved under the package's name.",
		text:   "could not be opened. Contact the application vendor", cutText: "Storage to process this request"},
	{Code: 1622, Name: "ERROR_INSTALL_LOG_FAILURE", Meaning: "the log file could not be opened",
		Remedy: "Make the folder of the log that install_options names, or name another.",
		text:   "Error opening installation log file", cutText: "network password is not correct"},
	{Code: 1623, Name: "ERROR_INSTALL_LANGUAGE_UNSUPPORTED", Meaning: "the system does not support the package's language",
		Remedy: "Use the package for this system's language. Reported as 87, it may instead be msiexec's own code for a wrong parameter: look at install_options.",
		text:   "language of this installation package is not supported", cutText: "The parameter is incorrect"},
	{Code: 1624, Name: "ERROR_INSTALL_TRANSFORM_FAILURE", Meaning: "a transform could not be applied",
		Remedy: "See that the agent's account can read each path in TRANSFORMS.",
		text:   "Error applying transforms", cutText: "write fault occurred on the network"},
	{Code: 1625, Name: "ERROR_INSTALL_PACKAGE_REJECTED", Meaning: "a policy forbids the install",
		Remedy: "Look at DisableMSI and DisableUserInstalls in the Windows Installer policies, and at AppLocker.",
		text:   "installation is forbidden by system policy", cutText: "cannot start another process at this time"},
	{Code: 1631, Name: "ERROR_CREATE_FAILED", Meaning: "the Windows Installer service failed to start",
		Remedy: "Start the msiserver service by hand, and read what the System log says of it.",
		text:   "Windows Installer service failed to start"},
	{Code: 1632, Name: "ERROR_INSTALL_TEMP_UNWRITABLE", Meaning: "the Temp folder is full or closed",
		Remedy: "Free space on the system drive, and see that the agent's account can write to its Temp folder.",
		text:   "Temp folder is on a drive that is full"},
	{Code: 1633, Name: "ERROR_INSTALL_PLATFORM_UNSUPPORTED", Meaning: "the package is for another processor type",
		Remedy: "Use the build of the package for this machine's architecture.",
		text:   "not supported by this processor type"},
	{Code: OtherVersion, Name: "ERROR_PRODUCT_VERSION", Meaning: "another version of the product is installed",
		Remedy: "Remove that version first, or declare it.",
		text:   "Another version of this product is already installed", cutText: "semaphore is set and cannot be closed"},
	{Code: 1639, Name: "ERROR_INVALID_COMMAND_LINE", Meaning: "msiexec did not understand its command line",
		Remedy: "Look at the quoting of install_options: msiexec wants NAME=\"a value\".",
		text:   "Invalid command line argument", cutText: "semaphore cannot be set again"},
	{Code: RebootStarted, Name: "ERROR_SUCCESS_REBOOT_INITIATED", Meaning: "the install succeeded and started a reboot",
		Remedy: "Nothing failed. REBOOT=ReallySuppress in install_options keeps it from rebooting.",
		text:   "The system will be restarted so the changes can take effect", cutText: "previous ownership of this semaphore"},
	{Code: 1644, Name: "ERROR_INSTALL_TRANSFORM_REJECTED", Meaning: "a software restriction policy forbids a transform",
		Remedy: "Have the policy allow each file in TRANSFORMS, or move them to a folder that it allows.",
		text:   "customizations are not permitted by", cutText: "disk is in use or locked by another process"},
	{Code: 1654, Name: "ERROR_INSTALL_REJECTED", Meaning: "this edition of Windows does not allow the package",
		Remedy: "Windows in S mode, and some editions for ARM, install only what Microsoft has signed. Use the vendor's build for this edition.",
		text:   "app that you are trying to run is not supported on this version of Windows", cutText: "verify-on-write switch parameter"},
	{Code: RebootPending, Name: "ERROR_SUCCESS_REBOOT_REQUIRED", Meaning: "the install succeeded, and a reboot is pending",
		Remedy: "Nothing failed. Reboot when it suits you.",
		text:   "Changes will not be effective until the system is rebooted", cutText: "The operating system cannot run %1"},
}

// Lookup explains an exit code of msiexec, whole (1619) or cut to a byte (83).
func Lookup(code int) (Exit, bool) {
	i := slices.IndexFunc(exits, func(e Exit) bool { return code == int(e.Code) || code == e.LowByte() })
	if i < 0 {
		return Exit{}, false
	}
	exit := exits[i]
	exit.Cut = code != int(exit.Code)
	return exit, true
}

// Phrases returns the names and messages that tell of an exit code wherever they appear.
func Phrases() []string {
	var phrases []string
	for _, e := range exits {
		phrases = append(phrases, e.Name, e.text)
	}
	return phrases
}

// LowByte is what is left of the code once it is cut.
func (e Exit) LowByte() int { return int(e.Code & 0xFF) }

// String gives the code and its meaning, and how it was cut if it was.
func (e Exit) String() string {
	text := fmt.Sprintf("msiexec exited %d: %s", e.Code, e.Meaning)
	if e.Cut {
		text += fmt.Sprintf(" (reported as %d, its low byte", e.LowByte())
		if e.cutText != "" {
			text += fmt.Sprintf(", whose unrelated Windows message says %q", e.cutText)
		}
		text += ")"
	}
	return text
}

// numbered finds a code given as a number. Puppet says "could not format code"
// of one that has no message.
var numbered = lazy.Regexp(`(?i)\b(?:code|status|returned|received|error|exit(?:ed)?(?: with)?|rc)\W{1,4}(\d{2,4})\b`)

// Messages are what one system says for each exit code and for its low byte, in its
// own languages. Puppet logs that text, and no number. The zero value knows English alone.
type Messages struct{ translations []translation }

type translation struct {
	text string // as [plain] gives it
	exit Exit
}

// NewMessages asks a system's message table, which gives an error's texts by its number.
func NewMessages(table func(code uint32) []string) (m Messages) {
	for _, whole := range exits {
		for _, code := range []int{int(whole.Code), whole.LowByte()} {
			exit, _ := Lookup(code)
			for _, text := range table(uint32(code)) {
				m.translations = append(m.translations, translation{plain(text), exit})
			}
		}
	}
	// One message may hold another.
	slices.SortStableFunc(m.translations, func(a, b translation) int { return len(b.text) - len(a.text) })
	return m
}

// SystemMessages returns this system's.
var SystemMessages = sync.OnceValue(func() Messages { return NewMessages(systemMessages) })

// Decode is [Messages.Decode] with this system's messages.
func Decode(message string) (Exit, bool) { return SystemMessages().Decode(message) }

func plain(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// Decode finds the exit code in a message about a failed install, such as
// Puppet's "Failed to install:  Fail on INT 24.". Nothing of the message, which
// may hold secrets, is in the result. The texts of cut codes have meanings of
// their own, so give it only messages that are about an install.
func (m Messages) Decode(message string) (Exit, bool) {
	message = plain(message)
	has := func(text string) bool { return text != "" && strings.Contains(message, strings.ToLower(text)) }
	for _, exit := range exits {
		if has(exit.text) || has(exit.Name) {
			return exit, true
		}
	}
	for _, t := range m.translations {
		if has(t.text) {
			return t.exit, true
		}
	}
	for _, exit := range exits {
		if has(exit.cutText) {
			exit.Cut = true
			return exit, true
		}
	}
	for _, match := range numbered().FindAllStringSubmatch(message, -1) {
		code, _ := strconv.Atoi(match[1]) // four digits at most
		if exit, ok := Lookup(code); ok {
			return exit, true
		}
	}
	return Exit{}, false
}

// installErrors has the commonest of Microsoft's "Windows Installer Error Messages", which lie behind a 1603.
var installErrors = map[int]string{
	1303: "a folder is closed to the installer", 1306: "a file is in use", 1307: "the disk is full",
	1316: "the package could not be read under its first file name", 1335: "a cabinet is damaged",
	1402: "a registry key could not be opened", 1406: "a registry value could not be written",
	1714: "the older version could not be removed", 1720: "a script of the package failed",
	1721: "a program of the package could not be run", 1722: "a program of the package failed",
	1723: "a DLL of the package could not be run", 1920: "its service did not start",
	1921: "its service did not stop", 1923: "its service could not be installed",
	1925: "the account may not install for every user",
}

// ErrorText gives "error 1920 (its service did not start)".
func ErrorText(number int) string {
	if meaning := installErrors[number]; meaning != "" {
		return fmt.Sprintf("error %d (%s)", number, meaning)
	}
	return fmt.Sprint("error ", number)
}
