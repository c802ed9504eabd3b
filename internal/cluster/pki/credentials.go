package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"sync/atomic"
)

// Papers are what a node proves itself with, and whom it believes.
type Papers struct {
	Key Key
	// Certificate is as Issue gives it.
	Certificate string
	Trust       []string
}

// Credentials are a node's present Papers. Each handshake uses the latest, so they change without a restart.
type Credentials struct{ present atomic.Pointer[parsedPapers] }

type parsedPapers struct {
	Papers
	pair  tls.Certificate
	roots *x509.CertPool
}

// Set replaces the papers, unless they are damaged.
func (c *Credentials) Set(papers Papers) error {
	pair, err := tls.X509KeyPair([]byte(papers.Certificate), []byte(papers.Key))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(strings.Join(papers.Trust, ""))) {
		return errors.New("no CA is trusted")
	}
	c.present.Store(&parsedPapers{papers, pair, roots})
	return nil
}

// Papers gives what was last set.
func (c *Credentials) Papers() Papers { return c.present.Load().Papers }

// Holder describes the node's own certificate.
func (c *Credentials) Holder() Holder { return HolderOf(c.present.Load().pair.Leaf) }

// Server demands a certificate from a trusted CA. What its holder may do is decided for each request.
func (c *Credentials) Server(protocol string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		present := c.present.Load()
		return &tls.Config{
			MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, SessionTicketsDisabled: true,
			Certificates: []tls.Certificate{present.pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: present.roots,
		}, nil
	}}
}

// Client believes only voters.
func (c *Credentials) Client() *tls.Config {
	return clientConfig(
		func() *tls.Certificate { return &c.present.Load().pair },
		func(chain []*x509.Certificate) error { return verifyVoter(chain[0], c.present.Load().roots) },
	)
}

func clientConfig(own func() *tls.Certificate, verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own(), nil },
		// The usual check is of the address that was dialled, and against a fixed set of CAs. This one takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
}

func verifyVoter(certificate *x509.Certificate, roots *x509.CertPool) error {
	_, err := certificate.Verify(x509.VerifyOptions{Roots: roots, DNSName: VoterName})
	return err
}
