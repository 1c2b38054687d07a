package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/report/render"
)

func TestAScanKeepsToTheSchema(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	image := t.TempDir()
	for path, content := range map[string]string{"etc/os-release": "ID=debian\n", "run/app.pid": "junk\n"} {
		check(os.MkdirAll(filepath.Join(image, filepath.Dir(path)), 0o755))
		check(os.WriteFile(filepath.Join(image, path), []byte(content), 0o644))
	}
	h, err := host.Image(image, time.Minute)
	check(err)
	report, err := newEngine(h, t.TempDir()).Scan(t.Context(), nil)
	check(err)
	if len(report.Findings) == 0 {
		t.Fatal("the planted fault was not found")
	}

	var out bytes.Buffer
	check(render.JSON(&out, report))
	value, err := jsonschema.UnmarshalJSON(&out)
	check(err)
	schema, err := jsonschema.NewCompiler().Compile("../../docs/report.schema.json")
	check(err)
	check(schema.Validate(value))
}
