package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// Alias is in the certificate that the cluster gives each voter's API, so that a client can check one at any address.
	Alias = "api.tend.invalid"
	// mostConnections leaves the daemon its descriptors, whatever comes to the port.
	mostConnections = 512
	mostHeaderBytes = 32 << 10
	headerLimit     = 10 * time.Second
)

// Certificates are those that a voter may show.
type Certificates struct {
	Cluster func(context.Context) (*tls.Certificate, error)
	// File and KeyFile, if set, hold the operator's own. It is shown to those who ask for a name or an address that it has.
	File, KeyFile string

	mu   sync.Mutex
	last *tls.Certificate
}

// Own reads the files each time, so that they can be renewed. While they do not fit, it gives an error and the last pair that did.
func (c *Certificates) Own() (*tls.Certificate, error) {
	if c.File == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.File, c.KeyFile)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		return c.last, fmt.Errorf("--api-cert and --api-key: %w", err)
	}
	c.last = &pair
	return c.last, nil
}

func (c *Certificates) choose(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	local, _, _ := net.SplitHostPort(hello.Conn.LocalAddr().String())
	if own, _ := c.Own(); own != nil && own.Leaf.VerifyHostname(cmp.Or(hello.ServerName, local)) == nil {
		return own, nil
	}
	return c.Cluster(hello.Context())
}

// Listen serves over TLS until stop is called.
func (s *Server) Listen(address string, certificates *Certificates) (stop func(), err error) {
	port, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: headerLimit, IdleTimeout: time.Minute, MaxHeaderBytes: mostHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificates.choose, NextProtos: []string{"http/1.1"}}
	var serving sync.WaitGroup
	serving.Go(func() {
		// It retries what is temporary, and otherwise ends only through stop.
		_ = server.Serve(tls.NewListener(netutil.LimitListener(port, mostConnections), secure))
	})
	return func() {
		server.Close()
		serving.Wait()
	}, nil
}
