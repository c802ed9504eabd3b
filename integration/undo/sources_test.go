package undo

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// latest is the source that a release changes, with no change to the program.
const latest = "latest"

// releases are what a dir copies and an archive holds. Between them, names come, go and change their form.
var releases = map[string]tree{
	"v1": {
		"f": {form: file, mode: 0o644, text: "a = 1\n"},
		"d": {form: folder, mode: 0o755}, "d/f": {form: file, mode: 0o755, text: "first\n"},
	},
	"v2": {
		"f": {form: file, mode: 0o600, text: "second"}, "g": {form: link, text: "f"},
		"e": {form: folder, mode: 0o750}, "e/g": {form: file, mode: 0o644},
	},
	"v3": {
		"d": {form: file, mode: 0o644, text: "third\n"}, "g": {form: file, mode: 0o644, text: "b = 2\n"},
		"f": {form: folder, mode: 0o755}, "f/f": {form: file, mode: 0o644, text: "deep\n"},
	},
}

// sources are what all scenarios take their content from.
type sources struct {
	// folder has NAME/dir and NAME/archive for each release.
	folder string
	// url answers with the path that it is asked for.
	url string
}

func newSources(t *testing.T) sources {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
	// An idle connection would keep a scenario's clock from moving.
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	t.Cleanup(server.Close)
	s := sources{t.TempDir(), server.URL}
	for name, release := range releases {
		top := filepath.Join(s.folder, name, "dir")
		err := os.MkdirAll(top, 0o755)
		for _, at := range slices.Backward(pathsOf(release)) {
			err = errors.Join(err, release[at].put(filepath.Join(top, at)))
		}
		var packed bytes.Buffer
		writer := tar.NewWriter(&packed)
		err = errors.Join(err, writer.AddFS(os.DirFS(top)), writer.Close(), os.WriteFile(filepath.Join(s.folder, name, "archive"), packed.Bytes(), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	return s
}
