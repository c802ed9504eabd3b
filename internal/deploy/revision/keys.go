package revision

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"tend/internal/host/sourcefiles"
)

// LoadSigner reads an SSH private key. For a public key it uses the agent at SSH_AUTH_SOCK, as it does for
// a locked one that the agent has. passphrase may be nil, if there is nobody to ask. Call release after signing.
func LoadSigner(path string, passphrase func() ([]byte, error)) (signer ssh.Signer, release func(), err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, sourcefiles.Unreadable(path, err)
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		if signer, release, err = agentSigner(public); err != nil {
			return nil, nil, fmt.Errorf("%s is a public key, and %w", path, err)
		}
		return signer, release, nil
	}
	signer, err = ssh.ParsePrivateKey(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			if signer, release, err := agentSigner(locked.PublicKey); err == nil {
				return signer, release, nil
			}
		}
		if passphrase == nil {
			return nil, nil, fmt.Errorf("the key in %s needs a passphrase; add it to ssh-agent", path)
		}
		var phrase []byte
		if phrase, err = passphrase(); err == nil {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(text, phrase)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the key in %s: %w", path, err)
	}
	return signer, func() {}, nil
}

func agentSigner(key ssh.PublicKey) (ssh.Signer, func(), error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, nil, errors.New("there is no SSH agent to sign with it")
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, nil, fmt.Errorf("the SSH agent does not answer: %w", err)
	}
	signers, _ := agent.NewClient(conn).Signers()
	if i := slices.IndexFunc(signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), key) }); i >= 0 {
		return signers[i], func() { conn.Close() }, nil
	}
	conn.Close()
	return nil, nil, errors.New("the SSH agent does not have it")
}

// ReadSigners reads the keys that may sign revisions, from lines as in authorized_keys or in ssh-keygen's allowed_signers.
// It refuses options other than namespaces, since it would not keep to them.
func ReadSigners(path string) (keys []ssh.PublicKey, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, sourcefiles.Unreadable(path, err)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		key, forUs, err := parseSigner(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		} else if forUs {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s has no key that may sign revisions", path)
	}
	return keys, nil
}

func parseSigner(line []byte) (key ssh.PublicKey, forUs bool, err error) {
	key, _, options, _, err := ssh.ParseAuthorizedKey(line)
	// A first word that is no option names the key's owners.
	if first := bytes.Fields(line)[0]; (err != nil || len(options) > 0) && !bytes.Contains(first, []byte(`="`)) && !bytes.Contains(first, []byte("cert-authority")) {
		key, _, options, _, err = ssh.ParseAuthorizedKey(line[len(first):])
	}
	if err != nil {
		return nil, false, errors.New("this is not an SSH public key")
	}
	forUs = true
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if !strings.EqualFold(name, "namespaces") {
			return nil, false, fmt.Errorf("the option %s is not supported", name)
		}
		patterns := strings.Split(strings.Trim(value, `"`), ",")
		matches := func(name string) bool {
			return slices.ContainsFunc(patterns, func(p string) bool { return (p != "" && p[0] == '!') == (name[0] == '!') && matchName(p, name) })
		}
		forUs = matches(Namespace) && !matches("!"+Namespace)
	}
	return key, forUs, nil
}
