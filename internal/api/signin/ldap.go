package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-ldap/ldap/v3"
)

const (
	defaultUserFilter  = "(|(uid={user})(sAMAccountName={user})(userPrincipalName={user}))"
	defaultGroupFilter = "(|(member={dn})(uniqueMember={dn})(memberUid={user}))"
	defaultLDAPLimit   = 10 * time.Second
	mostPasswordBytes  = 1024
)

// LDAPConfig has the flags of the same names.
type LDAPConfig struct {
	URLs                   []string
	CA                     string
	BindDN, PasswordFile   string
	UserBase, UserFilter   string
	NameAttribute          string
	GroupBase, GroupFilter string
	Nested                 bool
	Timeout                time.Duration
	Groups                 []string
}

// LDAP checks passwords against a directory.
type LDAP struct {
	config   LDAPConfig
	servers  []*url.URL
	mappings []mapping
	// preferred is the server that answered last.
	preferred atomic.Int64
}

// NewLDAP checks the settings. It reads no file, so that enforcement starts without them.
func NewLDAP(config LDAPConfig) (l *LDAP, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.UserFilter, config.GroupFilter = cmp.Or(config.UserFilter, defaultUserFilter), cmp.Or(config.GroupFilter, defaultGroupFilter)
	config.Timeout = cmp.Or(config.Timeout, defaultLDAPLimit)
	l = &LDAP{config: config}
	for _, text := range config.URLs {
		server, err := url.Parse(text)
		if err != nil || server.Scheme != "ldap" && server.Scheme != "ldaps" || server.Hostname() == "" || server.User != nil || len(server.Path) > 1 {
			return nil, errors.New("--ldap-url must be ldaps://HOST[:PORT], or ldap://HOST[:PORT] for StartTLS")
		}
		l.servers = append(l.servers, server)
	}
	if l.mappings, err = parseMappings("--ldap-group", config.Groups); err != nil {
		return nil, err
	}
	for _, m := range l.mappings {
		// A bare name would match a group that anyone has made, anywhere in the directory.
		if _, err := ldap.ParseDN(m.group); err != nil {
			return nil, fmt.Errorf("--ldap-group: %q is not a whole DN, such as cn=ops,ou=groups,dc=example,dc=com", m.group)
		}
	}
	return l, nil
}

// Warnings names the files that cannot be used now. A nil LDAP has none.
func (l *LDAP) Warnings() []string {
	if l == nil {
		return nil
	}
	_, caErr := trusting("--ldap-ca", l.config.CA)
	_, secretErr := readSecret("--ldap-password-file", l.config.PasswordFile)
	return warnings("LDAP", caErr, secretErr)
}

func (c LDAPConfig) check() error {
	switch {
	case len(c.URLs) == 0 || c.UserBase == "":
		return errors.New("sign-in by LDAP needs --ldap-url and --ldap-user-base")
	case (c.BindDN == "") != (c.PasswordFile == ""):
		return errors.New("--ldap-bind-dn and --ldap-password-file go together")
	case c.GroupFilter != "" && c.GroupBase == "":
		return errors.New("--ldap-group-filter needs --ldap-group-base")
	case c.Timeout < 0:
		return errors.New("--ldap-timeout must be positive")
	}
	return errors.Join(
		checkDN("--ldap-user-base", c.UserBase), checkDN("--ldap-group-base", c.GroupBase),
		checkFilter("--ldap-user-filter", c.UserFilter, "{user}"), checkFilter("--ldap-group-filter", c.GroupFilter, "{dn}", "{user}"))
}

func checkDN(flag, dn string) error {
	if _, err := ldap.ParseDN(dn); err != nil {
		return fmt.Errorf("%s: %q is not a DN: %w", flag, dn, err)
	}
	return nil
}

// checkFilter refuses one that has none of the placeholders, since it would find the same for everyone.
func checkFilter(flag, filter string, placeholders ...string) error {
	if filter == "" {
		return nil
	}
	if _, err := ldap.CompileFilter(fill(filter, "user", "cn=user")); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	for _, placeholder := range placeholders {
		if strings.Contains(filter, placeholder) {
			return nil
		}
	}
	return fmt.Errorf("%s must have %s in it", flag, strings.Join(placeholders, " or "))
}

func fill(filter, user, dn string) string {
	return strings.NewReplacer("{user}", ldap.EscapeFilter(user), "{dn}", ldap.EscapeFilter(dn)).Replace(filter)
}

func sameDN(a, b string) bool {
	first, firstErr := ldap.ParseDN(a)
	second, secondErr := ldap.ParseDN(b)
	return firstErr == nil && secondErr == nil && first.EqualFold(second)
}

// wrongPassword never tells which of the two was wrong. A cause must not quote a name that is not in the directory, which may be a password.
func wrongPassword(cause error) error {
	return &Error{Unproven, "the user name or the password is wrong", cause}
}

