package app

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheGoExamplesImportNothingInternal(t *testing.T) {
	for _, pattern := range []string{"embedding/main.go", "internal/hardlink/*.go", "plugins/go/main.go"} {
		paths, _ := filepath.Glob("../examples/" + pattern)
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			for _, imported := range file.Imports {
				if strings.Contains(imported.Path.Value, "tend/internal") {
					t.Errorf("%s imports %s", path, imported.Path.Value)
				}
			}
		}
	}
}
