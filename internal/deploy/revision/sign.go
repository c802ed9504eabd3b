package revision

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"tend/internal/model/deploy"
)

const (
	// SignatureName is the file, at the top of a tree, with its signatures. It is no part of the revision.
	SignatureName = "tend.sig"
	// Namespace is that of the signatures, as `ssh-keygen -Y sign -n` takes it.
	Namespace = "tend-revision"

	maxSignatureFile = 64 << 10
	maxSignatures    = 16
)

// message is what is signed: the ID, as a line.
func message(id deploy.RevisionID) io.Reader { return strings.NewReader(string(id) + "\n") }

// signatures have been verified for one revision, whoever made them. Each is by another key.
type signatures []*sshsig.Signature

func (s signatures) with(more ...*sshsig.Signature) signatures {
	for _, next := range more {
		if !s.by(next.PublicKey) {
			s = append(s, next)
		}
	}
	return s
}

func (s signatures) by(key ssh.PublicKey) bool {
	return slices.ContainsFunc(s, func(one *sshsig.Signature) bool { return sameKey(one.PublicKey, key) })
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func (s signatures) armor() (text []byte) {
	for _, one := range s {
		text = append(text, sshsig.Armor(one)...)
	}
	return text
}

// parseSignatures fails unless there is one at least, and all are of the revision.
func parseSignatures(text []byte, id deploy.RevisionID) (all signatures, err error) {
	for len(all) == 0 || len(bytes.TrimSpace(text)) > 0 {
		var block *pem.Block
		if block, text = pem.Decode(text); block == nil || block.Type != sshsig.PEMType {
			return nil, invalid("the signature is not one that `ssh-keygen -Y sign` would make")
		}
		one, err := sshsig.ParseSignature(block.Bytes)
		switch {
		case err != nil:
			return nil, invalid("the signature is damaged: %w", err)
		case one.Namespace != Namespace:
			return nil, invalid("the signature is for the namespace %.40q, not %q", one.Namespace, Namespace)
		case sshsig.Verify(message(id), one, one.PublicKey, one.HashAlgorithm, Namespace) != nil:
			return nil, invalid("the signature by %s is not of this revision, %s", ssh.FingerprintSHA256(one.PublicKey), id)
		}
		all = all.with(one)
	}
	return all, nil
}

// Sign adds a signature.
func (r *Revision) Sign(signer ssh.Signer) error {
	signature, err := sshsig.Sign(message(r.id), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return fmt.Errorf("cannot sign: %w", err)
	}
	return r.AddSignatures(sshsig.Armor(signature))
}

// AddSignatures takes what `ssh-keygen -Y sign` wrote, once or more. If one is not of this revision, none is added.
func (r *Revision) AddSignatures(armored []byte) error {
	more, err := parseSignatures(armored, r.id)
	if err != nil {
		return err
	}
	all := r.signatures.with(more...)
	if len(all) > maxSignatures {
		return invalid("it may come with %d signatures", maxSignatures)
	}
	r.signatures = all
	return nil
}

// Signatures gives the content for a file named SignatureName.
func (r *Revision) Signatures() []byte { return r.signatures.armor() }

// SignedBy lists the fingerprints of the keys that have signed.
func (r *Revision) SignedBy() []string { return r.signatures.fingerprints() }

func (s signatures) fingerprints() (all []string) {
	for _, one := range s {
		all = append(all, ssh.FingerprintSHA256(one.PublicKey))
	}
	return all
}
