package state

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"tend/internal/host/durable"
	"tend/internal/host/litter"
	"tend/resource"
)

func TestAStartAfterACrashRemovesOnlyWhatIsOfNoUse(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	host, image, log := t.TempDir(), t.TempDir(), slog.New(slog.DiscardHandler)
	first, err := Open(t.TempDir(), log)
	check(err)
	defer first.Close()
	kept, unrecorded := resource.ID{Kind: "file", Name: "kept"}, resource.ID{Kind: "file", Name: "unrecorded"}
	first.Update(kept, func(r *Record) { r.Undo.Prior, r.Journals = []byte("1"), []Entry{{Run: 1}} })
	check(first.Sync())
	ctx := litter.With(t.Context(), first.Litter())
	litter.Note(ctx, host)
	litter.Note(ctx, filepath.Join(host, durable.TempName("tree")))
	litter.Note(ctx, filepath.Join(host, "gone"))
	check(os.CopyFS(image, os.DirFS(first.dir)))

	crashed, inUse := inMemory(image, nil), filepath.Join(host, durable.TempName("in-use"))
	stays := map[string]bool{
		filepath.Join(crashed.UndoDir(kept), "copy"):                     true,
		filepath.Join(crashed.UndoDir(kept), durable.TempName("copy")):   false,
		filepath.Join(crashed.UndoDir(unrecorded), "copy"):               false,
		filepath.Join(crashed.JournalDir(1, kept), "copy"):               true,
		filepath.Join(crashed.JournalDir(2, unrecorded), "copy"):         false,
		filepath.Join(image, "revisions", durable.TempName("1"), "file"): false,
		filepath.Join(host, "managed"):                                   true,
		filepath.Join(host, durable.TempName("tree"), "file"):            false,
		filepath.Join(host, durable.TempName("anothers"), "file"):        true,
		inUse: true,
	}
	abandoned := filepath.Join(host, durable.TempName("abandoned"))
	stays[abandoned] = false
	for path := range stays {
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, nil, 0o600))
	}
	writer, err := os.Open(inUse)
	check(err)
	defer writer.Close()
	durable.Hold(int(writer.Fd()))

	// An audit changes nothing on the host, and must not make the next start forget.
	audit, err := Reserve(image)
	check(err)
	check(audit.Close())
	_, err = os.Stat(abandoned)
	check(err)

	next, err := Open(image, log)
	check(err)
	check(next.Close())
	for path, want := range stays {
		if _, err := os.Stat(path); want != (err == nil) {
			t.Errorf("%s should stay: %t; got %v", path, want, err)
		}
	}
	if litter.Open(image).Crashed() {
		t.Error("a clean end passes for a crash")
	}
}
