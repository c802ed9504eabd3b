package state

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/host/salvage"
)

const keyName = "state.key"

// errWrongKey says that a memo will never be opened, where another error may pass.
var errWrongKey = errors.New("the key is missing or damaged")

// sealer encrypts secret memos, so that a copy of the database alone gives none away.
type sealer struct {
	key    []byte
	cipher cipher.AEAD
}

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
	if err := s.load(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, durable.ErrNotFile) {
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
	key, err := durable.Read(filepath.Join(dir, keyName))
	if err != nil {
		return err
	}
	if !salvage.IsSealingKey(key) {
		return fmt.Errorf("%s: %w", keyName, errWrongKey)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	s.key = key
	s.cipher, err = cipher.NewGCMWithRandomNonce(block)
	return err
}

// keep puts back a key that is in use, if its file has gone or changed. Else the next start could open no memo.
func (s *sealer) keep(dir string, log *slog.Logger) error {
	if s.key == nil {
		return nil
	}
	path := filepath.Join(dir, keyName)
	found, err := durable.Read(path)
	switch {
	case bytes.Equal(found, s.key):
		return nil
	case err == nil || errors.Is(err, durable.ErrNotFile):
		_, err = salvage.SetAside(dir, keyName+" was not the key in use, which is written again from memory", path)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil {
		err = durable.Write(path, s.key, 0o600)
	}
	if err == nil {
		log.Warn(keyName + " was missing or damaged, and has been written again from memory")
	}
	return err
}

func createKey(dir string) error {
	key := make([]byte, salvage.SealingKeySize)
	rand.Read(key)
	return durable.Write(filepath.Join(dir, keyName), key, 0o600)
}
