//go:build linux

// Picture makes docs/console.svg from the real program. Run it at the root of
// the checkout: go run ./docs/picture
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hostmend/hostmend/internal/testkit/vterm"
)

func main() {
	if err := picture("docs/console.svg"); err != nil {
		log.Fatal(err)
	}
}

func picture(file string) error {
	dir, err := os.MkdirTemp("", "picture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "hostmend")
	if out, err := exec.Command("go", "build", "-o", program, "./cmd/hostmend").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}

	demo := exec.Command(program, "demo", "linux")
	demo.Env = []string{"TERM=xterm-256color", "TZ=UTC"}
	window, err := vterm.Start(demo, vterm.Options{Columns: 132, Rows: 30})
	if err != nil {
		return err
	}
	defer window.Close()
	if err := window.Await("f fix"); err != nil {
		return err
	}
	// Any key clears the greeting, and shows when the scan has ended.
	if err := window.Type("g"); err != nil {
		return err
	}
	if err := window.Await("scanned", "keeping a backup"); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(window.SVG()), 0o644)
}
