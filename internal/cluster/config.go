package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

// Config describes a node. All but StateDir, Name, Labels and Log may be left out once it is a member.
type Config struct {
	StateDir, Name string
	// Labels are the node's own. See Identify.
	Labels map[string]string
	Log    *slog.Logger
	// Lasting is set in a daemon. Any other node is only ever a client.
	Lasting bool
	// ReadOnly is set when the node must not post, campaign or lock, as in a plan or an audit.
	ReadOnly bool

	// Init, Token and External are the ways to become a member.
	Init bool
	// Token gives the text of a join token. A member does without if that fails.
	Token    func() (string, error)
	External External
	// Listen is where the node serves when it votes, and Advertise how others reach that.
	Listen, Advertise string
	// Settings become those of a cluster that the node founds. ExportGrace is also the node's own.
	Settings fleet.Settings

	limits  voter.Limits
	history time.Duration
}

// Alone reports whether a node has nothing to do with any cluster.
func (c Config) Alone(stateDir string) bool {
	d, err := homeIn(stateDir).load()
	return err == nil && d.Version == 0 && !c.Init && c.Token == nil && !c.External.given()
}

// External is an etcd that tend does not run.
type External struct {
	Endpoints []string `json:"endpoints"`
	// CA, Certificate and Key are the paths of PEM files.
	CA          string `json:"ca,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
}

func (e External) given() bool { return len(e.Endpoints) > 0 }

// tls reads the files for each new connection, so that they can be renewed. It is nil only if every endpoint asks for no TLS.
func (e External) tls() (*tls.Config, error) {
	plain := func(endpoint string) bool {
		return strings.HasPrefix(endpoint, "http://") || strings.HasPrefix(endpoint, "unix:")
	}
	if slices.ContainsFunc(e.Endpoints, plain) {
		if e.CA+e.Certificate+e.Key != "" || slices.ContainsFunc(e.Endpoints, func(endpoint string) bool { return !plain(endpoint) }) {
			return nil, errors.New("--etcd has an endpoint without TLS, beside others with it or TLS files")
		}
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.CA != "" {
		text, err := os.ReadFile(e.CA)
		if err != nil {
			return nil, fmt.Errorf("--etcd-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--etcd-ca: %s has no certificate", e.CA)
		}
	}
	if e.Certificate != "" || e.Key != "" {
		pair, err := tls.LoadX509KeyPair(e.Certificate, e.Key)
		if err != nil {
			return nil, fmt.Errorf("--etcd-cert and --etcd-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// place is where a node serves when it votes. It is zero for one that never does.
type place struct {
	Listen  string `json:"listen,omitempty"`
	Address string `json:"address,omitempty"`
}

// place works out the node's place from its flags, and from the one it had.
func (c Config) place(before place) (place, error) {
	p := place{c.Listen, c.Advertise}
	switch {
	case p.Listen == "" && p.Address == "":
		return before, nil
	case p.Listen == "" && before.Listen == "":
		return p, errors.New("--advertise needs --listen")
	case p.Listen == "":
		p.Listen = before.Listen
	}
	host, port, err := net.SplitHostPort(p.Listen)
	if err != nil {
		return p, fmt.Errorf("--listen: %q is not HOST:PORT", p.Listen)
	}
	if err := store.CheckAddress(p.local()); err != nil {
		return p, fmt.Errorf("--listen: %w", err)
	}
	if p.Address == "" && !isWildcard(host) {
		p.Address = p.Listen
	} else if p.Address == "" {
		if host, err = soleAddress(before.Address); err != nil {
			return p, err
		}
		p.Address = net.JoinHostPort(host, port)
	}
	if err := store.CheckAddress(p.Address); err != nil {
		return p, fmt.Errorf("--advertise: %w", err)
	}
	return p, nil
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// local gives the address at which the node reaches itself, which an advertised one may not be.
func (p place) local() string {
	if host, port, _ := net.SplitHostPort(p.Listen); isWildcard(host) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return p.Listen
}

// soleAddress gives the host's address if there can be no doubt: the one it had before, or else its only one.
func soleAddress(before string) (string, error) {
	prefixes, err := net.InterfaceAddrs()
	if err != nil {
		return "", fmt.Errorf("cannot find this host's address: %w; use --advertise", err)
	}
	var hosts []string
	for _, text := range prefixes {
		if prefix, err := netip.ParsePrefix(text.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			hosts = append(hosts, prefix.Addr().String())
		}
	}
	switch host, _, _ := net.SplitHostPort(before); {
	case slices.Contains(hosts, host):
		return host, nil
	case len(hosts) == 1:
		return hosts[0], nil
	case host != "":
		// The network may not be up yet, and enforcement must not wait for it.
		return host, nil
	}
	return "", fmt.Errorf("--listen names no host, and this one has the addresses %q; say which with --advertise HOST:PORT", hosts)
}
