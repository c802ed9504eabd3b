package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"tend/internal/host/durable"
)

// DecryptFile gives the plain text of the age file at path.
func DecryptFile(path string, identities []age.Identity) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plaintext, err := Decrypt(file, identities)
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s: %w", path, err)
	}
	return plaintext, nil
}

// EncryptFile replaces the file at path in one step. It keeps the file's mode, and writes through a link.
func EncryptFile(path string, plaintext []byte, recipients []age.Recipient) error {
	if _, sealed := unarmor(plaintext); sealed {
		return errors.New("the input is already encrypted; to change who can read it, use `tend secret rekey`")
	}
	file, err := Encrypt(plaintext, recipients)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := durable.MakeFolders(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return durable.Write(path, file, mode)
}

// Edit has editor change a draft of the file at path, which need not exist, in
// a private folder. A draft with changes is removed only once they are stored.
func Edit(path string, identities []age.Identity, recipients []age.Recipient, editor func(draft string) error) (changed bool, err error) {
	before, err := DecryptFile(path, identities)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	dir, err := privateTempDir()
	if err != nil {
		return false, err
	}
	// Without .age, the name lets the editor pick the right syntax.
	draft := filepath.Join(dir, strings.TrimSuffix(filepath.Base(path), ".age"))
	if err := os.WriteFile(draft, before, privateMode); err != nil {
		return false, errors.Join(err, os.RemoveAll(dir))
	}
	editErr := editor(draft)
	after, err := os.ReadFile(draft)
	if errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(before, after) {
		return false, errors.Join(editErr, os.RemoveAll(dir))
	}
	if err = errors.Join(editErr, err); err == nil {
		err = storeEdit(path, before, after, identities, recipients)
	}
	if err != nil {
		return false, fmt.Errorf("%w\n%s is unchanged, and your text is kept, not encrypted, in %s; store it with `tend secret encrypt`, then remove it", err, path, draft)
	}
	return true, os.RemoveAll(dir)
}

func storeEdit(path string, before, after []byte, identities []age.Identity, recipients []age.Recipient) error {
	current, err := DecryptFile(path, identities)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(current, before) {
		return errors.New("someone else changed the file while you edited it")
	}
	return EncryptFile(path, after, recipients)
}

// privateTempDir prefers memory, so that the plain text never reaches a disk.
func privateTempDir() (dir string, err error) {
	for _, parent := range []string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", os.TempDir()} {
		if parent == "" {
			continue
		}
		if dir, err = os.MkdirTemp(parent, "tend-secret-"); err == nil {
			break
		}
	}
	return dir, err
}

// CanOpen reports whether one of identities could decrypt what is encrypted to recipients.
func CanOpen(identities []age.Identity, recipients []age.Recipient) bool {
	file, err := Encrypt(nil, recipients)
	if err == nil {
		_, err = Decrypt(file, identities)
	}
	return err == nil
}
