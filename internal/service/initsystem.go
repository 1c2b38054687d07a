package service

import (
	"context"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// An initSystem starts a Linux host's services, and answers for them.
type initSystem interface {
	// runsScript reports whether it would start a service by the init script of this name.
	runsScript(name string) bool
	// ask learns of its own services and the named ones, while the scripts are being read.
	ask(ctx context.Context, s *Survey, names []string)
	// addServices adds what it has learnt to the scripts and declarations in s.
	addServices(s *Survey)
	// answered reports whether it has said which pidfiles its services have.
	answered() bool
	// refresh asks again how the services stand.
	refresh(ctx context.Context, services []*Service)
	// mainProcesses returns the services whose daemons it watches, by PID.
	mainProcesses(services []*Service, table *host.Processes) map[int]*Service
}

func (s *Survey) findInitSystem() {
	s.init = sysvInit{}
	if s.host.OS != "linux" {
		return
	}
	s.unitFiles = systemd.Installed(s.host)
	if s.Systemd = systemd.Boots(s.host); s.Systemd {
		s.init = &systemdInit{host: s.host, files: s.unitFiles}
	}
}

// sysvInit runs scripts, and knows nothing of what comes of them.
type sysvInit struct{}

func (sysvInit) runsScript(string) bool                                     { return true }
func (sysvInit) ask(context.Context, *Survey, []string)                     {}
func (sysvInit) addServices(*Survey)                                        {}
func (sysvInit) answered() bool                                             { return false }
func (sysvInit) refresh(context.Context, []*Service)                        {}
func (sysvInit) mainProcesses([]*Service, *host.Processes) map[int]*Service { return nil }
