package signin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	providerLimit     = 10 * time.Second
	mostProviderBytes = 1 << 20
	// rediscovery is also how long a key that the provider has withdrawn may still be believed.
	rediscovery = 15 * time.Minute
)

// OIDCConfig has the flags of the same names.
type OIDCConfig struct {
	Issuer, ClientID, SecretFile string
	CA, Proxy                    string
	Scopes                       []string
	NameClaim, GroupsClaim       string
	Groups                       []string
}

// OIDC signs people in at an OpenID Connect provider, which it leaves alone until someone asks.
type OIDC struct {
	config   OIDCConfig
	proxy    func(*http.Request) (*url.URL, error)
	mappings []mapping
	last     atomic.Pointer[discovery]
}

type discovery struct {
	*oidc.Provider
	client *http.Client
	at     time.Time
}

// NewOIDC checks the settings. It reads no file, so that enforcement starts without them.
func NewOIDC(config OIDCConfig) (o *OIDC, err error) {
	o = &OIDC{config: config, proxy: http.ProxyFromEnvironment}
	if issuer, err := url.Parse(config.Issuer); err != nil || issuer.Scheme != "https" || issuer.Host == "" || issuer.User != nil {
		return nil, errors.New("--oidc-issuer must be an https URL")
	}
	if config.ClientID == "" {
		return nil, errors.New("--oidc-issuer needs --oidc-client-id")
	}
	if config.Proxy != "" {
		proxy, err := url.Parse(config.Proxy)
		if err != nil || proxy.Host == "" || proxy.User != nil {
			return nil, errors.New("--oidc-proxy must be a URL such as http://HOST:PORT; give one with a password in HTTPS_PROXY")
		}
		o.proxy = http.ProxyURL(proxy)
	}
	o.mappings, err = parseMappings("--oidc-group", config.Groups)
	return o, err
}

// Warnings names the files that cannot be used now. A nil OIDC has none.
func (o *OIDC) Warnings() []string {
	if o == nil {
		return nil
	}
	_, caErr := trusting("--oidc-ca", o.config.CA)
	_, secretErr := readSecret("--oidc-secret-file", o.config.SecretFile)
	return warnings("OIDC", caErr, secretErr)
}

// Attempt is one browser's sign-in. Its state, nonce and PKCE verifier all derive from Secret, which only that browser
// keeps. So any voter can finish it, and strangers make tend store nothing.
type Attempt struct{ Secret, RedirectURL string }

func (a Attempt) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + a.Secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (a Attempt) has(purpose, text string) bool {
	return a.Secret != "" && subtle.ConstantTimeCompare([]byte(a.derive(purpose)), []byte(text)) == 1
}

// guardedTransport holds whatever the provider names, or redirects to, to TLS and a size.
type guardedTransport struct{ http.RoundTripper }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errors.New("it is not https")
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, mostProviderBytes)
	}
	return response, err
}

func (o *OIDC) discover(ctx context.Context) (*discovery, error) {
	if last := o.last.Load(); last != nil && time.Since(last.at) < rediscovery {
		return last, nil
	}
	secure, err := trusting("--oidc-ca", o.config.CA)
	if err != nil {
		return nil, err
	}
	d := &discovery{at: time.Now(), client: &http.Client{
		Timeout: providerLimit, Transport: guardedTransport{&http.Transport{Proxy: o.proxy, TLSClientConfig: secure, DisableKeepAlives: true}},
	}}
	if d.Provider, err = oidc.NewProvider(oidc.ClientContext(ctx, d.client), o.config.Issuer); err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	if login, err := url.Parse(d.Endpoint().AuthURL); err != nil || login.Scheme != "https" {
		return nil, errors.New("discovery: the authorization endpoint is not https")
	}
	o.last.Store(d)
	return d, nil
}

