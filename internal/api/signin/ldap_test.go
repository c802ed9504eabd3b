//go:build system

package signin_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"tend/internal/api/signin"
	"tend/internal/api/signin/signintest"
)

func consult(t *testing.T, d signintest.Directory, edit func(*signin.LDAPConfig)) *signin.LDAP {
	config := signin.LDAPConfig{
		URLs: []string{d.URL}, CA: d.CA, BindDN: signintest.Service, PasswordFile: d.PasswordFile, UserBase: signintest.People, Timeout: time.Minute,
		Groups: []string{"CN=Ops, OU=groups, DC=example, DC=com=admin", signintest.Group("oncall") + "=approver", signintest.Group("unix") + "=viewer"},
	}
	if edit != nil {
		edit(&config)
	}
	return must(signin.NewLDAP(config))(t)
}

// listen gives the URL of a server that treats its first connection so, and closes any other.
func listen(t *testing.T, treat func(net.Conn)) string {
	port := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { port.Close() })
	go func() {
		for conn, err := port.Accept(); err == nil; conn, err = port.Accept() {
			treat(conn)
			conn.Close()
			treat = func(net.Conn) { t.Error("a server that has failed is asked again") }
		}
	}()
	return "ldap://" + port.Addr().String()
}

func TestLDAP(t *testing.T) {
	d := signintest.StartDirectory(t)
	search := func(c *signin.LDAPConfig) { c.GroupBase = signintest.Groups }
	nested := func(c *signin.LDAPConfig) { c.Nested = true }
	for name, test := range map[string]struct {
		user string
		edit func(*signin.LDAPConfig)
		want string
	}{
		"StartTLS":          {"alice", nil, "alice [admin]"},
		"ldaps":             {"alice", func(c *signin.LDAPConfig) { c.URLs = []string{d.SecureURL} }, "alice [admin]"},
		"direct groups":     {"bob", nil, "bob [approver]"},
		"nested, in a ring": {"bob", nested, "bob [admin approver]"},
		"by search":         {"bob", search, "bob [approver]"},
		"nested, by search": {"bob", func(c *signin.LDAPConfig) { search(c); nested(c) }, "bob [admin approver]"},
		"a POSIX group":     {"carol", search, "carol [viewer]"},
		"an odd name":       {"o(dd)*", search, "o(dd)* [admin]"},
		"another name":      {"alice", func(c *signin.LDAPConfig) { c.NameAttribute = "SN" }, "Example [admin]"},
		"no group":          {"dave", nested, "unmapped: dave is in no group that has a role"},
		"two entries":       {"twin", nil, "unproven: several entries"},

		"an unknown CA":        {"alice", func(c *signin.LDAPConfig) { c.CA = "" }, "outage: certificate"},
		"an unknown CA, ldaps": {"alice", func(c *signin.LDAPConfig) { c.CA, c.URLs = "", []string{d.SecureURL} }, "outage: certificate"},
		"a wrong service":      {"alice", func(c *signin.LDAPConfig) { c.PasswordFile = d.CA }, "outage: binding as --ldap-bind-dn"},
		"a wrong base":         {"alice", func(c *signin.LDAPConfig) { c.UserBase = "ou=x," + signintest.People }, "outage: No Such Object"},
	} {
		t.Run(name, func(t *testing.T) {
			person, err := consult(t, d, test.edit).SignIn(t.Context(), test.user, signintest.Password(test.user))
			expect(t, person, err, test.want)
		})
	}

	t.Run("the name on record is the directory's", func(t *testing.T) {
		person, err := consult(t, d, nil).SignIn(t.Context(), " ALICE ", signintest.Password("alice"))
		expect(t, person, err, "alice [admin]")
	})

	t.Run("one error for all that is wrong", func(t *testing.T) {
		right := signintest.Password("alice")
		for _, try := range [][2]string{{"alice", "wrong"}, {"alice", ""}, {"nobody", right}, {"", right}, {"al*", right}, {"x)(uid=alice", right}, {"alice\x00", right}} {
			_, err := consult(t, d, nil).SignIn(t.Context(), try[0], try[1])
			if failure, ok := errors.AsType[*signin.Error](err); !ok || failure.Fault != signin.Unproven || err.Error() != "the user name or the password is wrong" {
				t.Errorf("%q gives %v", try, err)
			}
		}
	})

	t.Run("the next server is tried, and kept", func(t *testing.T) {
		l := consult(t, d, func(c *signin.LDAPConfig) { c.URLs = []string{listen(t, func(net.Conn) {}), d.URL} })
		for range 2 {
			person, err := l.SignIn(t.Context(), "alice", signintest.Password("alice"))
			expect(t, person, err, "alice [admin]")
		}
	})

	t.Run("a silent server", func(t *testing.T) {
		silent := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
		l := consult(t, d, func(c *signin.LDAPConfig) { c.URLs, c.Timeout = []string{silent}, 50*time.Millisecond })
		person, err := l.SignIn(t.Context(), "alice", "x")
		expect(t, person, err, "outage: no answer within 50ms")
	})

	t.Run("a server without StartTLS gets no password", func(t *testing.T) {
		heard := make(chan []byte)
		plain := listen(t, func(conn net.Conn) {
			request := make([]byte, 1024)
			n, _ := conn.Read(request)
			// An extended response to message 1, with the result protocolError.
			_, _ = conn.Write([]byte{0x30, 12, 2, 1, 1, 0x78, 7, 10, 1, 2, 4, 0, 4, 0})
			rest, _ := io.ReadAll(conn)
			heard <- append(request[:n], rest...)
		})
		person, err := consult(t, d, func(c *signin.LDAPConfig) { c.URLs = []string{plain} }).SignIn(t.Context(), "alice", signintest.Password("alice"))
		expect(t, person, err, "outage: StartTLS: LDAP Result Code 2")
		if text := <-heard; bytes.Contains(text, []byte(signintest.Password(""))) {
			t.Errorf("it was sent %q", text)
		}
	})
}
