package api

import (
	"context"
	"crypto/subtle"
	"errors"
	"mime"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"tend/internal/api/access"
	"tend/internal/api/signin"
	"tend/internal/observe/history"
)

const (
	sessionCookie = "__Host-tend-session"
	csrfHeader    = "X-CSRF-Token"
	// signInLimit leaves time for several servers of a directory to fail.
	signInLimit = 2 * time.Minute
)

// The endpoints of sign-in.
const (
	GetSignIn     Endpoint[None, SignInOffer]       = "GET /v1/signin"
	SignInByToken Endpoint[TokenSignIn, Session]    = "POST /v1/signin/token"
	SignInByLink  Endpoint[LinkSignIn, Session]     = "POST /v1/signin/link"
	SignInByLDAP  Endpoint[PasswordSignIn, Session] = "POST /v1/signin/ldap"
	BeginOIDC     Endpoint[None, None]              = "GET /v1/signin/oidc"
	FinishOIDC    Endpoint[None, None]              = "GET /v1/signin/oidc/callback"

	CreateLink    Endpoint[None, Link]        = "POST /v1/links"
	ListSessions  Endpoint[None, SessionList] = "GET /v1/sessions"
	RevokeSession Endpoint[SessionRef, None]  = "DELETE /v1/sessions/{session}"
)

// SignInOffer says how one can sign in here.
type SignInOffer struct {
	Methods []access.Method `json:"methods"`
	// Refusal says, once, why this browser's sign-in by OIDC has just failed.
	Refusal string `json:"refusal,omitempty"`
}

// The requests that open a session, and their bodies.
type (
	TokenSignIn struct{ Body TokenProof }
	TokenProof  struct {
		Token string `json:"token"`
	}
	LinkSignIn struct{ Body LinkProof }
	LinkProof  struct {
		Link string `json:"link"`
	}
	PasswordSignIn struct{ Body PasswordProof }
	PasswordProof  struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
)

// SignInConfig is what the routes of sign-in need.
type SignInConfig struct {
	// OIDC and LDAP are nil unless they are set up.
	OIDC *signin.OIDC
	LDAP *signin.LDAP
	// Lifetime is the longest that a session lasts.
	Lifetime time.Duration
	// URL, if set, is where browsers reach the console.
	URL string
	// Proxies are believed about whom they forward for.
	Proxies []netip.Prefix
	// Address gives the console's HOST:PORT, or "" if this daemon serves none.
	Address func() string
	// LoneCA gives what a lone node's certificate is under, or "".
	LoneCA  func() string
	Record  func(history.Event)
	Guesses *Guesses
}

func (s *Server) signInRoutes() []route {
	return []route{
		{"", public, "List the ways to sign in to the console", bindRaw(GetSignIn, s.offerSignIn).alsoAlone()},
		{"", public, "Open a browser's session with a token", bindSignIn(s, SignInByToken, access.ByToken, s.proveToken)},
		{"", public, "Open a browser's session with the secret of a link", bindSignIn(s, SignInByLink, access.ByLink, s.proveLink)},
		{"", public, "Open a browser's session with a password from the directory", bindSignIn(s, SignInByLDAP, access.ByLDAP, s.provePassword)},
		{"", public, "Redirect a browser to the identity provider", s.bindRedirect(BeginOIDC, s.beginOIDC)},
		{"", public, "Take a browser back from the identity provider, and redirect it to the console", s.bindRedirect(FinishOIDC, s.finishOIDC)},
		{access.View, narrowed, "Make a link that signs one browser in as the caller", bindRaw(CreateLink, s.createLink).alsoAlone()},
		{access.View, narrowed, "List the caller's sessions, or for an admin everyone's", bind(ListSessions, s.listSessions).alsoAlone()},
		{access.View, narrowed, "End one of the caller's sessions, or for an admin anyone's", bind(RevokeSession, s.revokeSession).alsoAlone()},
	}
}

