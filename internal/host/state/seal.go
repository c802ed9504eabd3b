package state

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"tend/internal/host/durable"
)

const (
	keyName = "state.key"
	keySize = 32
)

// errWrongKey says that a memo will never be opened, where another error may pass.
var errWrongKey = errors.New("the key is missing or damaged")

// sealer encrypts secret memos, so that a copy of the database alone gives none away.
type sealer struct{ cipher cipher.AEAD }

func (s *sealer) seal(dir string, plain []byte) ([]byte, error) {
	err := s.load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(dir); err == nil {
			err = s.load(dir)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.cipher.Seal(nil, nil, plain, nil), nil
}

func (s *sealer) open(dir string, sealed []byte) ([]byte, error) {
	if err := s.load(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) {
		return nil, errWrongKey
	} else if err != nil {
		return nil, err
	}
	plain, err := s.cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errWrongKey
	}
	return plain, nil
}

func (s *sealer) load(dir string) error {
	if s.cipher != nil {
		return nil
	}
	key, err := os.ReadFile(filepath.Join(dir, keyName))
	if err != nil {
		return err
	}
	if len(key) != keySize {
		return fmt.Errorf("%s: %w", keyName, errWrongKey)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	s.cipher, err = cipher.NewGCMWithRandomNonce(block)
	return err
}

func createKey(dir string) error {
	key := make([]byte, keySize)
	rand.Read(key)
	return durable.Create(filepath.Join(dir, keyName), key, 0o600)
}
