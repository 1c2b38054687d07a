package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/report/explain"
)

// An input is what explain was given.
type input struct {
	explain.Log
	// isRun says that a manager knows it for the record of a run.
	isRun bool
	// file is its name if it can be read again; piped is otherwise its content, if it is a run.
	file  string
	piped []byte
}

// packedLogs are the first bytes of logs in which no line would be known, and what makes text of each.
var packedLogs = map[string]string{
	"\x1f\x8b":         "gzip -dc FILE",
	"BZh":              "bzip2 -dc FILE",
	"\xfd7zXZ":         "xz -dc FILE",
	"\x28\xb5\x2f\xfd": "zstd -dc FILE",
	"LPKSHHRH":         "journalctl --file FILE",
	"ElfFile\x00":      "wevtutil qe FILE /lf:true /f:text",
}

// readInput reads standard input, a file, or text itself.
func readInput(text string) (input, error) {
	if log, ok := explain.Number(text); ok {
		return input{Log: log}, nil
	}
	if text == "" || text == "-" {
		return readStream(os.Stdin, "")
	}
	if !namesFile(text) {
		log, err := explain.Read(strings.NewReader(text))
		return input{Log: log}, err
	}
	file, err := os.Open(text)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return readStream(file, "")
	}
	return readStream(file, text)
}

func readStream(r io.Reader, file string) (in input, err error) {
	buffered := bufio.NewReaderSize(r, managers.HeadSize)
	head, _ := buffered.Peek(managers.HeadSize) // an error comes again with the first Read
	for magic, unpack := range packedLogs {
		if bytes.HasPrefix(head, []byte(magic)) {
			return in, fmt.Errorf("this log is not text; use `%s | hostmend explain`", unpack)
		}
	}
	in = input{isRun: managers.IsRun(head), file: file}
	if in.isRun && file == "" {
		// A run that is too large to keep is still read as a log.
		if in.piped, err = io.ReadAll(io.LimitReader(buffered, managers.MaxPiped+1)); err != nil {
			return in, err
		}
	}
	in.Log, err = explain.Read(io.MultiReader(bytes.NewReader(in.piped), buffered))
	in.isRun = in.isRun && len(in.piped) <= managers.MaxPiped
	return in, err
}

// namesFile tells a file, even one that is missing or out of reach, from a line of a log.
func namesFile(text string) bool {
	if _, err := os.Stat(text); err == nil {
		return true
	}
	return !strings.ContainsAny(text, " \t\n") && (strings.Contains(text, ".log") || filepath.Base(text) != text)
}
