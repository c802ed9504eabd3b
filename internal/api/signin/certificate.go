package signin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"sync"
	"time"

	"tend/internal/host/durable"
)

const (
	// certificateLifetime is within the 825 days that Apple's systems accept under a private CA.
	certificateLifetime = 820 * 24 * time.Hour
	renewalMargin       = 7 * 24 * time.Hour
	clockMargin         = 24 * time.Hour
)

// Certificate is a lone node's own, kept in a file. Its CA's key is thrown away after that one
// signature, so a browser that trusts the CA cannot be misled about any other site.
type Certificate struct {
	Path string
	// Hosts are the names and addresses that it must have.
	Hosts []string

	mu   sync.Mutex
	pair *tls.Certificate
}

// Get makes one if there is none, or if it is about to expire or lacks a host.
func (c *Certificate) Get() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pair == nil {
		text, err := durable.Read(c.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if pair, err := tls.X509KeyPair(text, text); err == nil && len(pair.Certificate) == 2 {
			c.pair = &pair
		}
	}
	if c.pair != nil && c.suits(c.pair.Leaf) {
		return c.pair, nil
	}
	text, err := issue(c.Hosts)
	if err == nil {
		err = durable.Write(c.Path, text, 0o600)
	}
	if err != nil && c.pair != nil && time.Now().Before(c.pair.Leaf.NotAfter) {
		// A full disk is when the console is needed.
		return c.pair, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot make the console's certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(text, text)
	if err == nil {
		c.pair = &pair
	}
	return c.pair, err
}

// CAOf gives, as PEM, what a client must trust for a certificate that Get has given.
func CAOf(pair *tls.Certificate) string { return string(encode("CERTIFICATE", pair.Certificate[1])) }

func (c *Certificate) suits(leaf *x509.Certificate) bool {
	return time.Until(leaf.NotAfter) > renewalMargin && time.Now().After(leaf.NotBefore) &&
		!slices.ContainsFunc(c.Hosts, func(host string) bool { return leaf.VerifyHostname(host) != nil })
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// issue gives a certificate, its CA and its key, as PEM.
func issue(hosts []string) ([]byte, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return nil, err
	}
	from := time.Now().Add(-clockMargin)
	until := from.Add(certificateLifetime)
	ca := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"tend"}, CommonName: "tend console CA " + rand.Text()[:8]}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte(rand.Text()[:20]),
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"tend"}, CommonName: "tend console"}, NotBefore: from, NotAfter: until,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(encode("CERTIFICATE", leafDER), encode("CERTIFICATE", caDER), encode("PRIVATE KEY", keyDER)), errors.Join(caErr, leafErr, keyErr)
}
