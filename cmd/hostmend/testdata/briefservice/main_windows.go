// Briefservice has a temporary service try a path, as hostmend does, and prints who
// answered. As that service it is gone before the service manager has seen it
// start. It leaves an answer first, unless the path's file is named "mute".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
)

func main() {
	var err error
	if os.Args[1] != fixers.ServiceCommand {
		err = ask(os.Args[1])
	} else if filepath.Base(os.Args[2]) != "mute" {
		err = os.WriteFile(filepath.Join(filepath.Dir(os.Args[0]), "answer.json"), []byte(`{"sid": "S-1-5-18"}`), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ask(path string) error {
	fixer := fixers.New(host.Running(time.Minute), `C:\ProgramData\briefservice`)
	try := finding.TryAsService{Path: path, Account: "LocalSystem", SID: account.SystemSID}
	tried, err := fixer.TryAsService(context.Background(), try, func(string) {})
	fmt.Print(tried.SID)
	return err
}
