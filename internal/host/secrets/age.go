// Package secrets keeps secrets at rest: files encrypted with age, and
// passwords and keys that a node generates once.
package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"filippo.io/age/armor"

	"tend/internal/model/data"
)

// Encrypt gives an armored age file, which is text and so suits version control.
func Encrypt(plaintext []byte, recipients []age.Recipient) ([]byte, error) {
	var out bytes.Buffer
	armored := armor.NewWriter(&out)
	sealed, err := age.Encrypt(armored, recipients...)
	if err != nil {
		return nil, fmt.Errorf("encrypt: %w", err)
	}
	_, err = sealed.Write(plaintext)
	err = errors.Join(err, sealed.Close(), armored.Close())
	return out.Bytes(), err
}

// Decrypt opens an age file, armored or binary. Its errors quote none of the
// file, which may be plain text by mistake.
func Decrypt(file []byte, identities []age.Identity) ([]byte, error) {
	source, ok := unarmor(file)
	if !ok {
		return nil, errors.New("it is not an age file; make one with `tend secret encrypt`")
	}
	opened, err := age.Decrypt(source, identities...)
	if noMatch := new(age.NoIdentityMatchError); errors.As(err, &noMatch) {
		return nil, errors.New("it is not encrypted to any key here; add the output of `tend secret recipient` to " +
			RecipientsFile + ", and run `tend secret rekey` where the file can be opened")
	}
	if err == nil {
		if plaintext, err := io.ReadAll(opened); err == nil {
			return plaintext, nil
		}
	}
	return nil, errors.New("it is damaged or cut short")
}

// unarmor gives the binary form of an age file.
func unarmor(file []byte) (io.Reader, bool) {
	if bytes.HasPrefix(file, []byte("age-encryption.org/")) {
		return bytes.NewReader(file), true
	}
	text := bytes.TrimSpace([]byte(data.Clean(string(file))))
	return armor.NewReader(bytes.NewReader(text)), bytes.HasPrefix(text, []byte(armor.Header))
}
