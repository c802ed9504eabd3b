package revision

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"tend/internal/model/fleet"
)

// keyOf gives one of a series of keys, with its line for a file of signers.
func keyOf(t *testing.T, seed byte) (ed25519.PrivateKey, ssh.Signer, string) {
	key := ed25519.NewKeyFromSeed([]byte(noise(seed, ed25519.SeedSize)))
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return key, signer, string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
}

func signaturesAreCheckedOnUse(t *testing.T, voter, client fleet.Store) {
	_, operator, line := keyOf(t, 1)
	_, stranger, strangerLine := keyOf(t, 2)
	cache := &Cache{Dir: t.TempDir(), SignersFile: filepath.Join(files{"signers": line}.write(t), "signers")}
	r, other := files{"main.tend": "a"}.pack(t), files{"main.tend": "b"}.pack(t)
	down := &meter{Store: client}
	ship := func() error {
		must(t, NewShelf(voter).Put(t.Context(), r))
		_, err := cache.Get(t.Context(), NewShelf(down), r.ID())
		return err
	}
	// A voter moves a good signature from another revision.
	must(t, other.Sign(operator))
	_, err := voter.Commit(t.Context(), nil, fleet.Write{Key: signaturesOf(r.ID()) + "moved", Value: other.Signatures()})
	must(t, err)
	wantError(t, ship(), ErrUnsigned, "has no signature")
	must(t, r.Sign(stranger))
	wantError(t, ship(), ErrUnsigned, "signed only by "+ssh.FingerprintSHA256(stranger.PublicKey()))
	if down.read.Load() > 0 {
		t.Error("an unsigned revision was fetched")
	}
	r.signatures = nil
	must(t, r.Sign(operator))
	must(t, ship())

	offline := func() error { _, err := cache.Get(t.Context(), nil, r.ID()); return err }
	must(t, os.RemoveAll(cache.path(r.ID(), treeName)))
	must(t, offline())
	must(t, offline())
	_, _, thirdLine := keyOf(t, 3)
	must(t, os.WriteFile(cache.SignersFile, []byte(thirdLine), 0o644))
	wantError(t, offline(), ErrUnsigned, "signed only by")
	must(t, os.WriteFile(cache.SignersFile, []byte(strangerLine), 0o644))
	must(t, offline())
	must(t, os.Remove(cache.SignersFile))
	wantError(t, offline(), ErrUnsigned, "cannot read")
}

func TestSignaturesAreThoseOfSSHKeygen(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{"ed25519", "ecdsa", "rsa -b 2048"} {
		dir, r := t.TempDir(), files{"main.tend": ""}.pack(t)
		sign := fmt.Sprintf("echo %s | ssh-keygen -q -Y sign -f key -n ", r.ID())
		shell(t, dir, "ssh-keygen -q -N '' -f key -t "+algorithm+`; echo "ops $(cat key.pub)" > signers`, "ssh-keygen")
		wantError(t, r.AddSignatures(shell(t, dir, sign+"git")), ErrInvalid, `the namespace "git"`)
		must(t, r.AddSignatures(shell(t, dir, sign+Namespace)))
		if keys, err := ReadSigners(filepath.Join(dir, "signers")); err != nil || !r.signatures.by(keys[0]) {
			t.Errorf("%s: the signer is not found: %v", algorithm, err)
		}

		r.signatures = nil
		signer, release, err := LoadSigner(filepath.Join(dir, "key"), nil)
		must(t, err)
		must(t, r.Sign(signer))
		release()
		must(t, os.WriteFile(filepath.Join(dir, "sig"), r.Signatures(), 0o644))
		shell(t, dir, fmt.Sprintf("echo %s | ssh-keygen -Y verify -f signers -I ops -s sig -n %s", r.ID(), Namespace))
	}
}

func TestSignaturesTravelInTheTree(t *testing.T) {
	r := files{"main.tend": "a"}.pack(t)
	for _, seed := range []byte{1, 2, 1} {
		_, signer, _ := keyOf(t, seed)
		must(t, r.Sign(signer))
	}
	var archive bytes.Buffer
	must(t, r.WriteArchive(&archive))
	read, err := ReadArchive(&archive)
	must(t, err)
	defer read.Close()
	for _, got := range []*Revision{read, files{"main.tend": "a", SignatureName: string(r.Signatures())}.pack(t)} {
		if got.ID() != r.ID() || len(got.SignedBy()) != 2 {
			t.Errorf("%s is signed by %v", got.ID(), got.SignedBy())
		}
	}
	edited := files{"main.tend": "b", SignatureName: string(r.Signatures())}.pack(t)
	if len(edited.SignedBy()) > 0 || !strings.Contains(strings.Join(edited.Notes(), ""), "is not of this revision") {
		t.Errorf("an edited tree is signed by %v, with the notes %q", edited.SignedBy(), edited.Notes())
	}
	edited.signatures = r.signatures
	must(t, edited.WriteArchive(&archive))
	_, err = ReadArchive(&archive)
	wantError(t, err, ErrInvalid, "is not of this revision")
}

func TestKeysThatAreLockedOrInAnAgent(t *testing.T) {
	key, _, line := keyOf(t, 1)
	_, _, otherLine := keyOf(t, 2)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open"))
	must(t, err)
	t.Chdir(files{"key": string(pem.EncodeToMemory(block)), "key.pub": line, "other.pub": otherLine}.write(t))
	sign := func(path string, passphrase func() ([]byte, error)) error {
		signer, release, err := LoadSigner(path, passphrase)
		if err != nil {
			return err
		}
		defer release()
		return files{"main.tend": ""}.pack(t).Sign(signer)
	}
	t.Setenv("SSH_AUTH_SOCK", "")
	wantError(t, sign("key", nil), nil, "needs a passphrase")
	wantError(t, sign("key.pub", nil), nil, "no SSH agent")
	must(t, sign("key", func() ([]byte, error) { return []byte("open"), nil }))

	ring := agent.NewKeyring()
	must(t, ring.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", "agent")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(ring, conn) // It ends when the client hangs up.
			conn.Close()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", "agent")
	must(t, sign("key", nil))
	must(t, sign("key.pub", nil))
	wantError(t, sign("other.pub", nil), nil, "does not have it")
}

func TestFilesOfSigners(t *testing.T) {
	_, _, key := keyOf(t, 1)
	for start, want := range map[string]string{
		"": "", "# note\n\n": "", "a@example.com,b ": "", `ops namespaces="git,tend-*" `: "", `namespaces="tend-revision" `: "",
		`ops namespaces="git" `: "no key that may sign", `ops namespaces="*,!tend-revision" `: "no key that may sign", "# ": "no key that may sign",
		`ops valid-before="20200101" `: "valid-before is not supported", "ops cert-authority ": "cert-authority is not", "cert-authority ": "cert-authority is not",
		"nonsense\n": "line 1: this is not an SSH public key",
	} {
		keys, err := ReadSigners(filepath.Join(files{"signers": start + key}.write(t), "signers"))
		if want != "" {
			wantError(t, err, nil, want)
		} else if len(keys) != 1 {
			t.Errorf("%q: %v", start, err)
		}
	}
}
