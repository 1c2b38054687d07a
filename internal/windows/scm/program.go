package scm

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

var (
	unquotedProgram = lazy.Regexp(`(?i)^(.*?\.(?:exe|sys))(?:\s|$)`)
	// With no quotes a path may hold spaces, but no switch and no second path.
	notOnePath = lazy.Regexp(` [-/]|:.*:`)
)

// ProgramOf returns the program in a service's command line, or "" where
// it cannot be told from the arguments.
func ProgramOf(command string) string {
	if rest, quoted := strings.CutPrefix(command, `"`); quoted {
		if program, _, closed := strings.Cut(rest, `"`); closed {
			return program
		}
		return ""
	}
	match := unquotedProgram().FindStringSubmatch(command)
	if match == nil || notOnePath().MatchString(match[1]) {
		return ""
	}
	return match[1]
}

// TriedFirst returns the files that CreateProcess takes for an unquoted program
// before it tries the whole path: it ends the name at each space in turn.
func (s Service) TriedFirst() (files []string) {
	for at, r := range s.Program {
		if r == ' ' && s.Unquoted {
			files = append(files, s.Program[:at], s.Program[:at]+".exe")
		}
	}
	return files
}

// Wrapped is what a wrapper, such as NSSM or WinSW, runs as a service.
type Wrapped struct {
	// Program is empty if the service is no wrapper.
	Program string
	// Arguments are searched, and never shown.
	Arguments string
	// Logs are where the program's output goes, its errors first.
	Logs []string
}

// WinSWSettings returns where the settings lie if the service's program is WinSW, under whatever name.
func (s Service) WinSWSettings() string {
	return s.Program[:max(strings.LastIndexByte(s.Program, '.'), 0)] + ".xml"
}

var baseVariable = lazy.Regexp(`(?i)%BASE%`)

// ReadWinSW reads the settings in a file. It returns zero for any other kind of file.
func ReadWinSW(file string, content []byte) Wrapped {
	var settings struct {
		Executable string `xml:"executable"`
		Arguments  string `xml:"arguments"`
		LogPath    string `xml:"logpath"`
		LogName    string `xml:"logname"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(textfile.Decode(content)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	at := strings.LastIndexByte(file, '\\')
	if decoder.Decode(&settings) != nil || settings.Executable == "" || at < 0 {
		return Wrapped{}
	}
	folder, name := file[:at], strings.TrimSuffix(file[at+1:], ".xml")
	expand := func(path string) string {
		return baseVariable().ReplaceAllLiteralString(strings.TrimSpace(path), folder)
	}
	logs := strings.TrimRight(cmp.Or(expand(settings.LogPath), folder), `\`) + `\`
	output := logs + cmp.Or(settings.LogName, name)
	return Wrapped{
		Program: expand(settings.Executable), Arguments: settings.Arguments,
		Logs: []string{output + ".err.log", output + ".out.log", logs + name + ".wrapper.log"},
	}
}
