package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/config"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/report/atomicfile"
)

// Ignore sets a finding aside from now on, and returns the config file that says so.
func (e *engine) Ignore(id, reason string) (file string, err error) {
	told, err := managers.Load(e.host, e.sources)
	if err != nil {
		return "", err
	}
	file = told.ConfigFile
	if file == "" {
		return "", errors.New("there is no config file that hostmend can both read and write: name one with --config")
	}
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(file), 0o755)
	}
	if err != nil {
		return "", err
	}
	if content, err = config.WithIgnore(content, declared.Ignore{ID: id, Reason: reason}); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return file, atomicfile.Write(file, content, 0o644)
}

// whyNoIgnore says that the config file is closed to this user; empty if it is not known to be.
func (e *engine) whyNoIgnore() string {
	if host.Privileged() {
		return ""
	}
	told, err := managers.Load(e.host, e.sources)
	if err != nil || told.ConfigFile == "" || host.MayCreate(told.ConfigFile) {
		return ""
	}
	return "Writing " + told.ConfigFile + " " + host.NeedsElevation
}
