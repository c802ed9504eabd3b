package revision

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/testkit/clustertest"
)

// TestInACluster runs its parts in turn, each on an empty shelf. The client is a node that does not vote.
func TestInACluster(t *testing.T) {
	t.Parallel()
	node := clustertest.Found(t)
	voter, client := node.Store(), clustertest.Join(t, node, "web", nil).Store()
	for name, part := range map[string]func(t *testing.T, voter, client fleet.Store){
		"an edit moves little":          anEditMovesLittle,
		"prune keeps what is needed":    pruneKeepsWhatIsNeeded,
		"prune and put come between":    pruneAndPutComeBetween,
		"a failed put shows nothing":    aFailedPutShowsNothing,
		"the cache mends itself":        theCacheMendsItself,
		"the cache trusts no store":     theCacheTrustsNoStore,
		"the cache is pruned":           theCacheIsPruned,
		"signatures are checked on use": signaturesAreCheckedOnUse,
	} {
		t.Run(name, func(t *testing.T) {
			part(t, voter, client)
			must(t, impatient(voter).Prune(t.Context(), nil))
			if left := append(keysOf(t, voter, fleet.Public+"deploy/"), keysOf(t, voter, claimPrefix)...); len(left) > 0 {
				t.Errorf("%d keys are left, such as %s", len(left), left[0].Key)
			}
		})
	}
}

func anEditMovesLittle(t *testing.T, voter, client fleet.Store) {
	tree := files{"main.tend": "one\n", "z": noise(1, 6<<20)}
	for i := range 1000 {
		tree[fmt.Sprintf("small/%d", i)] = fmt.Sprint(i)
	}
	dir, up, down := tree.write(t), &meter{Store: voter}, &meter{Store: client}
	cache := &Cache{Dir: t.TempDir()}
	ship := func() (commits, written, read int64) {
		r := pack(t, dir)
		must(t, NewShelf(up).Put(t.Context(), r))
		cached, err := cache.Get(t.Context(), NewShelf(down), r.ID())
		must(t, err)
		must(t, compare(r.entries, cached))
		return up.commits.Swap(0), up.written.Swap(0), down.read.Swap(0)
	}
	if commits, written, read := ship(); commits > 25 || written < 6<<20 || read != written {
		t.Errorf("at first: %d commits, %d bytes written and %d read", commits, written, read)
	}
	// The edit shifts all that follows it.
	must(t, os.WriteFile(filepath.Join(dir, "main.tend"), []byte("one\ntwo\n"), 0o644))
	if _, written, read := ship(); written > maxChunk || read != written {
		t.Errorf("for an edit: %d bytes written and %d read", written, read)
	}
	if _, written, read := ship(); written+read > 0 {
		t.Errorf("for no change: %d bytes written and %d read", written, read)
	}
}

// siblings share most of their chunks.
func siblings(t *testing.T) (a, b *Revision) {
	shared := noise(2, 1<<20)
	return files{"main.tend": "a", "z": shared}.pack(t), files{"main.tend": "b", "z": shared}.pack(t)
}

func pruneKeepsWhatIsNeeded(t *testing.T, voter, client fleet.Store) {
	a, b := siblings(t)
	shelf := NewShelf(voter)
	must(t, shelf.Put(t.Context(), a))
	must(t, shelf.Put(t.Context(), b))
	must(t, shelf.Prune(t.Context(), nil))
	wantWhole(t, client, a)

	// The two take little more room than one, and the third does not fit.
	third := files{"main.tend": noise(5, 1<<20)}.pack(t)
	must(t, shelf.Put(t.Context(), third))
	ids := []deploy.RevisionID{a.ID(), b.ID(), third.ID()}
	shelf.room = 3 << 20
	for needed, want := range []int{2, 2, 2, 3} {
		if keep, err := shelf.Fit(t.Context(), ids[:needed], ids[needed:]); err != nil || !slices.Equal(keep, ids[:want]) {
			t.Errorf("with %d needed it keeps %v: %v", needed, keep, err)
		}
	}
	must(t, impatient(voter).Prune(t.Context(), ids[:2]))

	before := len(keysOf(t, voter, chunkPrefix))
	must(t, impatient(voter).Prune(t.Context(), []deploy.RevisionID{b.ID()}))
	wantWhole(t, client, b)
	_, err := (&Cache{Dir: t.TempDir()}).Get(t.Context(), shelf, a.ID())
	wantError(t, err, ErrMissing, "")
	if after := len(keysOf(t, voter, chunkPrefix)); after != before-1 {
		t.Errorf("%d chunks became %d", before, after)
	}
}

func pruneAndPutComeBetween(t *testing.T, voter, client fleet.Store) {
	a, b := siblings(t)
	// The put has found its chunks stored, and its claim has run out, when they are pruned.
	must(t, NewShelf(voter).Put(t.Context(), a))
	slow := &meter{Store: voter, at: indexPrefix, before: func() { must(t, impatient(voter).Prune(t.Context(), nil)) }}
	must(t, NewShelf(slow).Put(t.Context(), b))
	wantWhole(t, client, b)

	// The prune has found the chunks unused, when a put takes them up.
	_, err := voter.Commit(t.Context(), nil, fleet.Write{Key: indexPrefix + string(b.ID())})
	must(t, err)
	slow = &meter{Store: voter, at: sweptKey, before: func() { must(t, NewShelf(voter).Put(t.Context(), a)) }}
	must(t, NewShelf(slow).Prune(t.Context(), nil))
	wantWhole(t, client, a)

	// A claim spares what has been uploaded, so that it is not sent again.
	other := files{"main.tend": noise(3, 1<<20)}.pack(t)
	slow = &meter{Store: voter, at: indexPrefix, before: func() { must(t, NewShelf(voter).Prune(t.Context(), nil)) }}
	must(t, NewShelf(slow).Put(t.Context(), other))
	if wantWhole(t, client, other); slow.written.Load() > 1<<20+1<<10 {
		t.Errorf("%d bytes were written", slow.written.Load())
	}
}

func aFailedPutShowsNothing(t *testing.T, voter, _ fleet.Store) {
	r := files{"main.tend": noise(4, 2<<20)}.pack(t)
	small := NewShelf(voter)
	small.room = 1 << 20
	wantError(t, small.Put(t.Context(), r), ErrFull, "1 MiB in all")
	must(t, small.Prune(t.Context(), nil))
	if left := keysOf(t, voter, chunkPrefix); len(left) > 0 {
		t.Errorf("%d chunks are left", len(left))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantError(t, NewShelf(&meter{Store: voter, at: chunkPrefix, before: cancel}).Put(ctx, r), context.Canceled, "")
	if has, err := small.Has(t.Context(), r.ID()); has || err != nil {
		t.Errorf("it is stored: %v, %v", has, err)
	}
}
