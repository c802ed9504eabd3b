package cluster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/model/deploy"
)

func TestAMemberWhoseFilesAreAllDamagedComesBackAsItself(t *testing.T) {
	t.Parallel()
	nodes := following(t, "a", "b")
	a, b := nodes[0], nodes[1]
	a.wantRun(a.deploy(`file "${vars.root}/version" { content = "v1", on_remove = "undo" }`), deploy.Applied, "")
	for _, spoil := range []func(path string, content []byte) error{
		func(path string, content []byte) error { return os.WriteFile(path, content[:len(content)/3], 0o600) },
		func(path string, content []byte) error {
			content[len(content)*2/3] ^= 1
			return os.WriteFile(path, content, 0o600)
		},
		func(string, []byte) error { return nil },
		func(path string, _ []byte) error { return os.Mkdir(path, 0o700) },
	} {
		b.stop()
		b.check(os.Remove(b.path("version")))
		var paths []string
		b.check(filepath.WalkDir(b.path("state"), func(path string, entry fs.DirEntry, err error) error {
			// One copy of its identity must be left, and a voter's store has a test of its own.
			spared := strings.Contains(path, "/damaged/") || strings.Contains(path, "/store/") || filepath.Base(path) == "member.spare.json"
			if err == nil && entry.Type().IsRegular() && !spared {
				paths = append(paths, path)
			}
			return err
		}))
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if b.check(errors.Join(err, os.Remove(path))); len(content) > 0 {
				b.check(spoil(path, content))
			}
		}
		b.launch().awaitContent("version", "v1")
		b.converged()
		a.awaitAlive("a", "b")
	}
	b.awaitLog("it is restored from cluster/member.spare.json")
	a.wantRun(a.deploy(`file "${vars.root}/version" { content = "v2" }`), deploy.Applied, "")
	a.wantVersion("v2", a, b)
}
