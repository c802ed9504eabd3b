//go:build system

package api_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/api/signin"
	"tend/internal/api/signin/signintest"
	"tend/internal/daemon/office"
)

func TestSignInByLDAP(t *testing.T) {
	v, d := newVoter(t), signintest.StartDirectory(t)
	ldap, err := signin.NewLDAP(signin.LDAPConfig{
		URLs: []string{d.URL}, CA: d.CA, BindDN: signintest.Service, PasswordFile: d.PasswordFile, UserBase: signintest.People,
		Nested: true, Timeout: patience, Groups: []string{signintest.Group("ops") + "=admin"},
	})
	v.check(err)
	v.startAlone(office.ConsoleOptions{LDAP: ldap})
	const line = "POST /v1/signin/ldap"
	body := func(user, password string) string { return fmt.Sprintf(`{"user": %q, "password": %q}`, user, password) }
	right := func(user string) string { return body(user, signintest.Password(user)) }

	b := v.browser()
	b.gets(200, `["token","ldap"]`, "GET /v1/signin", "")
	b.gets(403, "dave is in no group", line, right("dave"))
	// A password in the place of the name must not reach the log.
	unknown := b.gets(401, "", line, body(signintest.Password("alice"), "alice"))
	for _, spelling := range []string{"alice", "Alice", "ALICE", " alice", "alice "} {
		b.gets(401, string(unknown), line, body(spelling, signintest.Password("bob")))
	}
	b.gets(429, "under that name", line, right("alice"))
	for range 6 {
		b.signIn("ldap", right("bob"))
	}
	b.gets(200, "", "POST /v1/tokens", newToken)
	v.awaitDecision("sign in", "bob (ldap)", "cn=bob,")
	v.awaitDecision("create token", "bob (ldap)", "made")

	for guess := 0; ; guess++ {
		response := b.fetch(line, body(fmt.Sprint("user", guess), "x"))
		if response.Body.Close(); response.StatusCode == 429 {
			break
		} else if guess > 50 {
			t.Fatal("one address may try any number of names")
		}
	}
	if log, err := os.ReadFile(filepath.Join(v.root, "log")); err != nil || strings.Contains(string(log), signintest.Password("")) || !strings.Contains(string(log), "Invalid Credentials") {
		t.Errorf("the log is %s: %v", log, err)
	}
}
