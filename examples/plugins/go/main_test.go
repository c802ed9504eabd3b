package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"tend/internal/base/style"
	"tend/internal/host/command"
	"tend/internal/model/schema"
	hosting "tend/internal/plugin"
	"tend/internal/plugin/proof"
)

// TestMain makes the test binary the plugin when it is run as one.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "serve" {
		main()
	}
	os.Exit(m.Run())
}

func TestItConforms(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	check(err)
	path := filepath.Join(t.TempDir(), "hardlink")
	check(os.WriteFile(path, []byte("#!/bin/sh\nexec "+command.Quote(self)+" serve"), 0o700))
	known, err := schema.NewSet()
	check(err)
	manifest, _, err := hosting.Interview(t.Context(), path, known)
	check(err)
	check(os.WriteFile(path+hosting.ManifestSuffix, manifest, 0o600))

	r, err := proof.Run(t.Context(), proof.Options{Executable: path, Cases: "hardlink.test.toml", Known: known, Patience: time.Minute, Timeout: 2 * time.Minute})
	if err != nil || r.Summary.Failed > 0 || r.Summary.Passed != 4 {
		t.Errorf("%v\n%s", err, r.Text(style.Style{}))
	}
}
