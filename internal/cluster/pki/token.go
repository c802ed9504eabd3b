package pki

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

const tokenPrefix = "tend1"

// ErrOtherCluster says that a server's CA is not the one that a token pins.
var ErrOtherCluster = errors.New("the server's CA is not the one that the token pins")

// Token lets a node join. It is a client certificate with its key, so the secret
// is proved in the TLS handshake and never sent, and the store keeps only an ID.
type Token struct {
	// Addresses are those of the voters.
	Addresses   []string
	authority   ed25519.PublicKey
	seed        []byte
	certificate []byte
}

// NewToken makes a token. The store's record of it says what it allows, and for how long.
func (a Authority) NewToken(addresses []string) (t Token, err error) {
	t = Token{Addresses: addresses, seed: newSeed()}
	if t.authority, err = a.Key.Public(); err != nil {
		return t, err
	}
	t.certificate, err = a.sign(&x509.Certificate{
		Subject: pkix.Name{OrganizationalUnit: []string{tokenUnit}}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, t.public())
	return t, err
}

func (t Token) public() ed25519.PublicKey {
	return ed25519.NewKeyFromSeed(t.seed).Public().(ed25519.PublicKey)
}

// ID names the token. It is no secret.
func (t Token) ID() string { return TokenID(t.public()) }

// TokenID gives the ID of the token that has a key.
func TokenID(key ed25519.PublicKey) string { return Fingerprint(key)[:16] }

// Text gives the token as one word: version, ID, body and checksum.
func (t Token) Text() string {
	body := slices.Concat([]byte(strings.Join(t.Addresses, ",")+"\n"), t.authority, t.seed, t.certificate)
	return fmt.Sprintf("%s.%s.%s.%08x", tokenPrefix, t.ID(), base64.RawURLEncoding.EncodeToString(body), crc32.ChecksumIEEE(body))
}

// ParseToken undoes Text. Its errors do not quote the text, which is a secret.
func ParseToken(text string) (Token, error) {
	text = strings.TrimSpace(text)
	parts := strings.Split(text, ".")
	if version, err := strconv.Atoi(strings.TrimPrefix(parts[0], "tend")); err == nil && version > 1 && strings.HasPrefix(text, "tend") {
		return Token{}, errors.New("that join token is from a later release; use a newer tend")
	} else if parts[0] != tokenPrefix {
		return Token{}, errors.New("that is not a join token: one starts with " + tokenPrefix + ", and comes from tend cluster token")
	}
	damaged := errors.New("the join token is damaged or cut short")
	if len(parts) != 4 {
		return Token{}, damaged
	}
	body, _ := base64.RawURLEncoding.DecodeString(parts[2])
	addresses, rest, _ := strings.Cut(string(body), "\n")
	const keys = ed25519.PublicKeySize + ed25519.SeedSize
	if len(rest) <= keys {
		return Token{}, damaged
	}
	t := Token{
		Addresses: strings.Split(addresses, ","), authority: []byte(rest[:ed25519.PublicKeySize]),
		seed: []byte(rest[ed25519.PublicKeySize:keys]), certificate: []byte(rest[keys:]),
	}
	if t.Text() != text {
		return Token{}, damaged
	}
	return t, nil
}

// Pins reports whether the token's CA is among some certificates.
func (t Token) Pins(trust []string) bool {
	return slices.ContainsFunc(trust, func(text string) bool {
		certificate, err := parseCertificate(text)
		return err == nil && t.authority.Equal(certificate.PublicKey)
	})
}

// Client proves the token, and believes only voters under the CA that it pins. It calls stranger for a server under another.
func (t Token) Client(stranger func()) *tls.Config {
	own := &tls.Certificate{Certificate: [][]byte{t.certificate}, PrivateKey: ed25519.NewKeyFromSeed(t.seed)}
	return clientConfig(func() *tls.Certificate { return own }, func(chain []*x509.Certificate) error {
		for _, certificate := range chain[1:] {
			if t.authority.Equal(certificate.PublicKey) {
				roots := x509.NewCertPool()
				roots.AddCert(certificate)
				return verifyVoter(chain[0], roots)
			}
		}
		stranger()
		return ErrOtherCluster
	})
}
