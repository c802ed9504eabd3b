package state

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/host/salvage"
	"tend/resource"
)

var flips = flag.Int("damage.flips", 1500, "how many single bits of the database to flip, one at a time")

func openStore(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	return store
}

// worn gives a closed folder whose database has branches, free pages, and earlier versions of its records in those.
func worn(t *testing.T) (dir string, records map[resource.ID]Record) {
	t.Helper()
	dir = t.TempDir()
	store := openStore(t, dir)
	for round := range 3 {
		for i := range 60 {
			id := resource.ID{Kind: "file", Name: fmt.Sprint("/", i)}
			store.Update(id, func(r *Record) {
				if r.Undo = (Undo{Armed: true, Prior: fmt.Appendf(nil, `{"mode":%d,"round":%d}`, i, round)}); round == 2 && i%5 == 0 {
					*r = Record{}
				}
			})
		}
		must(t, store.Sync())
	}
	records = store.all()
	must(t, store.Close())
	return dir, records
}

func TestNoFlippedBitGivesAWrongRecord(t *testing.T) {
	dir, want := worn(t)
	file, err := os.OpenFile(filepath.Join(dir, databaseName), os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	sound, err := os.ReadFile(file.Name())
	must(t, err)
	used := len(bytes.TrimRight(sound, "\x00"))
	random, tally := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for i := range *flips {
		// Half go to the start of a page, where its structure is.
		at, bit := random.IntN(used), byte(1)<<random.IntN(8)
		if i%2 == 0 {
			at = at - at%os.Getpagesize() + at%96
		}
		_, err := file.WriteAt([]byte{sound[at] ^ bit}, int64(at))
		must(t, err)
		store, err := Peek(dir)
		if err != nil && !strings.Contains(err.Error(), "use a newer tend") {
			t.Fatalf("byte %d, bit %#x: %v", at, bit, err)
		}
		if err != nil {
			tally["taken for a newer format"]++
		} else {
			tally[judge(t, store, want)]++
		}
		_, err = file.WriteAt(sound[at:at+1], int64(at))
		must(t, err)
	}
	if t.Log(tally); tally["some lost"] == 0 || tally["all lost"] == 0 {
		t.Error("the flips have missed the records, or the structure")
	}
}

func judge(t *testing.T, store *Store, want map[resource.ID]Record) string {
	t.Helper()
	got := store.all()
	_, admitted := got[Loss()]
	delete(got, Loss())
	for id, record := range got {
		if !record.equal(want[id]) {
			t.Fatalf("%s is %+v, and was %+v", id, record, want[id])
		}
	}
	switch {
	case len(got) < len(want) && (!admitted || store.Warnings() == nil):
		t.Fatalf("%d records were lost without a word", len(want)-len(got))
	case len(got) == 0:
		return "all lost"
	case len(got) < len(want):
		return "some lost"
	}
	return "none lost"
}

func spoilers() map[string]func(path string) error {
	return map[string]func(string) error{
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"cut":       func(path string) error { return os.Truncate(path, int64(2*os.Getpagesize())) },
		"cut short": func(path string) error { return os.Truncate(path, 100) },
		"zeroed":    func(path string) error { return os.WriteFile(path, make([]byte, 1<<16+1), 0o600) },
		"missing":   os.Remove,
		"a folder": func(path string) error {
			if err := os.Remove(path); err != nil {
				return err
			}
			return os.Mkdir(path, 0o700)
		},
	}
}

func TestADamagedDatabaseIsSetAsideWithItsSavedContent(t *testing.T) {
	for name, spoil := range spoilers() {
		t.Run(name, func(t *testing.T) {
			dir := stored(t, Record{Undo: Undo{Armed: true, Prior: []byte(`{}`)}})
			saved := filepath.Join(dir, undoName, undoFolderName(someID))
			must(t, os.Mkdir(saved, 0o700))
			must(t, spoil(filepath.Join(dir, databaseName)))
			spoilt, _ := os.ReadFile(filepath.Join(dir, databaseName))

			store := openStore(t, dir)
			warnings := store.Warnings()
			must(t, store.Close())
			if len(warnings) != 1 || !strings.Contains(warnings[0], "all records were lost") {
				t.Errorf("warnings: %q", warnings)
			}
			aside, _ := filepath.Glob(filepath.Join(dir, "damaged", "*", "undo-"+filepath.Base(saved)))
			if len(aside) != 1 {
				t.Fatalf("the saved content is in %q", aside)
			}
			if kept, _ := os.ReadFile(filepath.Join(aside[0], "..", databaseName)); !bytes.Equal(kept, spoilt) {
				t.Error("the file was not kept as it was found")
			}
			again, err := Peek(dir)
			if must(t, err); again.Warnings() != nil || !again.Get(Loss()).Undo.Lost {
				t.Errorf("the new file has warnings %q and records %v", again.Warnings(), again.IDs())
			}
		})
	}
}

func TestDamageUnderAnOpenStoreLosesNothing(t *testing.T) {
	for name, spoil := range spoilers() {
		for _, writes := range []bool{true, false} {
			dir, want := worn(t)
			store := openStore(t, dir)
			if must(t, spoil(filepath.Join(dir, databaseName))); writes {
				want[someID] = Record{Refresh: true}
				store.Update(someID, func(r *Record) { r.Refresh = true })
				must(t, store.Sync())
			}
			must(t, store.Close())
			again, err := Peek(dir)
			if must(t, err); !maps.EqualFunc(again.all(), want, Record.equal) {
				t.Errorf("%s, writes %t: %d of %d records are left", name, writes, len(again.all()), len(want))
			}
		}
	}
}

func TestACrashJustAfterTheFileIsSetAsideLosesNoRecord(t *testing.T) {
	dir, want := worn(t)
	d := database{dir: dir, log: slog.New(slog.DiscardHandler), damage: disturbance("a test says so")}
	must(t, d.setAside(want))
	again, err := Peek(dir)
	if must(t, err); !maps.EqualFunc(again.all(), want, Record.equal) {
		t.Errorf("%d of %d records are left", len(again.all()), len(want))
	}
}

func keySpoilers() map[string]func(path string) error {
	all := spoilers()
	all["zeroed in place"] = func(path string) error { return os.WriteFile(path, make([]byte, salvage.SealingKeySize), 0o600) }
	all["a link to nothing"] = func(path string) error { return errors.Join(os.Remove(path), os.Symlink("nothing", path)) }
	return all
}

func TestAKeyThatIsLostUnderAnOpenStoreIsPutBack(t *testing.T) {
	for name, spoil := range keySpoilers() {
		want := Record{Memo: []byte(`1`), SecretMemo: true}
		dir := stored(t, want)
		store := openStore(t, dir)
		must(t, spoil(filepath.Join(dir, keyName)))
		must(t, store.Close())
		again, err := Peek(dir)
		if must(t, err); !again.Get(someID).equal(want) {
			t.Errorf("%s: got %+v", name, again.Get(someID))
		}
	}
}

func TestAFolderThatIsRemovedUnderAnOpenStoreHasOneWriter(t *testing.T) {
	want := Record{Memo: []byte(`1`), SecretMemo: true}
	dir := stored(t, want)
	first := openStore(t, dir)
	must(t, os.RemoveAll(dir))
	second := openStore(t, dir)
	first.Review()
	first.Update(Loss(), func(r *Record) { r.Refresh = true })
	if err := first.Sync(); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("a write to the folder of another gives %v", err)
	}
	must(t, second.Close())
	must(t, first.Sync())

	if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("opening the folder that was taken again gives %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "litter")); err != nil {
		t.Errorf("a crash would go unnoticed: %v", err)
	}
	must(t, first.Close())
	again := openStore(t, dir)
	if got := again.Get(someID); !got.equal(want) {
		t.Errorf("got %+v", got)
	}
	must(t, again.Close())
}

func TestALostKeyCostsOnlyTheSecretOutputs(t *testing.T) {
	for name, spoil := range keySpoilers() {
		dir := stored(t, Record{Refresh: true, Memo: []byte(`1`), SecretMemo: true})
		must(t, spoil(filepath.Join(dir, keyName)))
		store := openStore(t, dir)
		if got := store.Get(someID); !got.equal(Record{Refresh: true}) || !strings.Contains(fmt.Sprint(store.Warnings()), "secret outputs") {
			t.Errorf("%s: got %+v and %q", name, got, store.Warnings())
		}
		store.Update(someID, func(r *Record) { r.Memo, r.SecretMemo = []byte(`2`), true })
		must(t, store.Close())
		again, err := Peek(dir)
		if must(t, err); string(again.Get(someID).Memo) != "2" {
			t.Errorf("%s: no new secret can be kept", name)
		}
	}
}
