package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"tend/internal/host/durable"
	"tend/internal/model/data"
)

// IdentityFiles gives the files of a node's keys: those that were chosen, or else the one in its state folder.
func IdentityFiles(stateDir string, chosen []string) []string {
	if len(chosen) > 0 {
		return chosen
	}
	return []string{filepath.Join(stateDir, "identity.age")}
}

// Keys are the private keys that can decrypt, and their public halves.
type Keys struct {
	Identities []age.Identity
	Recipients []string
}

// LoadKeys reads files of age keys, or SSH private keys with no passphrase.
// Missing files are skipped, as long as one is there.
func LoadKeys(paths []string, read func(path string) ([]byte, error)) (Keys, error) {
	var keys Keys
	for _, path := range paths {
		content, err := read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Keys{}, err
		}
		add := keys.addAge
		if strings.Contains(string(content), "PRIVATE KEY-----") {
			add = keys.addSSH
		}
		if err := add(data.Clean(string(content))); err != nil {
			return Keys{}, fmt.Errorf("cannot use the key in %s: %w", path, err)
		}
	}
	if len(keys.Identities) == 0 {
		return Keys{}, fmt.Errorf("there is no key at %s; name the right one with --identity, or make one with `tend secret keygen` and have the file encrypted to it", strings.Join(paths, " or "))
	}
	return keys, nil
}

func (k *Keys) addAge(text string) error {
	identities, err := age.ParseIdentities(strings.NewReader(text))
	if err != nil {
		// The library's words may quote a part of the key.
		return errors.New("expected lines that start with AGE-SECRET-KEY-, or an SSH private key")
	}
	for _, identity := range identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			k.Recipients = append(k.Recipients, identity.Recipient().String())
		case *age.HybridIdentity:
			k.Recipients = append(k.Recipients, identity.Recipient().String())
		}
	}
	k.Identities = append(k.Identities, identities...)
	return nil
}

func (k *Keys) addSSH(text string) error {
	signer, err := ssh.ParsePrivateKey([]byte(text))
	if err != nil {
		return err
	}
	identity, err := agessh.ParseIdentity([]byte(text))
	if err != nil {
		return err
	}
	k.Identities = append(k.Identities, identity)
	k.Recipients = append(k.Recipients, authorizedKey(signer.PublicKey()))
	return nil
}

func authorizedKey(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Keygen stores a new key at path, and gives its public half. It never replaces a file.
func Keygen(path string) (recipient string, err error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	recipient = identity.Recipient().String()
	if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
		return "", err
	}
	err = durable.Create(path, fmt.Appendf(nil, "# public key: %s\n%s\n", recipient, identity), privateMode)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists; `tend secret recipient` prints its public key", path)
	}
	return recipient, err
}
