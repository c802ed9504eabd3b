package daemon

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/api/signin"
	"tend/internal/observe/history"
)

// ConsoleOptions are for the console and its sign-in.
type ConsoleOptions struct {
	// Listen, if set, is the HOST:PORT of a lone node's console.
	Listen string
	// The rest is as in api.SignInConfig.
	URL      string
	Proxies  []netip.Prefix
	Lifetime time.Duration
	OIDC     *signin.OIDC
	LDAP     *signin.LDAP
}

// tokens are the cluster's, or else the node's own.
func (d *daemon) tokens() access.Tokens {
	if d.node.IsMember() {
		return access.Tokens{Store: d.node.Store()}
	}
	return access.Tokens{Store: &access.File{Path: filepath.Join(d.StateDir, "access.json")}}
}

func (d *daemon) signInConfig() api.SignInConfig {
	o := d.Console
	return api.SignInConfig{
		OIDC: o.OIDC, LDAP: o.LDAP, Lifetime: o.Lifetime, URL: o.URL, Proxies: o.Proxies,
		Address: d.consoleAddress, LoneCA: d.loneCA, Guesses: api.NewGuesses(),
		Record: func(event history.Event) { d.record(event) },
	}
}

func (d *daemon) hasLoneConsole() bool { return d.Console.Listen != "" && !d.node.IsMember() }

func (d *daemon) consoleAddress() string {
	if d.hasLoneConsole() {
		_, port, _ := net.SplitHostPort(d.Console.Listen)
		return net.JoinHostPort(d.Console.hosts()[0], port)
	}
	post, _ := d.node.Post()
	for _, voter := range post.Voters {
		if voter.Name == d.Name {
			return voter.Address
		}
	}
	return post.Listen
}

// hosts are those of a lone node's certificate, the one to tell people first. Those of the loopback are for tunnels.
func (o ConsoleOptions) hosts() []string {
	host, _, _ := net.SplitHostPort(o.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		if host, _ = os.Hostname(); host == "" {
			host = "localhost"
		}
	}
	hosts := []string{host, api.Alias, "localhost", "127.0.0.1", "::1"}
	if public, err := url.Parse(o.URL); err == nil && o.URL != "" {
		hosts = append(hosts, public.Hostname())
	}
	return hosts
}

// loneCA leaves its failure to the warnings, since every command asks for the CA and few need it.
func (d *daemon) loneCA() string {
	if !d.hasLoneConsole() {
		return ""
	}
	pair, _ := d.office.certificates.Cluster(context.Background())
	if pair == nil {
		return ""
	}
	return signin.CAOf(pair)
}

// openConsole is called once d.office exists.
func (d *daemon) openConsole(ctx context.Context) (stop func(), err error) {
	for _, warning := range d.signInWarnings() {
		d.Log.Warn(warning)
	}
	if !d.hasLoneConsole() {
		if d.Console.Listen != "" {
			d.Log.Warn("--console is ignored in a cluster, where every voter serves the console on the API's port")
		}
		return func() {}, nil
	}
	own := &signin.Certificate{Path: filepath.Join(d.StateDir, "console.pem"), Hosts: d.Console.hosts()}
	d.office.certificates.Cluster = func(context.Context) (*tls.Certificate, error) { return own.Get() }
	d.Log.Info("serving the console; tend console prints a link to it", "address", d.Console.Listen)
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { d.office.listen(ctx, d.Console.Listen) })
	return func() {
		cancel()
		serving.Wait()
	}, nil
}

func (d *daemon) signInWarnings() []string {
	return append(d.Console.OIDC.Warnings(), d.Console.LDAP.Warnings()...)
}

func (d *daemon) consoleWarnings() []string {
	warnings := d.signInWarnings()
	// A member has the rest among those of its cluster.
	if !d.hasLoneConsole() {
		return warnings
	}
	warnings = append(warnings, d.office.warnings()...)
	if _, err := d.office.certificates.Cluster(context.Background()); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}
