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

	// A database that can be neither used nor set aside makes every write fail, even for root.
	must(t, os.WriteFile(filepath.Join(dir, "damaged"), nil, 0o600))
	must(t, os.Truncate(filepath.Join(dir, databaseName), 0))
	store.Update(someID, func(r *Record) { *r = Record{} })
	if store.Sync() == nil {
		t.Fatal("a write that cannot be made succeeded")
	}
	_, err = os.Stat(store.UndoDir(someID))
	must(t, err)

	must(t, os.Remove(filepath.Join(dir, "damaged")))
	must(t, store.Sync())
	peeked, err := Peek(dir)
	must(t, err)
	if _, err := os.Stat(store.UndoDir(someID)); !os.IsNotExist(err) || len(peeked.IDs()) > 0 {
		t.Errorf("left behind: folder %v, records %v", err, peeked.IDs())
	}
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	dir := stored(t, Record{Refresh: true})
	path := filepath.Join(dir, databaseName)
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(metaBucket)).Put([]byte(versionKey), []byte("2")) }))
	must(t, db.Close())
	before, _ := os.ReadFile(path)
	if _, err := Open(dir, nil); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}
