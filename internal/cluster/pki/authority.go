// Package pki is the cluster's certificates and join tokens.
package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"strconv"
	"time"
)

const (
	// VoterName is the DNS name that only the certificates of voters and learners carry. Addresses are in no certificate.
	VoterName = "voter.tend.invalid"
	// Lifetime is that of a node's certificate. It is renewed after a third of that.
	Lifetime = 365 * 24 * time.Hour

	authorityLifetime = 10 * Lifetime
	tokenUnit         = "token"
)

// Key is a private key, as PEM.
type Key string

// NewKey makes a key.
func NewKey() Key { return keyFromSeed(newSeed()) }

func newSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func keyFromSeed(seed []byte) Key {
	// It fails only for a type of key that it does not know.
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed))
	return Key(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (k Key) parse() (ed25519.PrivateKey, error) {
	if block, _ := pem.Decode([]byte(k)); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("the private key is damaged")
}

// Public gives the key's public half.
func (k Key) Public() (ed25519.PublicKey, error) {
	key, err := k.parse()
	if err != nil {
		return nil, err
	}
	return key.Public().(ed25519.PublicKey), nil
}

// Fingerprint names a public key.
func Fingerprint(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:])
}

// Authority is a CA.
type Authority struct {
	Certificate string `json:"certificate"`
	Key         Key    `json:"key"`
}

// CheckClock comes before a CA is made. A host with no battery may start in 1970, and a CA of that date would have expired once the clock is set.
func CheckClock(now time.Time) error {
	const firstRelease = 2026
	if now.UTC().Year() < firstRelease {
		return errors.New("the clock reads " + now.UTC().Format(time.DateOnly) + "; set it first")
	}
	return nil
}

// NewAuthority makes a CA.
func NewAuthority(now time.Time) (Authority, error) {
	seed := newSeed()
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "tend " + Fingerprint(key.Public().(ed25519.PublicKey))[:8]},
		NotBefore: beginning(), NotAfter: now.Add(authorityLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return Authority{Certificate: encodeCertificate(der), Key: keyFromSeed(seed)}, err
}

// beginning starts every certificate, so that a host whose clock is behind is not shut out.
func beginning() time.Time { return time.Unix(0, 0) }

// Issue gives a node's certificate, followed by the CA's. Only with a raftID can it be used to serve.
func (a Authority) Issue(name string, key ed25519.PublicKey, raftID uint64, now time.Time) (string, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: now.Add(Lifetime), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if raftID != 0 {
		template.Subject.SerialNumber, template.DNSNames = strconv.FormatUint(raftID, 16), []string{VoterName}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	der, err := a.sign(template, key)
	return encodeCertificate(der) + a.Certificate, err
}

// sign makes a certificate without an end last as long as the CA.
func (a Authority) sign(template *x509.Certificate, key crypto.PublicKey) ([]byte, error) {
	parent, err := parseCertificate(a.Certificate)
	if err != nil {
		return nil, err
	}
	signer, err := a.Key.parse()
	if err != nil {
		return nil, err
	}
	if template.NotBefore = beginning(); template.NotAfter.IsZero() {
		template.NotAfter = parent.NotAfter
	}
	return x509.CreateCertificate(rand.Reader, template, parent, key, signer)
}

func encodeCertificate(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func parseCertificate(text string) (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the certificate is damaged")
	}
	return x509.ParseCertificate(block.Bytes)
}

// Issuer gives the CA's certificate from what Issue gives.
func Issuer(text string) string {
	_, rest := pem.Decode([]byte(text))
	return string(rest)
}

// IsOld reports whether a CA should be replaced, which is a year before a certificate that it issues would outlast it.
func IsOld(authority string, now time.Time) bool {
	certificate, err := parseCertificate(authority)
	return err == nil && certificate.NotAfter.Sub(now) < 2*Lifetime
}

// HasExpired reports whether nothing that a CA signs is accepted any more.
func (a Authority) HasExpired(now time.Time) bool {
	certificate, err := parseCertificate(a.Certificate)
	return err == nil && now.After(certificate.NotAfter)
}

// Holder is who a certificate was issued to.
type Holder struct {
	// Name is empty for a token.
	Name    string
	Key     ed25519.PublicKey
	RaftID  uint64
	Expires time.Time
}

// HolderOf reads a certificate, and does not verify it.
func HolderOf(certificate *x509.Certificate) Holder {
	holder := Holder{Name: certificate.Subject.CommonName, Expires: certificate.NotAfter}
	holder.Key, _ = certificate.PublicKey.(ed25519.PublicKey)
	holder.RaftID, _ = strconv.ParseUint(certificate.Subject.SerialNumber, 16, 64)
	return holder
}

// ParseHolder is HolderOf for what Issue gives.
func ParseHolder(text string) (Holder, error) {
	certificate, err := parseCertificate(text)
	if err != nil {
		return Holder{}, err
	}
	return HolderOf(certificate), nil
}

// Due reports whether the certificate should be renewed.
func (h Holder) Due(now time.Time) bool { return h.Expires.Sub(now) < 2*Lifetime/3 }
