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
	"syscall"

	"filippo.io/age"

	"tend/internal/host/durable"
)

// KeyName is the age identity in a kind's state folder.
const KeyName = "undo.key"

// ErrLost matches the errors that say that content is damaged or gone, so that trying again will not help.
var ErrLost = errors.New("what was kept for undo is damaged or missing")

// Lost marks the error of a read of kept content, unless it is one of the system's that may pass.
func Lost(err error) error {
	if errno, isSystems := errors.AsType[syscall.Errno](err); err == nil || isSystems && errno != syscall.ENOENT && errno != syscall.EISDIR && errno != syscall.ENOTDIR {
		return err
	}
	return fmt.Errorf("%w: %w", ErrLost, err)
}

// Exists is nil if there is a file of kept content at path.
func Exists(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file", path)
	}
	return Lost(err)
}

func loadKey(stateDir string) (*age.X25519Identity, error) {
	path := filepath.Join(stateDir, KeyName)
	text, err := durable.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key of what is kept for undo: %w", err)
	}
	key, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged", path)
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
		return nil, Lost(err)
	}
	plain, size, err := age.DecryptReaderAt(from, size, key)
	if err != nil {
		return nil, Lost(err)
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
	content, err := durable.Read(path)
	if err != nil {
		return nil, Lost(err)
	}
	plain, err := Open(stateDir, bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	content, err = io.ReadAll(plain)
	return content, Lost(err)
}
