package daemon

import (
	"bytes"
	"io"
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// shebangLimit is as much of a #! line as Linux reads.
const shebangLimit = 256

// A Shebang is the words of a #! line. It is empty for a file that has none.
type Shebang []string

// ParseShebang reads the start of a file.
func ParseShebang(content []byte) Shebang {
	line, _, _ := bytes.Cut(content[:min(len(content), shebangLimit)], []byte("\n"))
	if command, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		return strings.Fields(string(command))
	}
	return nil
}

// ReadShebang reads a host's file. One that cannot be read has none.
func ReadShebang(files *host.Files, name string) Shebang {
	file, err := files.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, shebangLimit))
	return ParseShebang(start)
}

// Command returns the interpreter and its options, without an env(1) before them.
func (s Shebang) Command() []string {
	for i, word := range s {
		if path.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return s[i:]
		}
	}
	return nil
}

// Interpreter returns the program that runs the file, which may lack a folder; "" if there is none.
func (s Shebang) Interpreter() string {
	if command := s.Command(); command != nil {
		return command[0]
	}
	return ""
}
