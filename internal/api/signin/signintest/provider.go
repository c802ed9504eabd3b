// Package signintest starts an identity provider and a directory, for tests of sign-in.
package signintest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// The one client that a Provider knows.
const (
	ClientID     = "tend"
	ClientSecret = "s3cret/of+the:client"
)

// Claims are JSON values by name.
type Claims map[string]any

// Conduct is what a Provider does. Its zero value is to sign alice in, who is in the group ops.
type Conduct struct {
	// Claims go over those of the ID token, where nil takes one away. UserInfo goes over what that endpoint tells.
	Claims, UserInfo Claims
	// Discovery goes over the discovery document.
	Discovery Claims
	// Forged signs with a key that is not published, and Unsigned with the algorithm none.
	Forged, Unsigned bool
	// Deny has the user refuse, and Down answers everything with 503.
	Deny, Down bool
	// Public takes the client without a secret.
	Public bool
}

// Provider follows OpenID Connect Core and RFC 7636 for the authorization code flow, until it is told otherwise. It asks for no password.
type Provider struct {
	*httptest.Server
	// CA and SecretFile are files.
	CA, SecretFile string

	t       testing.TB
	mu      sync.Mutex
	conduct Conduct
	key     jose.JSONWebKey
	// codes has the query that each was given for.
	codes    map[string]url.Values
	bearers  map[string]bool
	requests int
}

// StartProvider runs one until the test ends.
func StartProvider(t testing.TB) *Provider {
	p := &Provider{t: t, codes: map[string]url.Values{}, bearers: map[string]bool{}}
	p.RotateKey()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", p.discovery)
	routes.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, Claims{"keys": []jose.JSONWebKey{p.key.Public()}})
	})
	routes.HandleFunc("GET /authorize", p.authorize)
	routes.HandleFunc("POST /token", p.token)
	routes.HandleFunc("GET /userinfo", p.userInfo)
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.requests++; p.conduct.Down {
			http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	p.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.StartTLS()
	t.Cleanup(p.Close)
	p.CA = write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})))
	p.SecretFile = write(t, "secret", ClientSecret+"\n")
	return p
}

// Flags are those with which tend run uses the provider, and makes ops admins.
func (p *Provider) Flags() []string {
	return []string{"--oidc-issuer", p.URL, "--oidc-client-id", ClientID, "--oidc-secret-file", p.SecretFile, "--oidc-ca", p.CA, "--oidc-group", "ops=admin"}
}

// Behave replaces the conduct.
func (p *Provider) Behave(conduct Conduct) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conduct = conduct
}

// RotateKey withdraws the key, and publishes another.
func (p *Provider) RotateKey() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = p.newKey(rand.Text())
}

// Requests counts those that it has had.
func (p *Provider) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

func (p *Provider) newKey(id string) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		p.t.Error(err)
	}
	return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.ES256), Use: "sig"}
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func answer(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (c Claims) over(base Claims) Claims {
	maps.Copy(base, c)
	maps.DeleteFunc(base, func(_ string, value any) bool { return value == nil })
	return base
}

func (p *Provider) document() Claims {
	return p.conduct.Discovery.over(Claims{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo",
		"response_types_supported": []string{"code"}, "subject_types_supported": []string{"public"},
		"id_token_signing_alg_values_supported": []string{"ES256", "none"}, "code_challenge_methods_supported": []string{"S256"},
		"token_endpoint_auth_methods_supported": []string{"client_secret_basic"},
	})
}

func (p *Provider) discovery(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, p.document())
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	back, err := url.Parse(query.Get("redirect_uri"))
	if err != nil || back.Scheme != "https" || back.Path != "/v1/signin/oidc/callback" || query.Get("client_id") != ClientID {
		http.Error(w, "the client or its redirect_uri is not registered", http.StatusBadRequest)
		return
	}
	result := url.Values{"state": {query.Get("state")}, "iss": {p.URL}, "session_state": {rand.Text()}}
	switch {
	case query.Get("response_type") != "code", !slices.Contains(strings.Fields(query.Get("scope")), "openid"),
		query.Get("code_challenge_method") != "S256", query.Get("state") == "", query.Get("nonce") == "":
		result.Set("error", "invalid_request")
	case p.conduct.Deny:
		result.Set("error", "access_denied")
	default:
		result.Set("code", rand.Text())
		p.codes[result.Get("code")] = query
	}
	back.RawQuery = result.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

func (p *Provider) knowsClient(r *http.Request) bool {
	id, secret, _ := r.BasicAuth()
	secret, _ = url.QueryUnescape(secret)
	if methods, _ := p.document()["token_endpoint_auth_methods_supported"].([]string); p.conduct.Public || !slices.Contains(methods, "client_secret_basic") {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	return id == ClientID && (p.conduct.Public || secret == ClientSecret)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	asked, verifier := p.codes[r.PostFormValue("code")], r.PostFormValue("code_verifier")
	delete(p.codes, r.PostFormValue("code"))
	challenge := sha256.Sum256([]byte(verifier))
	switch {
	case !p.knowsClient(r):
		answer(w, http.StatusUnauthorized, Claims{"error": "invalid_client"})
	case r.PostFormValue("grant_type") != "authorization_code", asked == nil, r.PostFormValue("redirect_uri") != asked.Get("redirect_uri"),
		len(verifier) < 43, base64.RawURLEncoding.EncodeToString(challenge[:]) != asked.Get("code_challenge"):
		answer(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
	default:
		bearer := rand.Text()
		p.bearers["Bearer "+bearer] = true
		idToken, err := p.sign(p.conduct.Claims.over(Claims{
			"iss": p.URL, "aud": ClientID, "sub": "248289", "nonce": asked.Get("nonce"), "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(),
			"preferred_username": "alice", "groups": []string{"ops"},
		}))
		if err != nil {
			p.t.Error(err)
		}
		answer(w, http.StatusOK, Claims{"token_type": "Bearer", "access_token": bearer, "expires_in": 3600, "id_token": idToken})
	}
}

func (p *Provider) sign(claims Claims) (string, error) {
	payload, err := json.Marshal(claims)
	if encode := base64.RawURLEncoding.EncodeToString; p.conduct.Unsigned {
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", err
	}
	key := p.key
	if p.conduct.Forged {
		key = p.newKey(key.KeyID)
	}
	signer, keyErr := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err := cmp.Or(err, keyErr); err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

func (p *Provider) userInfo(w http.ResponseWriter, r *http.Request) {
	if !p.bearers[r.Header.Get("Authorization")] {
		answer(w, http.StatusUnauthorized, Claims{"error": "invalid_token"})
		return
	}
	answer(w, http.StatusOK, p.conduct.UserInfo.over(Claims{"sub": "248289"}))
}
