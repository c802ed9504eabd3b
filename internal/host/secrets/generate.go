package secrets

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"math/big"
	"time"

	"golang.org/x/crypto/ssh"
)

// Kind is a sort of generated secret.
type Kind string

// The kinds of generated secret.
const (
	Password Kind = "password"
	SSHKey   Kind = "ssh_key"
)

// The bounds of a Request.
const (
	minLength   = 8
	maxLength   = 4096
	minRotation = time.Second
	maxName     = 80
)

// Request asks for a generated secret.
type Request struct {
	Name string
	Kind Kind
	// Length is that of a new password.
	Length int64
	// Rotate, if set, is the age at which the secret is replaced.
	Rotate time.Duration
}

// Validate checks what a program asked for.
func (r Request) Validate() error {
	switch {
	case r.Name == "" || len(r.Name) > maxName:
		return fmt.Errorf("a secret's name is 1 to %d bytes long", maxName)
	case r.Kind == Password && (r.Length < minLength || r.Length > maxLength):
		return fmt.Errorf("length must be from %d to %d, not %d", minLength, maxLength, r.Length)
	case r.Rotate != 0 && r.Rotate < minRotation:
		return fmt.Errorf("rotate must be at least %s", minRotation)
	}
	return nil
}

func (r Request) generate() (secret, public string, err error) {
	if r.Kind == Password {
		secret, err = newPassword(r.Length)
		return secret, "", err
	}
	return newSSHKey()
}

// newPassword uses only letters and digits, which need no quoting in any file, URL or command.
func newPassword(length int64) (string, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	password := make([]byte, length)
	for i := range password {
		n, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return "", err
		}
		password[i] = alphabet[n.Int64()]
	}
	return string(password), nil
}

func newSSHKey() (private, public string, err error) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	block, err := ssh.MarshalPrivateKey(privateKey, "")
	if err != nil {
		return "", "", err
	}
	sshKey, err := ssh.NewPublicKey(publicKey)
	if err != nil {
		return "", "", err
	}
	return string(pem.EncodeToMemory(block)), authorizedKey(sshKey), nil
}
