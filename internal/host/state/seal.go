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

	"tend/internal/host/durable"
)

const (
	keyName = "state.key"
	keySize = 32
)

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
	if err := s.load(dir); err != nil {
		return nil, err
	}
	return s.cipher.Open(nil, nil, sealed, nil)
}

func (s *sealer) load(dir string) error {
	if s.cipher != nil {
		return nil
	}
	key, err := os.ReadFile(filepath.Join(dir, keyName))
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return fmt.Errorf("%s: %w", keyName, err)
	}
	s.cipher, err = cipher.NewGCMWithRandomNonce(block)
	return err
}

func createKey(dir string) error {
	key := make([]byte, keySize)
	rand.Read(key)
	return durable.Create(filepath.Join(dir, keyName), key, 0o600)
}
