package salvage

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const document = `{"version": 1, "run": 12}`

func TestNoFlippedBitChangesWhatADocumentSays(t *testing.T) {
	type content struct{ Version, Run int }
	sound := Stamp([]byte(document))
	if err := checkDocument(sound); err != nil {
		t.Fatal(err)
	}
	for bit := range 8 * len(sound) {
		flipped := bytes.Clone(sound)
		flipped[bit/8] ^= 1 << (bit % 8)
		var got content
		if checkDocument(flipped) == nil && (json.Unmarshal(flipped, &got) != nil || got.Version == 1 && got.Run != 12) {
			t.Errorf("%s passes", flipped)
		}
	}
}

func TestInspect(t *testing.T) {
	sound := string(Stamp([]byte(document)))
	dir, files := t.TempDir(), map[string]struct{ before, after string }{
		"deployment.json":           {strings.Replace(sound, "12", "13", 1), ""},
		"access.json":               {sound, sound},
		"policy-held.json":          {`{"checksum": "another", "version": 2}`, `{"checksum": "another", "version": 2}`},
		"pauses.json":               {"{", "{"},
		"undo":                      {"no folder", ""},
		"reports-to/inside":         {"a folder", ""},
		"kinds/file/undo.key":       {"AGE-SECRET", ""},
		"cluster/member.json":       {sound[:20], sound},
		"cluster/member.spare.json": {sound, sound},
	}
	for name, file := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(file.before), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	Inspect(dir, slog.New(slog.DiscardHandler))
	warnings := strings.Join(Warnings(dir), "\n")
	for name, file := range files {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != file.after {
			t.Errorf("%s holds %q", name, got)
		}
		name = strings.TrimSuffix(name, "/inside")
		aside, _ := filepath.Glob(filepath.Join(dir, folderName, "*", strings.ReplaceAll(name, "/", "-")))
		if damaged := file.before != file.after; damaged != (len(aside) == 1) || damaged != strings.Contains(warnings, name+" could not") {
			t.Errorf("%s is in %q, and the warnings are:\n%s", name, aside, warnings)
		}
	}
}
