package access

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Token is what is told of a token, a session or a link. It cannot be used as one.
type Token struct {
	Grant
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	// From is the address that a session was opened from.
	From string `json:"from,omitempty"`
}

// Tokens are those of a cluster or a lone node, with its sessions and links.
type Tokens struct{ Store Store }

func (g Grant) check() error {
	switch {
	case !regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._@+-]*$`).MatchString(g.Name) || len(g.Name) > 320:
		return fmt.Errorf("%w: a token's name has up to 320 letters, digits and . _ @ + -", deploy.ErrInvalid)
	case len(g.Roles) == 0:
		return fmt.Errorf("%w: a token needs a role: some of %v", deploy.ErrInvalid, Roles())
	}
	for _, role := range g.Roles {
		if !slices.Contains(Roles(), role) {
			return fmt.Errorf("%w: %q is not one of the roles %v", deploy.ErrInvalid, role, Roles())
		}
	}
	return nil
}

// Create makes a token, and gives its text, which is kept nowhere.
func (t Tokens) Create(ctx context.Context, grant Grant, by string) (token Token, text string, err error) {
	if err := grant.check(); err != nil {
		return token, "", err
	}
	return t.issue(ctx, tokenKind(), Token{Grant: grant, CreatedBy: by})
}

// List gives the tokens, the oldest first. Expired ones stay until another is made.
func (t Tokens) List(ctx context.Context) ([]Token, error) {
	tokens, _, err := t.list(ctx, tokenKind())
	return tokens, err
}

// Get gives the token with an ID.
func (t Tokens) Get(ctx context.Context, id string) (token Token, found bool, err error) {
	if !tokenKind().has(id) {
		return token, false, nil
	}
	r, found, err := t.read(ctx, id)
	return r.Token, found, err
}

// Revoke ends a token or a session, and with that one write all that came from it.
func (t Tokens) Revoke(ctx context.Context, id string) error {
	_, err := t.Store.Commit(ctx, nil, fleet.Write{Key: keyOf(id)})
	return err
}

// Admit gives what the text of a token grants. Its errors do not quote the text.
func (t Tokens) Admit(ctx context.Context, text string) (Grant, error) {
	r, err := t.admit(ctx, tokenKind(), text)
	if err != nil {
		return Grant{}, err
	}
	return r.Grant, nil
}

func (g Grant) ended() error { return kindOf(g.ID).refuse("it has expired, or has been revoked") }

// Recheck is for a request that has taken a while since it was admitted.
func (t Tokens) Recheck(ctx context.Context, grant Grant) error {
	if grant.expired() {
		return grant.ended()
	}
	return t.stand(ctx, grant.Lineage(), grant.ended())
}

// While gives a context that ends, with ErrRefused as its cause, when the grant does.
func (t Tokens) While(ctx context.Context, grant Grant) (_ context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	if !grant.Expires.IsZero() {
		expiry := time.AfterFunc(time.Until(grant.Expires), func() { end(grant.ended()) })
		context.AfterFunc(ctx, func() { expiry.Stop() })
	}
	for _, id := range grant.Lineage() {
		go t.Store.Follow(ctx, keyOf(id), func(entries []fleet.Entry, whole bool) {
			if whole && len(entries) == 0 || slices.ContainsFunc(entries, func(entry fleet.Entry) bool { return entry.Version == 0 }) {
				end(grant.ended())
			}
		})
	}
	return ctx, func() { end(nil) }
}
