package api

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"tend/internal/api/access"
	"tend/internal/api/signin"
)

const (
	attemptCookie   = "__Host-tend-attempt"
	attemptLifetime = 15 * time.Minute
	// refusalCookie carries the reason to the console. In the URL, anyone could make the console say anything.
	refusalCookie = "__Host-tend-refusal"
)

// bindRedirect is for a browser that is navigating, and so goes to the console if anything fails.
func (s *Server) bindRedirect(endpoint Endpoint[None, None], step func(http.ResponseWriter, *http.Request) (next string, err error)) handler {
	h := bindRaw(endpoint, nil).lasting(signInLimit).alsoAlone()
	// A provider adds parameters of its own, so the request is not read as others are.
	h.serve = func(w http.ResponseWriter, r *http.Request, _ access.Grant) error {
		if s.SignIn.OIDC == nil {
			return refuse(NotFound, "sign-in by OIDC is not set up on %s", s.Node)
		}
		next, err := step(w, r)
		if err != nil {
			next = "/"
			reason := base64.RawURLEncoding.EncodeToString([]byte(s.turnAway(r, access.ByOIDC, err).Error()))
			setCookie(w, refusalCookie, reason, http.SameSiteStrictMode, time.Minute)
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Location", next)
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	return h
}

func takeRefusal(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(refusalCookie)
	if err != nil {
		return ""
	}
	setCookie(w, refusalCookie, "", http.SameSiteStrictMode, -time.Second)
	reason, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	return string(reason)
}

func (s *Server) attempt(r *http.Request, secret string) signin.Attempt {
	return signin.Attempt{Secret: secret, RedirectURL: s.consoleURL(r) + strings.TrimPrefix(string(FinishOIDC), "GET ")}
}

func (s *Server) beginOIDC(w http.ResponseWriter, r *http.Request) (next string, err error) {
	proven, err := s.SignIn.Guesses.provider(s.addressOf(r))
	if err != nil {
		return "", err
	}
	attempt := s.attempt(r, rand.Text()+rand.Text())
	if next, err = s.SignIn.OIDC.Begin(r.Context(), attempt); err == nil {
		proven()
		// It must be Lax to come back with a browser that the provider sends.
		setCookie(w, attemptCookie, attempt.Secret, http.SameSiteLaxMode, attemptLifetime)
	}
	return next, err
}

func (s *Server) finishOIDC(w http.ResponseWriter, r *http.Request) (next string, err error) {
	proven, err := s.SignIn.Guesses.provider(s.addressOf(r))
	if err != nil {
		return "", err
	}
	var secret string
	if cookie, err := r.Cookie(attemptCookie); err == nil {
		secret = cookie.Value
	}
	setCookie(w, attemptCookie, "", http.SameSiteLaxMode, -time.Second)
	person, err := s.SignIn.OIDC.Finish(r.Context(), s.attempt(r, secret), r.URL.Query())
	if err == nil {
		proven()
		_, err = s.openSession(w, r, person, access.ByOIDC)
	}
	return "/", err
}
