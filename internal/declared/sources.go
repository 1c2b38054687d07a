package declared

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// Sources are the user's own. The files are local, even for an image. One left
// empty is looked for in its usual place on the host.
type Sources struct {
	Config, Catalog, LastRun string
	// Expect holds "NAME=running" and "NAME=stopped".
	Expect []string

	piped map[string][]byte
}

// Prepare finds the user's mistakes ahead of the first [Load]. It also keeps
// what any of the files that is a pipe says, since a fix loads them several times.
func (s *Sources) Prepare(h *host.Host) error {
	s.piped = map[string][]byte{}
	for _, name := range []string{s.Config, s.Catalog, s.LastRun} {
		if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() || info.IsDir() {
			continue
		}
		data, err := host.Await(context.Background(), h.Timeout, func() ([]byte, error) {
			pipe, err := os.Open(name)
			if err != nil {
				return nil, err
			}
			defer pipe.Close()
			return io.ReadAll(limited(pipe, maxYAML))
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, host.Cause(err))
		}
		s.piped[name] = data
	}
	_, _, err := (&loader{host: h, sources: *s, State: &State{}}).usersOwn()
	return err
}

// usersOwn checks the sources, and reads those that the user wrote.
func (l *loader) usersOwn() (*config, []Service, error) {
	expected, err := parseExpect(l.sources.Expect)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range []struct{ flag, name string }{{"--catalog", l.sources.Catalog}, {"--last-run", l.sources.LastRun}} {
		if _, err := os.Stat(file.name); file.name != "" && absent(err) {
			return nil, nil, fmt.Errorf("%s: %s: %w", file.flag, file.name, host.Cause(err))
		}
	}
	config, err := l.config()
	return config, expected, err
}

// A source is a file to read: one of the host's, or a local one that the user named.
type source struct {
	name  string
	named bool
	// piped is its content, if it is a pipe that has been read.
	piped []byte
}

func (s Sources) file(name string) source {
	return source{name: name, named: true, piped: s.piped[name]}
}

func (s source) absolute() string {
	if abs, err := filepath.Abs(s.name); err == nil && s.named {
		return abs
	}
	return s.name
}

func parseFile[T any](h *host.Host, file source, limit int64, parse func(io.Reader) (*T, error)) (*T, error) {
	if file.piped != nil {
		return parse(limited(bytes.NewReader(file.piped), limit))
	}
	open := h.Files.Open
	if file.named {
		open = func(name string) (host.File, error) { return os.Open(name) }
	}
	f, err := open(file.name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(limit)
	}
	return parse(limited(patient{f, h}, limit))
}

// A patient reader gives each read the host's time limit, as a mount may hang
// after the file was opened.
type patient struct {
	file host.File
	host *host.Host
}

func (p patient) Read(buffer []byte) (int, error) {
	data, err := host.Await(context.Background(), p.host.Timeout, func() ([]byte, error) {
		own := make([]byte, min(len(buffer), 256<<10)) // a read that is given up on must not write to the caller's
		n, err := p.file.Read(own)
		return own[:n], err
	})
	return copy(buffer, data), err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is %w: the limit is %d MiB", host.ErrTooLarge, limit>>20)
}

// limited is like [io.LimitReader], but past the limit is an error, not the end.
func limited(r io.Reader, limit int64) io.Reader { return &limitedReader{r: r, limit: limit} }

type limitedReader struct {
	r           io.Reader
	limit, read int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

func parseExpect(arguments []string) ([]Service, error) {
	var services []Service
	for _, argument := range arguments {
		i := strings.LastIndexByte(argument, '=')
		name, ensure := strings.TrimSpace(argument[:max(i, 0)]), Ensure(strings.ToLower(strings.TrimSpace(argument[i+1:])))
		if name == "" || ensure != Running && ensure != Stopped {
			return nil, fmt.Errorf("--expect %q: write NAME=running or NAME=stopped", argument)
		}
		s := Service{Origin: Origin{Title: name, File: "--expect"}, Name: name, Ensure: ensure}
		if slices.ContainsFunc(services, func(other Service) bool { return other.key() == s.key() && other.Ensure != ensure }) {
			return nil, fmt.Errorf("--expect: %s cannot be both running and stopped", name)
		}
		services = append(services, s)
	}
	return services, nil
}
