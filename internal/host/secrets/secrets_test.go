package secrets

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, want an error with %q and no secret", err, part)
	}
}

func keysAt(t *testing.T, path string) ([]age.Identity, []age.Recipient) {
	t.Helper()
	keys, err := LoadKeys([]string{path + ".missing", path}, os.ReadFile)
	must(t, err)
	recipients, err := RecipientsFor("", keys.Recipients)
	must(t, err)
	return keys.Identities, recipients
}

func newKeys(t *testing.T) ([]age.Identity, []age.Recipient) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state", "identity.age")
	_, err := Keygen(path)
	must(t, err)
	_, err = Keygen(path)
	wantError(t, err, "already exists")
	return keysAt(t, path)
}

func TestDecrypt(t *testing.T) {
	identities, recipients := newKeys(t)
	armored, err := Encrypt([]byte("hunter2"), recipients)
	must(t, err)
	binary, _ := unarmor(armored)
	var raw bytes.Buffer
	_, err = raw.ReadFrom(binary)
	must(t, err)
	saved := append([]byte("\uFEFF\n"), bytes.ReplaceAll(armored, []byte("\n"), []byte("\r\n"))...)
	for _, file := range [][]byte{armored, raw.Bytes(), saved} {
		if got, err := Decrypt(file, identities); err != nil || string(got) != "hunter2" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	_, err = Decrypt([]byte("hunter2"), identities)
	wantError(t, err, "not an age file")
	_, err = Decrypt(raw.Bytes()[:raw.Len()-1], identities)
	wantError(t, err, "cut short")
	strangers, _ := newKeys(t)
	_, err = Decrypt(armored, strangers)
	wantError(t, err, "not encrypted to any key")
}

func TestSSHKeysDecrypt(t *testing.T) {
	private, _, err := newSSHKey()
	must(t, err)
	path := filepath.Join(t.TempDir(), "id")
	must(t, os.WriteFile(path, []byte(private), 0o600))
	if !CanOpen(keysAt(t, path)) {
		t.Error("an SSH key cannot open what is encrypted to it")
	}
}

func TestRecipientsAreFoundUpward(t *testing.T) {
	dir := t.TempDir()
	public, err := Keygen(filepath.Join(dir, "key"))
	must(t, err)
	list, file := filepath.Join(dir, RecipientsFile), filepath.Join(dir, "a", "b", "x.age")
	must(t, os.WriteFile(list, []byte("# team\r\n"+public+" # ada\r\n"), 0o600))
	if recipients, err := RecipientsFor(file, nil); err != nil || len(recipients) != 1 {
		t.Errorf("got %v, %v", recipients, err)
	}
	must(t, os.WriteFile(list, []byte(public+"\nhunter2\n"), 0o600))
	_, err = RecipientsFor(file, nil)
	wantError(t, err, RecipientsFile+":2")
}

func TestEditLosesNothing(t *testing.T) {
	identities, recipients := newKeys(t)
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	path := filepath.Join(t.TempDir(), "db.yaml.age")
	var draft string
	edit := func(text string, then func() error) error {
		_, err := Edit(path, identities, recipients, func(name string) error {
			draft = name
			return errors.Join(os.WriteFile(name, []byte(text), 0o600), then())
		})
		return err
	}
	expect := func(stored, kept string) {
		t.Helper()
		got, err := DecryptFile(path, identities)
		must(t, err)
		left, err := os.ReadFile(draft)
		if string(got) != stored || string(left) != kept || kept == "" && !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("stored %q and kept %q (%v); want %q and %q", got, left, err, stored, kept)
		}
	}
	must(t, edit("one", func() error { return nil }))
	expect("one", "")
	wantError(t, edit("hunter2", func() error { return errors.New("crashed") }), "crashed")
	expect("one", "hunter2")
	wantError(t, edit("one", func() error { return errors.New("crashed") }), "crashed")
	expect("one", "")
	wantError(t, edit("mine", func() error { return EncryptFile(path, []byte("theirs"), recipients) }), "someone else")
	expect("theirs", "mine")
}

func TestStoreGeneratesOnceAndRotates(t *testing.T) {
	store, start := NewStore(filepath.Join(t.TempDir(), "state")), time.Unix(1e9, 0)
	request := Request{Name: "../db", Kind: Password, Length: 20, Rotate: time.Hour}
	if _, err := store.Current(request, start); !errors.Is(err, ErrDue) {
		t.Fatalf("with nothing stored: %v", err)
	}
	records, errs := make([]Record, 8), make([]error, 8)
	var racers sync.WaitGroup
	for i := range records {
		racers.Go(func() { records[i], errs[i] = store.Ensure(request, start.Add(time.Duration(i))) })
	}
	racers.Wait()
	must(t, errors.Join(errs...))
	first := records[0].Secret
	for _, record := range records {
		if record.Secret != first || len(first) != 20 {
			t.Fatalf("racing readers got %q and %q", first, record.Secret)
		}
	}
	if info, err := os.Stat(store.Path(request.Name)); err != nil || info.Mode() != 0o600 || filepath.Dir(store.Path(request.Name)) != store.dir {
		t.Fatalf("stored as %v, %v", info, err)
	}
	second, err := store.Ensure(request, start.Add(61*time.Minute))
	if err != nil || second.Secret == first || second.Previous != first {
		t.Fatalf("after the rotation time: %+v, %v", second, err)
	}
	must(t, store.Expire(request.Name))
	if third, err := store.Ensure(request, start.Add(62*time.Minute)); err != nil || third.Secret == second.Secret {
		t.Fatalf("after expiry: %+v, %v", third, err)
	}
	_, err = store.Ensure(Request{Name: request.Name, Kind: SSHKey}, start)
	wantError(t, err, "already a password")
}

func TestStoreNeverReplacesWhatItCannotRead(t *testing.T) {
	store := NewStore(t.TempDir())
	must(t, os.MkdirAll(store.dir, 0o700))
	for content, want := range map[string]string{`{"secret": hunter2`: "damaged", `{"version": 2}`: "newer"} {
		must(t, os.WriteFile(store.Path("db"), []byte(content), 0o600))
		_, err := store.Ensure(Request{Name: "db", Kind: Password, Length: 8}, time.Now())
		wantError(t, err, want)
		if left, _ := os.ReadFile(store.Path("db")); string(left) != content {
			t.Errorf("the file became %q", left)
		}
	}
}
