package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// installFault has the share too: a package that cannot be opened is usually on one.
var installFault = []string{"msi-", "share-"}

var (
	// codeFollows is what makes a number an exit code, and not a PID or a line.
	codeFollows = lazy.Regexp(`(?i)\b(?:code|status|return(?:ed|ing)|received|error|exit(?:ed)?(?: with)?|rc|result|` +
		`msiexec(?:\.exe)?)(?: was| of| is)?[ :="'(]{1,4}$`)
	firstNumber = lazy.Regexp(`^\W{1,4}(\d{1,10})\b`)
)

var installerSigns = []sign{
	{keywords: append(msi.Phrases(), "INT 24"), subject: resourceIn, read: func(_, keyword, _ string) *Message { return decoded(keyword) }},
	{
		keywords: wholeCodes(), behind: 24, ahead: 1, subject: resourceIn,
		read: func(before, keyword, after string) *Message {
			code, _ := strconv.Atoi(keyword)
			if !codeFollows().MatchString(before) || after != "" && inWord(after[0]) {
				return nil
			}
			return installerCode(code)
		},
	},
	// A cut code has the number and the text of some other error, so it counts only here.
	{
		keywords: []string{"Failed to install", "Failed to uninstall", "msiexec"}, ahead: overlap, subject: resourceIn,
		read: func(_, _, after string) *Message { return decoded(after) },
	},
	says(resourceIn, []string{"Return value 3."}, installFault,
		"An action of the package failed, which ends the install with 1603. The cause is in the lines just above the first of these."),
	says(resourceIn, []string{"Note: 1: 2203 2:"}, installFault,
		"Windows Installer could not open a package file. For the source, that ends in 1619: the account cannot read it, or it is not there.").among(".msi", ".MSI"),
	says(resourceIn, []string{"The source does not exist"}, installFault,
		"The agent's account could not see the package's source. A share that refuses the account looks the same as a missing file."),
}

// wholeCodes lists msiexec's codes, which all have four digits.
func wholeCodes() (codes []string) {
	for code := 1600; code <= int(msi.RebootPending); code++ {
		if _, ok := msi.Lookup(code); ok {
			codes = append(codes, strconv.Itoa(code))
		}
	}
	return codes
}

func installerCode(code int) *Message { return installerExit(msi.Lookup(code)) }

func decoded(text string) *Message { return installerExit(msi.Decode(text)) }

func installerExit(exit msi.Exit, known bool) *Message {
	if !known {
		return nil
	}
	m := &Message{Text: fmt.Sprintf("msiexec %d, %s", exit.Code, exit.Name), Meaning: exit.String() + ". " + exit.Remedy, Causes: installFault}
	if exit.Cut {
		m.Text += fmt.Sprintf(", cut to %d", exit.LowByte())
	}
	return m
}

var shareSigns = []sign{
	{
		keywords: []string{"System error"}, ahead: 16,
		read: func(_, _, after string) *Message { // as `net use` reports it
			if m := firstNumber().FindStringSubmatch(after); m != nil {
				return shareCode(m[1])
			}
			return nil
		},
	},
	{
		// Explorer gives error 53 as the first of these, and the second has no message of its own.
		keywords: []string{"0x80070035", "0xC05D0003", "0xc05d0003"},
		read:     func(_, keyword, _ string) *Message { return shareCode(keyword) },
	},
	shareTexts(true),
	shareTexts(false).among(`\\`),
}

// shareTexts makes the sign of the messages that speak of the network, or of
// those such as "Access is denied" that any file can give.
func shareTexts(network bool) sign {
	s := sign{subject: resourceIn, read: func(_, keyword, _ string) *Message {
		return shareError(unc.Errors[slices.IndexFunc(unc.Errors, func(e unc.Error) bool { return e.Text == keyword })])
	}}
	for _, e := range unc.Errors {
		speaks := func(word string) bool { return strings.Contains(e.Text, word) }
		if slices.ContainsFunc([]string{"etwork", "SMB", "shared", "workstation", "domain", "logon servers"}, speaks) == network {
			s.keywords = append(s.keywords, e.Text)
		}
	}
	return s
}

// shareCode reads a Win32 error, bare or inside an HRESULT.
func shareCode(number string) *Message {
	const win32Failure = 0x8007_0000
	code, _ := strconv.ParseUint(number, 0, 32) // too large a number is no known code
	if code>>16 == win32Failure>>16 {
		code -= win32Failure
	}
	return shareError(unc.Code(code).Explain())
}

func shareError(e unc.Error) *Message {
	if e.Stage == 0 {
		return nil
	}
	return &Message{
		Text: "Windows " + e.Code.String(), Causes: []string{"share-"},
		Meaning: fmt.Sprintf("From a share, this means that %s. To mend it, %s. `hostmend share PATH` tests one path.", e.Cause, e.Remedy),
	}
}
