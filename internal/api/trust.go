package api

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

const connectLimit = 5 * time.Second

// ErrStranger is for a server whose certificate is not under the CA.
var ErrStranger = errors.New("its certificate is not trusted")

// Trust says which servers get a token. With neither field, it is those that the system's CAs vouch for.
type Trust struct {
	// CA is PEM.
	CA string `json:"ca,omitempty"`
	// Pin is what Pins gives for a CA, or several of those with commas between them.
	Pin string `json:"pin,omitempty"`
}

func pinOf(certificate *x509.Certificate) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
}

// Pins names the keys of the certificates in some PEM.
func Pins(ca string) string {
	var pins []string
	for block, rest := pem.Decode([]byte(ca)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			pins = append(pins, pinOf(certificate))
		}
	}
	return strings.Join(pins, ",")
}

// Door gives the way to the API at a HOST:PORT or an https URL. It asks for the certificate of serverName, if that is set.
func (t Trust) Door(address, serverName, token string) (Door, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(address, "https://"), "/")
	if strings.ContainsAny(address, "/?#@ ") || address == "" {
		return Door{}, errors.New("the API's address must be HOST:PORT, or that after https://")
	}
	if t.CA != "" && Pins(t.CA) == "" {
		return Door{}, errors.New("the CA has no certificate; tend api ca prints the cluster's")
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	if t.Pin != "" {
		serverName = Alias
	}
	return Door{Name: address, URL: "https://" + address, Token: token, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext,
		TLSHandshakeTimeout: connectLimit, ExpectContinueTimeout: requestLimit, IdleConnTimeout: headerLimit,
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, ServerName: serverName,
			// The usual check knows neither pins nor the alias. This one takes its place.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				return t.verify(state.PeerCertificates, cmp.Or(serverName, host))
			},
		},
	}}, nil
}

func (t Trust) verify(chain []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
	if t != (Trust{}) {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM([]byte(t.CA))
		if chain[0].VerifyHostname(Alias) == nil {
			options.DNSName = Alias
		}
	}
	for _, certificate := range chain[1:] {
		if options.Intermediates.AddCert(certificate); strings.Contains(t.Pin, pinOf(certificate)) {
			options.Roots.AddCert(certificate)
		}
	}
	if _, err := chain[0].Verify(options); err != nil {
		return fmt.Errorf("%w: %w", ErrStranger, err)
	}
	return nil
}