// SignIn tries each server until one gives an answer, be it yes or no.
func (l *LDAP) SignIn(ctx context.Context, user, password string) (Person, error) {
	// To a directory, a bind with no password is an anonymous one, and succeeds.
	if user = strings.TrimSpace(user); !isName(user) || password == "" || len(password) > mostPasswordBytes {
		return Person{}, wrongPassword(errors.New("one of them is empty or malformed"))
	}
	var failures []error
	first := int(l.preferred.Load())
	for i := range l.servers {
		index := (first + i) % len(l.servers)
		person, err := l.ask(ctx, l.servers[index], user, password)
		if _, answered := errors.AsType[*Error](err); answered || err == nil {
			l.preferred.Store(int64(index))
			return person, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", l.servers[index], err))
	}
	return Person{}, &Error{Outage, "the directory does not answer as it should; tend's log says more, and tokens still work", errors.Join(failures...)}
}

func (l *LDAP) ask(ctx context.Context, server *url.URL, user, password string) (person Person, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.config.Timeout, fmt.Errorf("no answer within %s", l.config.Timeout))
	defer cancel()
	conn, err := l.connect(ctx, server)
	if err == nil {
		defer conn.Close()
		person, err = l.authenticate(conn, user, password)
	}
	if _, answered := errors.AsType[*Error](err); err != nil && !answered && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return person, err
}

// connect gives only a connection that is encrypted. It is closed when ctx ends.
func (l *LDAP) connect(ctx context.Context, server *url.URL) (*ldap.Conn, error) {
	secure, err := trusting("--ldap-ca", l.config.CA)
	if err != nil {
		return nil, err
	}
	secure.ServerName = server.Hostname()
	implicit, port := server.Scheme == "ldaps", ldap.DefaultLdapPort
	dial := (&net.Dialer{}).DialContext
	if implicit {
		dial, port = (&tls.Dialer{Config: secure}).DialContext, ldap.DefaultLdapsPort
	}
	socket, err := dial(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	conn := ldap.NewConn(socket, implicit)
	// This is only a backstop: ctx ends first, and says why.
	conn.SetTimeout(10 * l.config.Timeout)
	if conn.Start(); implicit {
		return conn, nil
	}
	if err := conn.StartTLS(secure); err != nil {
		conn.Close()
		return nil, fmt.Errorf("StartTLS: %w", err)
	}
	return conn, nil
}

func (l *LDAP) bindAsService(conn *ldap.Conn) error {
	password, err := readSecret("--ldap-password-file", l.config.PasswordFile)
	if err != nil || l.config.BindDN == "" {
		return err
	}
	if err := conn.Bind(l.config.BindDN, password); err != nil {
		return fmt.Errorf("binding as --ldap-bind-dn: %w", err)
	}
	return nil
}

func (l *LDAP) authenticate(conn *ldap.Conn, user, password string) (Person, error) {
	if err := l.bindAsService(conn); err != nil {
		return Person{}, err
	}
	names := []string{"sAMAccountName", "uid"}
	if l.config.NameAttribute != "" {
		names = []string{l.config.NameAttribute}
	}
	found, err := conn.Search(&ldap.SearchRequest{
		BaseDN: l.config.UserBase, Scope: ldap.ScopeWholeSubtree, SizeLimit: 2, Filter: fill(l.config.UserFilter, user, ""), Attributes: append(names, memberOf),
	})
	switch {
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded) || err == nil && len(found.Entries) > 1:
		return Person{}, wrongPassword(fmt.Errorf("several entries match %q", user))
	case err != nil:
		return Person{}, fmt.Errorf("searching --ldap-user-base: %w", err)
	case len(found.Entries) == 0:
		// This takes the round trip that a known user's bind would.
		_ = conn.Bind("cn="+rand.Text()+","+l.config.UserBase, rand.Text())
		return Person{}, wrongPassword(errors.New("no entry matches"))
	}
	entry := found.Entries[0]
	if err := conn.Bind(entry.DN, password); isRefusal(err) {
		return Person{}, wrongPassword(fmt.Errorf("%s: %w", entry.DN, err))
	} else if err != nil {
		return Person{}, fmt.Errorf("binding as %s: %w", entry.DN, err)
	}
	var name string
	for _, attribute := range names {
		name = cmp.Or(name, entry.GetEqualFoldAttributeValue(attribute))
	}
	name = cmp.Or(name, entry.DN)
	groups, err := l.groups(conn, entry, name)
	if err != nil {
		return Person{}, fmt.Errorf("finding the groups of %s: %w", entry.DN, err)
	}
	return welcome(name, entry.DN, groups, "--ldap-group-base", l.mappings, sameDN)
}

// isRefusal knows the ways in which directories turn down a wrong password, and an account that is locked or has none.
func isRefusal(err error) bool {
	return ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultInappropriateAuthentication,
		ldap.LDAPResultInsufficientAccessRights, ldap.LDAPResultUnwillingToPerform, ldap.LDAPResultConstraintViolation)
}
