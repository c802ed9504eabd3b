package signin_test

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/api/signin"
	"tend/internal/api/signin/signintest"
)

type (
	claims  = signintest.Claims
	conduct = signintest.Conduct
)

func relyOn(t *testing.T, p *signintest.Provider, edit func(*signin.OIDCConfig)) *signin.OIDC {
	config := signin.OIDCConfig{
		Issuer: p.URL, ClientID: signintest.ClientID, SecretFile: p.SecretFile, CA: p.CA, GroupsClaim: "groups",
		Groups: []string{"ops=admin", "staff=viewer, approver:staging"},
	}
	if edit != nil {
		edit(&config)
	}
	return must(signin.NewOIDC(config))(t)
}

// visit goes as far as the provider's redirect back.
func visit(t *testing.T, p *signintest.Provider, o *signin.OIDC) (signin.Attempt, url.Values, error) {
	attempt := signin.Attempt{Secret: rand.Text(), RedirectURL: "https://tend.example.com/v1/signin/oidc/callback"}
	address, err := o.Begin(t.Context(), attempt)
	if err != nil {
		return attempt, nil, err
	}
	if strings.Contains(address, attempt.Secret) {
		t.Error("the provider is told the browser's secret")
	}
	response, err := p.Client().Transport.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))(t))
	must(0, err)(t)
	defer response.Body.Close()
	return attempt, must(response.Location())(t).Query(), nil
}

func expectVisit(t *testing.T, p *signintest.Provider, o *signin.OIDC, want string) {
	t.Helper()
	var person signin.Person
	attempt, answer, err := visit(t, p, o)
	if err == nil {
		person, err = o.Finish(t.Context(), attempt, answer)
	}
	expect(t, person, err, want)
}

func TestOIDC(t *testing.T) {
	p := signintest.StartProvider(t)
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent in the clear") }))
	defer plain.Close()
	for name, test := range map[string]struct {
		conduct conduct
		edit    func(*signin.OIDCConfig)
		want    string
	}{
		"as specified":       {want: "alice [admin]"},
		"several groups":     {conduct{Claims: claims{"groups": []string{"staff", "x", "ops"}}}, nil, "alice [admin approver viewer]"},
		"one group, as text": {conduct{Claims: claims{"groups": "ops"}}, nil, "alice [admin]"},
		"groups in UserInfo": {conduct{Claims: claims{"groups": nil}, UserInfo: claims{"groups": []string{"ops"}}}, nil, "alice [admin]"},
		"groups in an object": {
			conduct{Claims: claims{"realm": claims{"roles": []string{"staff"}}}}, func(c *signin.OIDCConfig) { c.GroupsClaim = "realm.roles" }, "alice [approver viewer]",
		},
		"a verified address":    {conduct{Claims: claims{"preferred_username": nil, "email": "a@example.com", "email_verified": true}}, nil, "a@example.com [admin]"},
		"an unverified address": {conduct{Claims: claims{"preferred_username": nil, "email": "a@example.com"}}, nil, "248289 [admin]"},
		"a public client":       {conduct{Public: true}, func(c *signin.OIDCConfig) { c.SecretFile = "" }, "alice [admin]"},
		"the secret by post":    {conduct{Discovery: claims{"token_endpoint_auth_methods_supported": []string{"client_secret_post"}}}, nil, "alice [admin]"},
		"shared with another":   {conduct{Claims: claims{"aud": []string{"other", "tend"}, "azp": "tend"}}, nil, "alice [admin]"},

		"no mapped group":   {conduct{Claims: claims{"groups": []string{"OPS"}}}, nil, "unmapped: alice is in no group that has a role"},
		"no groups":         {conduct{Claims: claims{"groups": []string{}}}, nil, "unmapped: no groups were found for alice; if there are some, see --oidc-groups-claim"},
		"too many groups":   {conduct{Claims: claims{"groups": nil, "_claim_names": claims{"groups": "a"}, "_claim_sources": claims{"a": claims{}}}}, nil, "unmapped: more groups than"},
		"a name with lines": {conduct{Claims: claims{"preferred_username": "a\nb"}}, nil, "unmapped: cannot go on record"},

		"wrong issuer":       {conduct{Claims: claims{"iss": "https://other.example.com"}}, nil, "unproven: different provider"},
		"wrong audience":     {conduct{Claims: claims{"aud": "other"}}, nil, "unproven: expected audience"},
		"issued to another":  {conduct{Claims: claims{"aud": []string{"other", "tend"}, "azp": "other"}}, nil, "unproven: issued to the party"},
		"wrong nonce":        {conduct{Claims: claims{"nonce": "replayed"}}, nil, "unproven: the nonce"},
		"no nonce":           {conduct{Claims: claims{"nonce": nil}}, nil, "unproven: the nonce"},
		"no subject":         {conduct{Claims: claims{"sub": nil}}, nil, "unproven: no subject"},
		"expired":            {conduct{Claims: claims{"exp": time.Now().Add(-time.Minute).Unix()}}, nil, "unproven: expired"},
		"not yet valid":      {conduct{Claims: claims{"nbf": time.Now().Add(time.Hour).Unix()}}, nil, "unproven: not before"},
		"forged":             {conduct{Forged: true}, nil, "unproven: failed to verify"},
		"unsigned":           {conduct{Unsigned: true}, nil, "unproven: malformed jwt"},
		"denied":             {conduct{Deny: true}, nil, "unproven: has refused: access_denied"},
		"another's UserInfo": {conduct{Claims: claims{"groups": nil}, UserInfo: claims{"sub": "1", "groups": "ops"}}, nil, "unproven: another subject"},

		"an unknown CA":             {conduct{}, func(c *signin.OIDCConfig) { c.CA = "" }, "outage: certificate"},
		"a wrong secret":            {conduct{}, func(c *signin.OIDCConfig) { c.SecretFile = p.CA }, `outage: invalid_client"; check --oidc-client-id and --oidc-secret-file, and that the client may use client_secret_basic`},
		"another's discovery":       {conduct{Discovery: claims{"issuer": "https://other.example.com"}}, nil, "outage: did not match"},
		"a huge discovery":          {conduct{Discovery: claims{"x": strings.Repeat("x", 2<<20)}}, nil, "outage: too large"},
		"a token endpoint in clear": {conduct{Discovery: claims{"token_endpoint": plain.URL}}, nil, "outage: not https"},
		"a login page in clear":     {conduct{Discovery: claims{"authorization_endpoint": plain.URL}}, nil, "outage: not https"},
	} {
		t.Run(name, func(t *testing.T) {
			p.Behave(test.conduct)
			expectVisit(t, p, relyOn(t, p, test.edit), test.want)
		})
	}
}

