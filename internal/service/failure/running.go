package failure

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// This file reads the log of a daemon that goes on running. Most of what such a one complains
// of has passed, so a complaint counts only if the host shows that it still holds.

// A Daemon is one that runs.
type Daemon struct {
	Host *host.Host
	// Listeners are all of the host's, and Own those of the daemon.
	Listeners, Own []host.Listener
	// Files returns its settings. It is called only once the log has a complaint.
	Files func() *setup.Files
	// Folder is its working folder.
	Folder string
}

// A Log is some lines that a daemon has written, the oldest first.
type Log struct {
	Lines []string
	// Current says that they are surely of this run, and of the settings that are in its files now.
	Current bool
}

// These words pick out the few lines of a log that are worth a pattern.
var (
	connectErrors = []string{"refused", "no such file", "enoent"}
	complaints    = append([]string{"in use", "addrinuse", "no space", "enospc", "disk full", "read-only"},
		connectErrors...)
)

// Complains reports whether a line may tell of something that a [Daemon] looks for.
func Complains(line string) bool { return plain.Mentions(line, complaints...) }

var (
	portInName = lazy.Regexp(`-(\d{2,5})["\]]`)
	anotherTry = words(`\b(trying|attempting) (port|another|(the )?next)\b`, `\bfalling back\b`, `\busing .* instead\b`)
)

// PortLacked returns a port that the daemon failed to bind, and still lacks. The Cause is Over if it is free now.
func (d Daemon) PortLacked(log Log) (Cause, bool) {
	q := inquiry{host: d.Host, listeners: func() ([]host.Listener, error) { return d.Listeners, nil }}
	for at, line := range slices.Backward(log.Lines) {
		withNext := log.Lines[at:min(at+2, len(log.Lines))]
		if !Complains(line) || !reason.PortTaken.In(line) || slices.ContainsFunc(withNext, anotherTry().MatchString) {
			continue
		}
		if plain.Mentions(line, "container", "userland proxy", "external connectivity", "forward") {
			continue // it asked on behalf of another
		}
		for _, port := range d.portsAbout(log.Lines, at) {
			on := func(l host.Listener) bool { return l.Address.Port() == port }
			stillWanted := log.Current || len(d.Own) == 0 || d.Files().Tells(strconv.Itoa(int(port)))
			if slices.ContainsFunc(d.Own, on) || !stillWanted {
				continue
			}
			cause := q.portHeld([]uint16{port}, "")
			cause.Advice.Title = fmt.Sprintf("Free port %d and restart the service, or give it another", port)
			cause.Advice.Detail = "hostmend does not choose between the two."
			cause.Log, cause.Said = []string{line}, line
			return cause, cause.Over || len(cause.Holders) > 0 // a hidden holder may be the daemon itself
		}
	}
	return Cause{}, false
}

// portsAbout returns those that a failed bind may be of. A JVM names the port far above the cause, and some name none.
func (d Daemon) portsAbout(log []string, at int) []uint16 {
	const stack = 4 // lines, without the frames
	if ports := portsIn(portNumber, log[at]); ports != nil {
		return ports
	}
	for _, line := range slices.Backward(last(Lines([]byte(strings.Join(log[:at+1], "\n"))), stack)) {
		ports := append(portsIn(portNumber, line), portsIn(portInName, line)...)
		if ports != nil && trouble().MatchString(line) && !aboutPeer().MatchString(line) {
			return ports
		}
	}
	if len(d.Own) > 0 {
		return nil
	}
	return ownPorts(d.Files())
}

// An Address is a port of this host, or else the path of a socket.
type Address struct {
	Port uint16
	Path string
}

// Word is how a setting spells it.
func (a Address) Word() string { return cmp.Or(a.Path, strconv.Itoa(int(a.Port))) }

func (a Address) String() string {
	if a.Path != "" {
		return "the socket " + a.Path
	}
	return "port " + a.Word() + " of this host"
}

var (
	connecting = words(`connect|dial |ECONNREFUSED`)
	socketPath = words(`(?:unix:? ?|socket ["']?)/*(/[\w./@+-]*\w)`, `(/[\w./@+-]+\.sock(?:et)?)\b`)
	localPort  = words(`(?:127\.0\.\d+\.\d+|localhost|::1\]?)(?::|["']?\)?,? (?:port )?)(\d{2,5})\b`)
)

// Unreached returns the addresses on this host that a daemon keeps failing to connect to, each with its last line.
func Unreached(log Log) map[Address]string {
	const often = 3
	failures, unreached := map[Address]int{}, map[Address]string{}
	for _, line := range log.Lines {
		if !plain.Mentions(line, connectErrors...) || !connecting().MatchString(line) {
			continue
		}
		// What a client has asked for, and where from, follows the failure in a web server's line.
		said, _, _ := strings.Cut(line, ", client: ")
		if _, upstream, found := strings.Cut(line, ", upstream: "); found {
			said += " " + upstream
		}
		var a Address
		if sockets := captured(socketPath, said); sockets != nil {
			a.Path = path.Clean(sockets[0])
		} else if ports := portsIn(localPort, said); ports != nil {
			a.Port = ports[0]
		} else {
			continue
		}
		if failures[a]++; failures[a] >= often {
			unreached[a] = line
		}
	}
	return unreached
}

// ListensAt reports whether a service's files tell it to listen at an address.
func ListensAt(files *setup.Files, a Address) bool {
	if a.Path != "" {
		return files.Tells(a.Path) || files.Tells("/var"+a.Path)
	}
	return slices.Contains(ownPorts(files), a.Port)
}

// CannotWrite returns the place where the daemon has failed to write, if that is still full or read-only.
func (d Daemon) CannotWrite(log Log) (place host.Written, line string, found bool) {
	for _, line := range slices.Backward(log.Lines) {
		full := reason.DiskFull.In(line)
		if !full && !reason.ReadOnly.In(line) {
			continue
		}
		q := inquiry{Attempt: Attempt{Folder: d.Folder}, host: d.Host, setup: d.Files()}
		places := strings.Fields(q.placeIn(line))
		if len(places) == 0 {
			places = q.workplaces(line)
		}
		for _, file := range places {
			space, err := d.Host.Files.Space(q.orFolder(file))
			if err == nil && space.ReadOnly != full && (space.ReadOnly || space.Full()) {
				return host.Written{Path: file, Space: space}, line, true
			}
		}
	}
	return host.Written{}, "", false
}
