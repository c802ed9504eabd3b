package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"tend/internal/api/signin"
	"tend/internal/daemon"
	"tend/internal/daemon/office"
)

type consoleFlags struct {
	Console             string        `group:"Console" placeholder:"HOST:PORT" help:"Serve the console and the API on a lone node, over TLS. Voters always do, on the API's port."`
	ConsoleURL          string        `group:"Console" name:"console-url" placeholder:"URL" help:"Where browsers reach the console, if that is through a proxy or by another name."`
	ConsoleTrustedProxy []string      `group:"Console" placeholder:"CIDR" help:"Reverse proxies, whose X-Forwarded-For is believed. Repeats."`
	ConsoleSession      time.Duration `group:"Console" default:"12h" help:"How long a browser stays signed in."`

	OIDCIssuer      string   `group:"Console" name:"oidc-issuer" placeholder:"URL" help:"Offer sign-in at this OpenID Connect provider."`
	OIDCClientID    string   `group:"Console" name:"oidc-client-id" placeholder:"ID" help:"tend's client ID there."`
	OIDCSecretFile  string   `group:"Console" name:"oidc-secret-file" type:"path" placeholder:"FILE" help:"The client's secret, unless it is a public client."`
	OIDCCA          string   `group:"Console" name:"oidc-ca" type:"path" placeholder:"FILE" help:"The provider's CA. Default: the system's."`
	OIDCProxy       string   `group:"Console" name:"oidc-proxy" placeholder:"URL" help:"A proxy to reach the provider through. Default: HTTPS_PROXY."`
	OIDCScopes      []string `group:"Console" name:"oidc-scopes" default:"profile,email" help:"The scopes to ask for, besides openid."`
	OIDCNameClaim   string   `group:"Console" name:"oidc-name-claim" placeholder:"CLAIM" help:"What decisions are recorded under. Default: preferred_username, a verified email, or sub."`
	OIDCGroupsClaim string   `group:"Console" name:"oidc-groups-claim" default:"groups" help:"The claim that lists groups. Dots lead into objects."`
	OIDCGroup       []string `group:"Console" name:"oidc-group" sep:"none" placeholder:"GROUP=ROLE[:ENV],…" help:"Give a group's members roles. Repeats."`

	LDAPURL           []string      `group:"Console" name:"ldap-url" placeholder:"URL" help:"Offer sign-in at this directory: ldaps://HOST, or ldap://HOST with StartTLS. Repeats, for its replicas."`
	LDAPCA            string        `group:"Console" name:"ldap-ca" type:"path" placeholder:"FILE" help:"The directory's CA. Default: the system's."`
	LDAPBindDN        string        `group:"Console" name:"ldap-bind-dn" placeholder:"DN" help:"The account to search with. Default: none."`
	LDAPPasswordFile  string        `group:"Console" name:"ldap-password-file" type:"path" placeholder:"FILE" help:"That account's password."`
	LDAPUserBase      string        `group:"Console" name:"ldap-user-base" placeholder:"DN" help:"Where to search for users."`
	LDAPUserFilter    string        `group:"Console" name:"ldap-user-filter" placeholder:"FILTER" help:"Finds {user}. Default: by uid, sAMAccountName or userPrincipalName."`
	LDAPNameAttribute string        `group:"Console" name:"ldap-name-attribute" placeholder:"NAME" help:"What decisions are recorded under. Default: sAMAccountName or uid."`
	LDAPGroupBase     string        `group:"Console" name:"ldap-group-base" placeholder:"DN" help:"Search for groups here, rather than read memberOf."`
	LDAPGroupFilter   string        `group:"Console" name:"ldap-group-filter" placeholder:"FILTER" help:"Finds the groups of {dn} or {user}. Default: by member, uniqueMember or memberUid."`
	LDAPNested        bool          `group:"Console" name:"ldap-nested" help:"Count the groups that a user's groups are in."`
	LDAPTimeout       time.Duration `group:"Console" name:"ldap-timeout" default:"10s" help:"How long each server gets for a sign-in."`
	LDAPGroup         []string      `group:"Console" name:"ldap-group" sep:"none" placeholder:"DN=ROLE[:ENV],…" help:"Give a group's members roles. Repeats."`
}

func (f *consoleFlags) fill(_ *app, options *daemon.Options) (err error) {
	console := &options.Console
	console.Listen, console.URL, console.Lifetime = f.Console, strings.TrimSuffix(f.ConsoleURL, "/"), f.ConsoleSession
	if err := checkConsole(*console); err != nil {
		return err
	}
	for _, text := range f.ConsoleTrustedProxy {
		proxies, err := netip.ParsePrefix(text)
		if one, notOne := netip.ParseAddr(text); notOne == nil {
			proxies = netip.PrefixFrom(one, one.BitLen())
		} else if err != nil {
			return fmt.Errorf("--console-trusted-proxy: %q is no address, or network such as 192.0.2.0/28", text)
		}
		console.Proxies = append(console.Proxies, proxies)
	}
	if f.OIDCIssuer+f.OIDCClientID != "" || len(f.OIDCGroup) > 0 {
		if console.OIDC, err = signin.NewOIDC(signin.OIDCConfig{
			Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, SecretFile: f.OIDCSecretFile, CA: f.OIDCCA, Proxy: f.OIDCProxy,
			Scopes: f.OIDCScopes, NameClaim: f.OIDCNameClaim, GroupsClaim: f.OIDCGroupsClaim, Groups: f.OIDCGroup,
		}); err != nil {
			return err
		}
	}
	if len(f.LDAPURL)+len(f.LDAPGroup) > 0 || f.LDAPUserBase != "" {
		console.LDAP, err = signin.NewLDAP(signin.LDAPConfig{
			URLs: f.LDAPURL, CA: f.LDAPCA, BindDN: f.LDAPBindDN, PasswordFile: f.LDAPPasswordFile,
			UserBase: f.LDAPUserBase, UserFilter: f.LDAPUserFilter, NameAttribute: f.LDAPNameAttribute,
			GroupBase: f.LDAPGroupBase, GroupFilter: f.LDAPGroupFilter, Nested: f.LDAPNested, Timeout: f.LDAPTimeout, Groups: f.LDAPGroup,
		})
	}
	return err
}

func checkConsole(o office.ConsoleOptions) error {
	_, port, _ := net.SplitHostPort(o.Listen)
	if number, err := strconv.ParseUint(port, 10, 16); o.Listen != "" && (err != nil || number == 0) {
		return errors.New("--console must be HOST:PORT, such as 127.0.0.1:7402")
	}
	if public, err := url.Parse(o.URL); o.URL != "" && (err != nil || public.Host == "" || o.URL != "https://"+public.Host) {
		return errors.New("--console-url must be https://HOST or https://HOST:PORT, with no path")
	}
	if o.Lifetime < time.Minute {
		return errors.New("--console-session must be at least 1m")
	}
	return nil
}
