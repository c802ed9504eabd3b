package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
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
	// mostFromOne keeps one address from taking all the connections, and mostStreams is for each that speaks HTTP/2.
	mostFromOne = 128
	mostStreams = 32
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
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug), HTTP2: &http.HTTP2Config{MaxConcurrentStreams: mostStreams},
	}
	shared := &fairListener{Listener: netutil.LimitListener(port, mostConnections), exempt: s.SignIn.isProxy, open: map[string]int{}}
	// Over HTTP/1.1 a browser has six connections for all its tabs, which their streams would soon use up.
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificates.choose, NextProtos: []string{"h2", "http/1.1"}}
	var serving sync.WaitGroup
	serving.Go(func() {
		// It retries what is temporary, and otherwise ends only through stop.
		_ = server.Serve(tls.NewListener(shared, secure))
	})
	return func() {
		server.Close()
		serving.Wait()
	}, nil
}

// fairListener closes at once a connection from an address that has its share.
type fairListener struct {
	net.Listener
	exempt func(netip.Addr) bool

	mu   sync.Mutex
	open map[string]int
}

type countedConn struct {
	net.Conn
	leave func()
}

func (c countedConn) Close() error {
	c.leave()
	return c.Conn.Close()
}

func (l *fairListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := peer(conn.RemoteAddr().String())
		if l.exempt(from) {
			return conn, nil
		}
		key := network(from)
		counted := countedConn{conn, sync.OnceFunc(func() { l.count(key, -1) })}
		if l.count(key, 1) <= mostFromOne {
			return counted, nil
		}
		counted.Close()
	}
}

func (l *fairListener) count(key string, change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[key] += change; l.open[key] == 0 {
		delete(l.open, key)
	}
	return l.open[key]
}
