// Package sealed encrypts what a kind keeps for undo. Earlier content may hold a secret, and nothing tells which does.
package sealed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"tend/internal/host/durable"
)

// KeyName is the age identity in a kind's state folder.
const KeyName = "undo.key"

func loadKey(stateDir string) (*age.X25519Identity, error) {
	path := filepath.Join(stateDir, KeyName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key of what is kept for undo: %w", err)
	}
	key, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; without it nothing that was kept can be put back, so restore it, or remove it to go on", path)
	}
	return key, nil
}

func ensureKey(stateDir string) (*age.X25519Identity, error) {
	key, err := loadKey(stateDir)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, err = age.GenerateX25519Identity(); err == nil {
		err = durable.MakeFolder(stateDir)
	}
	if err == nil {
		err = durable.Create(filepath.Join(stateDir, KeyName), []byte(key.String()+"\n"), 0o600)
	}
	// Another run may have been quicker, and its key may not be durable yet.
	if errors.Is(err, fs.ErrExist) {
		err = durable.SyncFolder(stateDir)
	}
	if err != nil {
		return nil, err
	}
	return loadKey(stateDir)
}

// Stream encrypts what fill writes. The key is made if need be.
func Stream(stateDir string, to io.Writer, fill func(io.Writer) error) error {
	key, err := ensureKey(stateDir)
	if err != nil {
		return err
	}
	plain, err := age.Encrypt(to, key.Recipient())
	if err != nil {
		return err
	}
	if err := fill(plain); err != nil {
		return err
	}
	return plain.Close()
}

// Open gives the plain content of what Stream wrote.
func Open(stateDir string, from io.ReaderAt, size int64) (*io.SectionReader, error) {
	key, err := loadKey(stateDir)
	if err != nil {
		return nil, err
	}
	plain, size, err := age.DecryptReaderAt(from, size, key)
	if err != nil {
		return nil, fmt.Errorf("what was kept for undo is damaged, or was made with another key: %w", err)
	}
	return io.NewSectionReader(plain, 0, size), nil
}

// WriteFile is durable when it returns. It makes the folder if need be.
func WriteFile(stateDir, path string, content []byte) error {
	if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return durable.Stream(path, 0o600, func(to io.Writer) error {
		return Stream(stateDir, to, func(plain io.Writer) error {
			_, err := plain.Write(content)
			return err
		})
	})
}

// ReadFile undoes WriteFile.
func ReadFile(stateDir, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plain, err := Open(stateDir, bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
