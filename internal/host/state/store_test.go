package state

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"tend/resource"
)

var someID = resource.ID{Kind: "exec", Name: "a name\nwith \xff in it"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored gives a closed state folder that holds one record.
func stored(t *testing.T, record Record) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "state")
	store, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	store.Update(someID, func(r *Record) { *r = record })
	must(t, store.Close())
	return dir
}

func TestRecordsOutlastTheStoreAndSecretsAreSealed(t *testing.T) {
	record := Record{
		Refresh: true, Memo: []byte(`"hunter2"`), SecretMemo: true, Paths: []string{"/a"},
		Undo: Undo{Prior: []byte(`{}`), Armed: true, Depth: 2, Notify: []resource.ID{{Kind: "service", Name: "a"}}, Owns: []resource.Claim{resource.Path("/a")}},
	}
	dir := stored(t, record)
	reopened, err := Peek(dir)
	must(t, err)
	if got := reopened.Get(someID); !got.equal(record) {
		t.Errorf("got %+v, want %+v", got, record)
	}
	data, err := os.ReadFile(filepath.Join(dir, databaseName))
	if must(t, err); bytes.Contains(data, []byte("hunter2")) {
		t.Error("the database holds the secret in the clear")
	}
}

func TestSavedContentGoesOnlyWithItsRecord(t *testing.T) {
	dir := stored(t, Record{Undo: Undo{Prior: []byte(`{}`)}})
	store, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	defer store.Close()
	must(t, os.MkdirAll(store.UndoDir(someID), 0o700))

	// A folder in the database's place makes every write fail, even for root.
	database := filepath.Join(dir, databaseName)
	must(t, os.Rename(database, database+".away"))
	must(t, os.Mkdir(database, 0o700))
	store.Update(someID, func(r *Record) { *r = Record{} })
	if store.Sync() == nil {
		t.Fatal("a write that cannot be made succeeded")
	}
	_, err = os.Stat(store.UndoDir(someID))
	must(t, err)

	store.writing.Lock()
	must(t, os.Remove(database))
	must(t, os.Rename(database+".away", database))
	store.writing.Unlock()
	must(t, store.Sync())
	peeked, err := Peek(dir)
	must(t, err)
	if _, err := os.Stat(store.UndoDir(someID)); !os.IsNotExist(err) || len(peeked.IDs()) > 0 {
		t.Errorf("left behind: folder %v, records %v", err, peeked.IDs())
	}
}

func TestAnUnreadableStoreIsRefusedUntouched(t *testing.T) {
	for want, spoil := range map[string]func(path string){
		"format 2": func(path string) {
			db, err := bbolt.Open(path, 0o600, nil)
			must(t, err)
			must(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(metaBucket)).Put([]byte(versionKey), []byte("2")) }))
			must(t, db.Close())
		},
		"invalid database": func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("x"), 1<<16), 0o600)) },
		"cannot read":      func(path string) { must(t, os.Truncate(path, int64(2*os.Getpagesize()))) },
	} {
		dir := stored(t, Record{Refresh: true})
		path := filepath.Join(dir, databaseName)
		spoil(path)
		before, _ := os.ReadFile(path)
		if _, err := Open(dir, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}
