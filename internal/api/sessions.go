package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"tend/internal/api/access"
	"tend/internal/api/signin"
	"tend/internal/model/deploy"
	"tend/internal/observe/history"
)

const defaultLifetime = 12 * time.Hour

// Link signs one browser in.
type Link struct {
	// URL is the console's. Link is that with a secret in its fragment, which a browser sends to no server.
	URL     string    `json:"url"`
	Link    string    `json:"link"`
	Expires time.Time `json:"expires_at"`
}

// SessionList has the sessions that hold, the oldest first.
type SessionList struct {
	Sessions []access.Token `json:"sessions"`
}

// SessionRef names a session by its ID.
type SessionRef struct {
	Session string `path:"session"`
	Why
}

// openSession puts the sign-in in this node's history. Among the cluster's decisions, of which only so many are kept, any viewer could push the others out.
func (s *Server) openSession(w http.ResponseWriter, r *http.Request, person signin.Person, via access.Method) (access.Grant, error) {
	if err := s.SignIn.Guesses.opening(person.Grant); err != nil {
		return access.Grant{}, err
	}
	grant := person.Within(cmp.Or(s.SignIn.Lifetime, defaultLifetime))
	session, text, err := s.Tokens.Open(r.Context(), grant, via, s.addressOf(r).String())
	if err != nil {
		return access.Grant{}, err
	}
	subject := fmt.Sprint("session ", session.ID, " ", session.Roles, " from ", session.From)
	if person.Subject != "" {
		subject += fmt.Sprintf(" as %.300q", person.Subject)
	}
	s.Log.Info("signed in", "by", session.Who(), "session", session.ID, "from", session.From)
	s.SignIn.Record(history.Event{Type: history.Decision, Action: "sign in", Subject: subject, By: session.Who()})
	setCookie(w, sessionCookie, text, http.SameSiteStrictMode, time.Until(session.Expires)+time.Second)
	return session.Grant, nil
}

func (s *Server) session(_ context.Context, caller access.Grant, _ None) (Session, error) {
	out := Session{Caller: caller, Node: s.Node, CSRF: caller.CSRF, Deploys: !s.Lone, Rights: map[access.Right]access.Scope{}}
	for _, right := range access.Rights() {
		if holder := caller.For(right); holder.May(right) {
			out.Rights[right] = append(access.Scope{}, holder.Environments...)
		}
	}
	if out.Voters, out.CA = s.Voters(); s.Lone {
		out.CA = s.SignIn.LoneCA()
	}
	return out, nil
}

// endSession leaves a session's token as it is.
func (s *Server) endSession(ctx context.Context, caller access.Grant, in Why) (None, error) {
	switch {
	case caller.ID == "":
		return None{}, refuse(Invalid, "the user of a control socket has no token")
	case caller.Via != "":
		return None{}, s.closeSession(ctx, caller, caller, in)
	}
	return None{}, s.revoke(ctx, caller, caller, in)
}

func (s *Server) listSessions(ctx context.Context, caller access.Grant, _ None) (SessionList, error) {
	all, err := s.Tokens.Sessions(ctx)
	admin := caller.For(access.Administer)
	return SessionList{only(all, func(session access.Token) bool {
		return caller.Owns(session.Grant) || admin.May(access.Administer) && admin.Environments.Covers(session.Environments)
	})}, err
}

func (s *Server) revokeSession(ctx context.Context, caller access.Grant, in SessionRef) (None, error) {
	list, err := s.listSessions(ctx, caller, None{})
	if err != nil {
		return None{}, err
	}
	index := slices.IndexFunc(list.Sessions, func(session access.Token) bool { return session.ID == in.Session })
	if index < 0 {
		return None{}, refuse(NotFound, "no session that you may end has that ID")
	}
	return None{}, s.closeSession(ctx, caller, list.Sessions[index].Grant, in.Why)
}

func (s *Server) closeSession(ctx context.Context, caller, session access.Grant, why Why) error {
	if err := s.Tokens.Revoke(ctx, session.ID); err != nil {
		return err
	}
	subject := "session " + session.ID
	if !caller.Owns(session) {
		return s.record(ctx, caller, deploy.Decision{Action: "revoke session", Subject: subject + " of " + session.Who(), Reason: why.Reason})
	}
	s.SignIn.Record(history.Event{Type: history.Decision, Action: "sign out", Subject: subject, By: caller.Who(), Reason: why.Reason})
	return nil
}

// consoleURL gives "" if this daemon serves no console.
func (s *Server) consoleURL(r *http.Request) string {
	address := r.Host
	if r.TLS == nil {
		if address = s.SignIn.Address(); address == "" {
			return ""
		}
	}
	return cmp.Or(s.SignIn.URL, "https://"+address)
}

func (s *Server) createLink(w http.ResponseWriter, r *http.Request, caller access.Grant, _ None) error {
	url := s.consoleURL(r)
	switch {
	case caller.Via != "":
		return refuse(Forbidden, "a link is made with a token or on a node, not by a browser")
	case url == "":
		return refuse(Conflict, "%s serves no console; start it with: tend run --console HOST:PORT", s.Node)
	}
	text, expires, err := s.Tokens.Link(r.Context(), caller)
	if err == nil {
		writeJSON(w, http.StatusOK, Link{URL: url + "/", Link: url + "/#link=" + text, Expires: expires})
	}
	return err
}