func TestAnAnswerIsForOneAttemptOnce(t *testing.T) {
	p := signintest.StartProvider(t)
	o := relyOn(t, p, nil)
	finish := func(attempt signin.Attempt, answer url.Values, want string) {
		t.Helper()
		// Another voter may get the answer.
		person, err := relyOn(t, p, nil).Finish(t.Context(), attempt, answer)
		expect(t, person, err, want)
	}
	mine, myAnswer, _ := visit(t, p, o)
	_, theirAnswer, _ := visit(t, p, o)
	finish(mine, theirAnswer, "unproven: the state")
	finish(signin.Attempt{}, url.Values{}, "unproven: the state")
	finish(mine, url.Values{"state": myAnswer["state"], "code": theirAnswer["code"]}, "unproven: invalid_grant")
	finish(mine, url.Values{"state": myAnswer["state"], "code": myAnswer["code"], "iss": {"https://other.example.com"}}, "unproven: comes from the issuer")
	finish(mine, myAnswer, "alice [admin]")
	finish(mine, myAnswer, "unproven: invalid_grant")
}

func TestAProviderMayBeDownAndChangeItsKey(t *testing.T) {
	p := signintest.StartProvider(t)
	p.Behave(conduct{Down: true})
	o := relyOn(t, p, nil)
	if p.Requests() != 0 {
		t.Error("the provider was asked before anyone signed in")
	}
	expectVisit(t, p, o, "outage: 503")
	p.Behave(conduct{})
	expectVisit(t, p, o, "alice [admin]")
	p.RotateKey()
	expectVisit(t, p, o, "alice [admin]")
}

func TestAProviderBehindAProxy(t *testing.T) {
	p := signintest.StartProvider(t)
	var tunnels atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, err := net.Dial("tcp", p.Listener.Addr().String())
		if err != nil || r.Method != http.MethodConnect {
			t.Error(r.Method, err)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	expectVisit(t, p, relyOn(t, p, func(c *signin.OIDCConfig) { c.Proxy = proxy.URL }), "alice [admin]")
	// The one request more is the browser's.
	if got := int(tunnels.Load()); got != p.Requests()-1 {
		t.Errorf("%d of %d requests went through the proxy", got, p.Requests())
	}
}
