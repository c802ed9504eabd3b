package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"sync"
)

// ReadCA gives the certificates in a PEM file.
func ReadCA(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// trusting reads its CA for each request. The file may be renewed, or be written by the program, which must be able to start without it.
type trusting struct {
	file  string
	model *http.Transport

	mu      sync.Mutex
	present *http.Transport
}

func (t *trusting) RoundTrip(request *http.Request) (*http.Response, error) {
	pool, err := ReadCA(t.file)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return t.transportFor(pool).RoundTrip(request)
}

func (t *trusting) transportFor(pool *x509.CertPool) *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.present != nil {
		if t.present.TLSClientConfig.RootCAs.Equal(pool) {
			return t.present
		}
		t.present.CloseIdleConnections()
	}
	t.present = t.model.Clone()
	t.present.TLSClientConfig = &tls.Config{RootCAs: pool}
	return t.present
}

// CloseIdleConnections is called by http.Client's method of that name.
func (t *trusting) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.present != nil {
		t.present.CloseIdleConnections()
	}
}
