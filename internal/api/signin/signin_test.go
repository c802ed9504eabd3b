package signin_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/api/signin"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// expect compares a sign-in with a text such as "alice [admin]" or "outage: part of the message or the cause".
func expect(t *testing.T, person signin.Person, err error, want string) {
	t.Helper()
	got := fmt.Sprint(person.Name, " ", person.Roles)
	if failure, ok := errors.AsType[*signin.Error](err); ok {
		fault := map[signin.Fault]string{signin.Unproven: "unproven", signin.Unmapped: "unmapped", signin.Outage: "outage"}[failure.Fault]
		got = fmt.Sprint(fault, ": ", failure, ": ", failure.Cause)
		if part, ok := strings.CutPrefix(want, fault+": "); ok && strings.Contains(got, part) && person.Name == "" {
			return
		}
	} else if err != nil {
		t.Fatal(err)
	}
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestFilesThatCannotBeUsedOnlyWarn(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	must(0, os.WriteFile(empty, nil, 0o600))(t)
	oidc := must(signin.NewOIDC(signin.OIDCConfig{
		Issuer: "https://id.example.com", ClientID: "tend", Groups: []string{"ops=admin"}, CA: empty, SecretFile: empty,
	}))(t)
	ldap := must(signin.NewLDAP(signin.LDAPConfig{
		URLs: []string{"ldaps://dc.example.com"}, UserBase: "dc=com", Groups: []string{"cn=ops,dc=com=admin"}, CA: empty + ".gone",
	}))(t)
	got := fmt.Sprint(oidc.Warnings(), ldap.Warnings())
	for _, want := range []string{"no PEM certificate", "is empty", "by LDAP: --ldap-ca: cannot read"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, edit := range map[string]func(*signin.OIDCConfig){
		"must be an https URL":   func(c *signin.OIDCConfig) { c.Issuer = "http://id.example.com" },
		"needs --oidc-client-id": func(c *signin.OIDCConfig) { c.ClientID = "" },
		"nobody could sign in":   func(c *signin.OIDCConfig) { c.Groups = nil },
		"expected GROUP=ROLE":    func(c *signin.OIDCConfig) { c.Groups = []string{"ops"} },
		`"root" is not one of`:   func(c *signin.OIDCConfig) { c.Groups = []string{"ops=root"} },
		`"ops=admin:"`:           func(c *signin.OIDCConfig) { c.Groups = []string{"ops=admin:"} },
		"--oidc-proxy":           func(c *signin.OIDCConfig) { c.Proxy = "proxy" },
	} {
		config := signin.OIDCConfig{Issuer: "https://id.example.com", ClientID: "tend", Groups: []string{"ops=admin"}}
		edit(&config)
		if _, err := signin.NewOIDC(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, edit := range map[string]func(*signin.LDAPConfig){
		"must be ldaps://":        func(c *signin.LDAPConfig) { c.URLs = []string{"ldapi:///"} },
		"--ldap-user-base":        func(c *signin.LDAPConfig) { c.UserBase = "people" },
		"go together":             func(c *signin.LDAPConfig) { c.BindDN = "cn=tend" },
		"must have {user}":        func(c *signin.LDAPConfig) { c.UserFilter = "(uid=alice)" },
		"--ldap-user-filter: ":    func(c *signin.LDAPConfig) { c.UserFilter = "(uid={user}" },
		"needs --ldap-group-base": func(c *signin.LDAPConfig) { c.GroupFilter = "(member={dn})" },
		"not a whole DN":          func(c *signin.LDAPConfig) { c.Groups = []string{"ops=admin"} },
	} {
		config := signin.LDAPConfig{URLs: []string{"ldaps://dc.example.com"}, UserBase: "dc=com", Groups: []string{"cn=ops,dc=com=admin"}}
		edit(&config)
		if _, err := signin.NewLDAP(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := signin.Throttle{Burst: 2, Interval: time.Minute}
		take := func(key string, want time.Duration) {
			t.Helper()
			if wait := throttle.Take(key); wait != want {
				t.Fatalf("%s must wait %s, want %s", key, wait, want)
			}
		}
		take("a", 0)
		take("a", 0)
		take("a", time.Minute)
		take("b", 0)
		throttle.Return("a")
		take("a", 0)
		for i := range 10_010 {
			take(fmt.Sprint(i), 0)
		}
		time.Sleep(40 * time.Second)
		take("a", 20*time.Second)
		time.Sleep(time.Hour)
		take("a", 0)
		take("a", 0)
		take("a", time.Minute)
	})
}

func TestSpellingsOfANameShareTheirTries(t *testing.T) {
	for _, spelling := range []string{"ALICE", " alice\u00a0", "ａlice", "al\u00adice"} {
		if got := signin.Fold(spelling); got != "alice" {
			t.Errorf("%q folds to %q", spelling, got)
		}
	}
}

func TestACertificateIsKeptWhileItSuits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "console.pem")
		caFor := func(host string) string {
			pair := must((&signin.Certificate{Path: path, Hosts: []string{host}}).Get())(t)
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM([]byte(signin.CAOf(pair)))
			must(pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}))(t)
			return signin.CAOf(pair)
		}
		first := caFor("web1")
		if time.Sleep(800 * 24 * time.Hour); caFor("web1") != first {
			t.Error("a restart has changed the CA")
		}
		if time.Sleep(15 * 24 * time.Hour); caFor("web1") == first {
			t.Error("it has not been renewed")
		}
		caFor("192.0.2.1")
		must(0, os.WriteFile(path, []byte("damaged"), 0o600))(t)
		caFor("web1")
	})
}
