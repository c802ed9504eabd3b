package access

import (
	"context"
	"slices"
	"time"

	"tend/internal/model/fleet"
)

const (
	// LinkLifetime is how long a link may wait to be used.
	LinkLifetime = 5 * time.Minute
	// mostEach is how many sessions, and how many links, one token or person has. A further one ends the oldest.
	mostEach = 50
)

// end is when it stops working. A link's Expires is for the session that it opens.
func (t Token) end() time.Time {
	if unused := t.CreatedAt.Add(LinkLifetime); linkKind().has(t.ID) && (t.Expires.IsZero() || unused.Before(t.Expires)) {
		return unused
	}
	return t.Expires
}

func (t Token) lapsed() bool { return Grant{Expires: t.end()}.expired() }

func csrfOf(text string) string { return hash("csrf " + text) }

// Open starts a session with a grant, and gives the text of its cookie. One from a token ends with that.
func (t Tokens) Open(ctx context.Context, grant Grant, via Method, from string) (session Token, text string, err error) {
	by := grant.Who()
	grant.Via, grant.Makers = via, grant.Lineage()
	session, text, err = t.issue(ctx, sessionKind(), Token{Grant: grant, CreatedBy: by, From: from})
	session.CSRF = csrfOf(text)
	return session, text, err
}

// AdmitSession gives what the text of a cookie grants.
func (t Tokens) AdmitSession(ctx context.Context, text string) (Grant, error) {
	r, err := t.admit(ctx, sessionKind(), text)
	if err != nil {
		return Grant{}, err
	}
	r.CSRF = csrfOf(text)
	return r.Grant, nil
}

// Sessions lists those that hold, the oldest first.
func (t Tokens) Sessions(ctx context.Context) ([]Token, error) {
	sessions, _, err := t.list(ctx, sessionKind())
	return slices.DeleteFunc(sessions, Token.lapsed), err
}

// Link gives a text with which a browser can take on a grant, once.
func (t Tokens) Link(ctx context.Context, grant Grant) (text string, expires time.Time, err error) {
	by := grant.Who()
	grant.Via, grant.Makers = ByLink, grant.Lineage()
	link, text, err := t.issue(ctx, linkKind(), Token{Grant: grant, CreatedBy: by})
	return text, link.end(), err
}

// Redeem uses a link up, and gives the grant that it was made with.
func (t Tokens) Redeem(ctx context.Context, text string) (Grant, error) {
	r, err := t.admit(ctx, linkKind(), text)
	if err != nil {
		return Grant{}, err
	}
	key := keyOf(r.ID)
	if landed, err := t.Store.Commit(ctx, []fleet.Guard{{Key: key, Version: r.stored}}, fleet.Write{Key: key}); err != nil {
		return Grant{}, err
	} else if !landed {
		return Grant{}, linkKind().unknown()
	}
	grant := r.Grant
	grant.ID, grant.Via = "", ""
	if last := len(grant.Makers) - 1; last >= 0 {
		grant.ID, grant.Makers = grant.Makers[last], grant.Makers[:last]
	}
	return grant, nil
}