func (o *OIDC) client(d *discovery, attempt Attempt) *oauth2.Config {
	scopes := slices.DeleteFunc(slices.Clone(o.config.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	return &oauth2.Config{
		ClientID: o.config.ClientID, Endpoint: d.Endpoint(), RedirectURL: attempt.RedirectURL, Scopes: slices.Insert(scopes, 0, oidc.ScopeOpenID),
	}
}

// authStyle is chosen beforehand, since a second try with the same code would fail, and hide why the first did.
func (d *discovery) authStyle(secret string) oauth2.AuthStyle {
	var offer struct {
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if secret == "" || d.Claims(&offer) == nil && slices.Contains(offer.Methods, "client_secret_post") && !slices.Contains(offer.Methods, "client_secret_basic") {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleInHeader
}

// authMethod names a client's style as providers' settings do.
func authMethod(client *oauth2.Config) string {
	switch {
	case client.ClientSecret == "":
		return "no secret"
	case client.Endpoint.AuthStyle == oauth2.AuthStyleInParams:
		return "client_secret_post"
	}
	return "client_secret_basic"
}

func providerDown(cause error) error {
	return &Error{Outage, "the identity provider does not answer as it should; tend's log says more, and tokens still work", cause}
}

func disbelieved(cause error) error {
	return &Error{Unproven, "the identity provider's answer is not valid; tend's log says why", cause}
}

// Begin gives the URL to send the browser to.
func (o *OIDC) Begin(ctx context.Context, attempt Attempt) (string, error) {
	d, err := o.discover(ctx)
	if err != nil {
		return "", providerDown(err)
	}
	return o.client(d, attempt).AuthCodeURL(attempt.derive("state"), oidc.Nonce(attempt.derive("nonce")), oauth2.S256ChallengeOption(attempt.derive("verifier"))), nil
}

// Finish takes the query that the browser has come back with.
func (o *OIDC) Finish(ctx context.Context, attempt Attempt, answer url.Values) (Person, error) {
	switch {
	case !attempt.has("state", answer.Get("state")):
		return Person{}, &Error{Unproven, "this sign-in took too long, or began in another browser or at another address; try again", errors.New("the state does not match")}
	case answer.Has("iss") && answer.Get("iss") != o.config.Issuer:
		return Person{}, disbelieved(fmt.Errorf("it comes from the issuer %.200q", answer.Get("iss")))
	case answer.Has("error"):
		return Person{}, &Error{
			Unproven, fmt.Sprintf("the identity provider has refused: %.300s", cmp.Or(answer.Get("error_description"), answer.Get("error"))),
			fmt.Errorf("%.100q", answer.Get("error")),
		}
	}
	d, err := o.discover(ctx)
	if err != nil {
		return Person{}, providerDown(err)
	}
	ctx = oidc.ClientContext(ctx, d.client)
	tokens, err := o.exchange(ctx, d, attempt, answer.Get("code"))
	if err != nil {
		return Person{}, err
	}
	subject, told, err := o.verify(ctx, d, attempt, tokens)
	if err != nil {
		return Person{}, disbelieved(err)
	}
	if err := o.complete(ctx, d, tokens, subject, told); err != nil {
		return Person{}, err
	}
	return o.person(subject, told)
}

func (o *OIDC) exchange(ctx context.Context, d *discovery, attempt Attempt, code string) (tokens *oauth2.Token, err error) {
	client := o.client(d, attempt)
	if client.ClientSecret, err = readSecret("--oidc-secret-file", o.config.SecretFile); err != nil {
		return nil, providerDown(err)
	}
	client.Endpoint.AuthStyle = d.authStyle(client.ClientSecret)
	tokens, err = client.Exchange(ctx, code, oauth2.VerifierOption(attempt.derive("verifier")))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The body is left out, since it may quote the request.
		err = fmt.Errorf("the token endpoint answers %s %.100q", refusal.Response.Status, refusal.ErrorCode)
		switch refusal.ErrorCode {
		case "invalid_grant":
			return nil, disbelieved(err)
		case "invalid_client", "unauthorized_client":
			err = fmt.Errorf("%w; check --oidc-client-id and --oidc-secret-file, and that the client may use %s", err, authMethod(client))
		}
	}
	if err != nil {
		return nil, providerDown(err)
	}
	return tokens, nil
}

func (o *OIDC) verify(ctx context.Context, d *discovery, attempt Attempt, tokens *oauth2.Token) (subject string, told claims, err error) {
	text, _ := tokens.Extra("id_token").(string)
	if text == "" {
		return "", nil, errors.New("there is no ID token")
	}
	token, err := d.Verifier(&oidc.Config{ClientID: o.config.ClientID}).Verify(ctx, text)
	if err == nil {
		err = token.Claims(&told)
	}
	switch party := told.text("azp"); {
	case err != nil:
		return "", nil, err
	case !attempt.has("nonce", token.Nonce):
		return "", nil, errors.New("the nonce does not match")
	case party != o.config.ClientID && (party != "" || len(token.Audience) > 1):
		return "", nil, fmt.Errorf("the ID token was issued to the party %.200q", party)
	case token.Subject == "":
		return "", nil, errors.New("the ID token has no subject")
	}
	return token.Subject, told, nil
}

// complete adds what the provider tells only at its UserInfo endpoint.
func (o *OIDC) complete(ctx context.Context, d *discovery, tokens *oauth2.Token, subject string, told claims) error {
	if d.UserInfoEndpoint() == "" || told.find(o.config.GroupsClaim) != nil && told.name(o.config.NameClaim) != "" {
		return nil
	}
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	var more claims
	if err == nil {
		err = info.Claims(&more)
	}
	if err != nil {
		return providerDown(fmt.Errorf("UserInfo: %w", err))
	}
	if info.Subject != subject {
		return disbelieved(errors.New("UserInfo is about another subject"))
	}
	for name, value := range more {
		if told[name] == nil {
			told[name] = value
		}
	}
	return nil
}

func (o *OIDC) person(subject string, told claims) (Person, error) {
	name, groups := cmp.Or(told.name(o.config.NameClaim), subject), told.texts(o.config.GroupsClaim)
	if groups == nil && told.find("_claim_names."+o.config.GroupsClaim) != nil {
		return Person{}, &Error{
			Unmapped, "you are in more groups than the identity provider will list; ask an admin to have it send only tend's", fmt.Errorf("the groups of %.300q are a distributed claim", name),
		}
	}
	return welcome(name, subject, groups, "--oidc-groups-claim and --oidc-scopes", o.mappings, func(a, b string) bool { return a == b })
}
