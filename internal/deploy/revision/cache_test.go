package revision

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

func theCacheMendsItself(t *testing.T, voter, client fleet.Store) {
	r := files{"main.tend": "abc", "d/run": "#!", "l": "-> d/run"}.pack(t)
	must(t, NewShelf(voter).Put(t.Context(), r))
	home := t.TempDir()
	var several sync.WaitGroup
	shared := &Cache{Dir: home}
	for range 4 {
		several.Go(func() {
			if _, err := shared.Get(t.Context(), NewShelf(client), r.ID()); err != nil {
				t.Error(err)
			}
		})
	}
	several.Wait()
	dir := shared.path(r.ID(), treeName)
	for damage, want := range map[string]string{
		"true": "", "printf abd > main.tend": "main.tend has been changed", "chmod -x d/run": "d/run has been changed", "chmod 777 d": "d has been changed",
		"ln -sf main.tend l": "l has been changed", "rm d/run": "d/run is missing", ": > d/more.tend": "d/more.tend has been added",
		"mv d ../d; ln -s ../d d": "d has been changed", "echo > ../manifest": "the manifest", "rm -r ../tree": "no such file",
	} {
		shell(t, dir, damage)
		var log strings.Builder
		restarted := &Cache{Dir: home, Log: slog.New(slog.NewTextHandler(&log, nil))}
		if got, err := restarted.Get(t.Context(), nil, r.ID()); got != dir || err != nil || pack(t, dir).ID() != r.ID() {
			t.Fatalf("after %s: %s, %v", damage, got, err)
		}
		if !strings.Contains(log.String(), want) || want == "" && log.Len() > 0 {
			t.Errorf("after %s it logs %q", damage, &log)
		}
	}
	shell(t, dir, "rm l; for chunk in ../../chunks/*; do echo > $chunk; done")
	_, err := shared.Get(t.Context(), nil, r.ID())
	wantError(t, err, ErrMissing, "no whole copy")
	_, err = shared.Get(t.Context(), NewShelf(client), r.ID())
	must(t, err)
	must(t, compare(r.entries, dir))
}

func theCacheTrustsNoStore(t *testing.T, voter, client fleet.Store) {
	cache, shelf := &Cache{Dir: t.TempDir()}, NewShelf(voter)
	refused := func(id deploy.RevisionID, want string) {
		t.Helper()
		_, err := cache.Get(t.Context(), NewShelf(client), id)
		wantError(t, err, ErrInvalid, want)
		if found, _ := os.ReadDir(cache.Dir); len(found) > 1 {
			t.Errorf("the cache has %v", found)
		}
	}
	for want, forge := range map[string]func(r *Revision){
		"the manifest does not have the hash": func(r *Revision) { r.manifest = bytes.Replace(r.manifest, []byte("file"), []byte("exec"), 1) },
		`"a" does not have the hash`:          func(r *Revision) { r.entries[0].offset = r.entries[1].offset },
		`"main.tend" does not have the hash`:  func(r *Revision) { r.entries = r.entries[:1] },
		"leads out":                           func(r *Revision) { rewrite(r, "\ta\t", "\t../a\t") },
		"upgrade tend":                        func(r *Revision) { rewrite(r, "revision 1", "revision 2") },
		"has the line":                        func(r *Revision) { rewrite(r, "\t1\t", "\t-1\t") },
	} {
		r := files{"a": "1", "main.tend": "2"}.pack(t)
		forge(r)
		must(t, shelf.Put(t.Context(), r))
		refused(r.ID(), want)
	}
	must(t, impatient(voter).Prune(t.Context(), nil))
	r := files{"main.tend": "sound"}.pack(t)
	must(t, shelf.Put(t.Context(), r))
	encoder, err := newEncoder()
	must(t, err)
	_, err = voter.Commit(t.Context(), nil, fleet.Write{Key: keysOf(t, voter, chunkPrefix)[0].Key, Value: encoder.EncodeAll(make([]byte, 8<<20), nil)})
	must(t, err)
	refused(r.ID(), "is damaged")
	refused("../elsewhere", "not the ID of a revision")
}

func rewrite(r *Revision, from, to string) {
	r.manifest = bytes.Replace(r.manifest, []byte(from), []byte(to), 1)
	r.id = deploy.RevisionID(hashOf(r.manifest))
}

func theCacheIsPruned(t *testing.T, voter, client fleet.Store) {
	cache := &Cache{Dir: filepath.Join(t.TempDir(), "new")}
	must(t, cache.Prune())
	a, b := siblings(t)
	for _, r := range []*Revision{a, b} {
		must(t, NewShelf(voter).Put(t.Context(), r))
		_, err := cache.Get(t.Context(), NewShelf(client), r.ID())
		must(t, err)
	}
	must(t, os.Mkdir(filepath.Join(cache.Dir, durable.TempName("crashed")), 0o700))
	must(t, cache.Prune(b.ID()))
	must(t, os.RemoveAll(cache.path(b.ID(), treeName)))
	_, err := cache.Get(t.Context(), nil, b.ID())
	must(t, err)
	_, err = cache.Get(t.Context(), nil, a.ID())
	wantError(t, err, ErrMissing, "")
	must(t, cache.Prune())
	if left := string(shell(t, cache.Dir, "find .")); left != ".\n./chunks\n" {
		t.Errorf("left:\n%s", left)
	}
}
