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
	path := filepath.Join(dir, keyName)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncFolder(dir)
}