// identify knows the user of a control socket, the bearer of a token, and a browser with a session.
func (s *Server) identify(ctx context.Context, r *http.Request) (access.Grant, error) {
	if user, ok := ctx.Value(localUser{}).(string); ok {
		return access.Grant{Name: user + "@" + s.Node, Roles: []access.Role{access.Admin}}, nil
	}
	// A proxy in front may have browsers send an Authorization of another scheme.
	if scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.try(ctx, r, s.Tokens.Admit, text)
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return access.Grant{}, refuse(Unauthenticated, "this route needs the header Authorization: Bearer TOKEN, or a browser that has signed in")
	}
	caller, err := s.try(ctx, r, s.Tokens.AdmitSession, cookie.Value)
	if err != nil || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return caller, err
	}
	if subtle.ConstantTimeCompare([]byte(r.Header.Get(csrfHeader)), []byte(caller.CSRF)) == 0 {
		return caller, refuse(Forbidden, "a change from a browser needs the header %s, with the csrf of GET /v1/session", csrfHeader)
	}
	return caller, checkOrigin(r)
}

func checkOrigin(r *http.Request) error {
	if http.NewCrossOriginProtection().Check(r) != nil {
		return refuse(Forbidden, "this request comes from a page that is not the console's")
	}
	return nil
}

// setCookie takes the cookie away if lifetime is negative.
func setCookie(w http.ResponseWriter, name, value string, sameSite http.SameSite, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", Secure: true, HttpOnly: true, SameSite: sameSite, MaxAge: int(lifetime.Seconds())})
}

func (s *Server) offerSignIn(w http.ResponseWriter, r *http.Request, _ access.Grant, _ None) error {
	offer := SignInOffer{Methods: []access.Method{access.ByToken}, Refusal: takeRefusal(w, r)}
	if s.SignIn.OIDC != nil {
		offer.Methods = append(offer.Methods, access.ByOIDC)
	}
	if s.SignIn.LDAP != nil {
		offer.Methods = append(offer.Methods, access.ByLDAP)
	}
	writeJSON(w, http.StatusOK, offer)
	return nil
}

// bindSignIn keeps other sites from signing a browser in as someone else: their forms cannot send JSON, and their scripts name their origin.
func bindSignIn[In any](s *Server, endpoint Endpoint[In, Session], via access.Method, prove func(*http.Request, In) (signin.Person, error)) handler {
	return bindRaw(endpoint, func(w http.ResponseWriter, r *http.Request, _ access.Grant, in In) error {
		if err := checkOrigin(r); err != nil {
			return err
		}
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
			return refuse(Invalid, "signing in needs the header Content-Type: %s", jsonType)
		}
		person, err := prove(r, in)
		if err != nil {
			return s.turnAway(r, via, err)
		}
		caller, err := s.openSession(w, r, person, via)
		if err != nil {
			return err
		}
		session, err := s.session(r.Context(), caller, None{})
		if err == nil {
			writeJSON(w, http.StatusOK, session)
		}
		return err
	}).lasting(signInLimit).alsoAlone()
}

func (s *Server) proveToken(r *http.Request, in TokenSignIn) (signin.Person, error) {
	grant, err := s.try(r.Context(), r, s.Tokens.Admit, in.Body.Token)
	return signin.Person{Grant: grant}, err
}

func (s *Server) proveLink(r *http.Request, in LinkSignIn) (signin.Person, error) {
	grant, err := s.try(r.Context(), r, s.Tokens.Redeem, in.Body.Link)
	return signin.Person{Grant: grant}, err
}

func (s *Server) provePassword(r *http.Request, in PasswordSignIn) (person signin.Person, err error) {
	if s.SignIn.LDAP == nil {
		return person, refuse(NotFound, "sign-in by LDAP is not set up on %s", s.Node)
	}
	settle, err := s.SignIn.Guesses.password(s.addressOf(r), in.Body.User)
	if err != nil {
		return person, err
	}
	// A guesser who hangs up must not pass for an outage. The directory's own timeout ends this.
	person, err = s.SignIn.LDAP.SignIn(context.WithoutCancel(r.Context()), in.Body.User, in.Body.Password)
	settle(err)
	return person, err
}

// turnAway logs a failed sign-in, and gives what its maker may know of that.
func (s *Server) turnAway(r *http.Request, via access.Method, err error) error {
	from := s.addressOf(r).String()
	failure, ok := errors.AsType[*signin.Error](err)
	switch {
	case !ok:
		return err
	case failure.Fault == signin.Outage:
		s.Log.Warn("a sign-in could not be checked", "via", via, "from", from, "error", failure.Cause)
		return refuse(Unavailable, "%s", failure.Message)
	}
	s.Log.Info("a sign-in was refused", "via", via, "from", from, "error", failure.Cause)
	if failure.Fault == signin.Unmapped {
		return refuse(Forbidden, "%s", failure.Message)
	}
	return refuse(Unauthenticated, "%s", failure.Message)
}
