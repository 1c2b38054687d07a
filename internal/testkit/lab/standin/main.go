//go:build lab

// Standin takes the place of a daemon on a disposable host. Started by a test it
// stays; run by an init script it does nothing and succeeds.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func main() {
	if pidfile := os.Getenv("STANDIN_PIDFILE"); pidfile != "" { // under Wine, nobody else knows its PID
		if err := os.WriteFile(pidfile, fmt.Append(nil, os.Getpid()), 0o644); err != nil {
			panic(err)
		}
	}
	if os.Getenv("STANDIN_STAYS") != "" {
		time.Sleep(time.Hour)
	}
	if filepath.Base(os.Args[0]) == "sshd" {
		fmt.Println("OpenSSH") // its script asks which sshd this is
	}
}
