package office

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/api/signin"
	"tend/internal/base/routine"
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
func (o *Office) tokens() access.Tokens {
	if o.Node.IsMember() {
		return access.Tokens{Store: o.Node.Store()}
	}
	return access.Tokens{Store: &access.File{Path: filepath.Join(o.StateDir, "access.json")}}
}

func (o *Office) signInConfig() api.SignInConfig {
	c := o.Console
	return api.SignInConfig{
		OIDC: c.OIDC, LDAP: c.LDAP, Lifetime: c.Lifetime, URL: c.URL, Proxies: c.Proxies,
		Address: o.consoleAddress, LoneCA: o.loneCA, Guesses: api.NewGuesses(), Record: o.Record,
	}
}

func (o *Office) hasLoneConsole() bool { return o.Console.Listen != "" && !o.Node.IsMember() }

func (o *Office) consoleAddress() string {
	if o.hasLoneConsole() {
		_, port, _ := net.SplitHostPort(o.Console.Listen)
		return net.JoinHostPort(o.Console.hosts()[0], port)
	}
	post, _ := o.Node.Post()
	for _, voter := range post.Voters {
		if voter.Name == o.Name {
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
func (o *Office) loneCA() string {
	if !o.hasLoneConsole() {
		return ""
	}
	pair, _ := o.certificates.Cluster(context.Background())
	if pair == nil {
		return ""
	}
	return signin.CAOf(pair)
}

// OpenConsole serves a lone node's console, if it has one.
func (o *Office) OpenConsole(ctx context.Context) (stop func()) {
	for _, warning := range o.signInWarnings() {
		o.Log.Warn(warning)
	}
	if !o.hasLoneConsole() {
		if o.Console.Listen != "" {
			o.Log.Warn("--console is ignored in a cluster, where every voter serves the console on the API's port")
		}
		return func() {}
	}
	own := &signin.Certificate{Path: filepath.Join(o.StateDir, "console.pem"), Hosts: o.Console.hosts()}
	o.certificates.Cluster = func(context.Context) (*tls.Certificate, error) { return own.Get() }
	o.Log.Info("serving the console; tend console prints a link to it", "address", o.Console.Listen)
	return routine.Start(ctx, func(ctx context.Context) { o.listen(ctx, o.Console.Listen) })
}

func (o *Office) signInWarnings() []string {
	return append(o.Console.OIDC.Warnings(), o.Console.LDAP.Warnings()...)
}

// ConsoleWarnings are for the node's status.
func (o *Office) ConsoleWarnings() []string {
	warnings := o.signInWarnings()
	// A member has the rest among those of its cluster.
	if !o.hasLoneConsole() {
		return warnings
	}
	warnings = append(warnings, o.Warnings()...)
	if _, err := o.certificates.Cluster(context.Background()); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}
