package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tend/internal/deploy"
	"tend/internal/fleet"
)

const (
	keyPrefix  = fleet.Private + "deploy/tokens/"
	textPrefix = "tendapi"
	idLength   = 10
	mostTokens = 10_000
	// mostSwept is how many expired tokens are deleted along with making one.
	mostSwept = 100
)

// ErrRefused is for a token that does not let its bearer in.
var ErrRefused = errors.New("the token is refused")

// Token is what the cluster tells of a token. It cannot be used as one.
type Token struct {
	Grant
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
}

type record struct {
	Version int `json:"version"`
	Token
	// Hash needs no salt or stretching, since the text is random.
	Hash string `json:"sha256"`
}

// Tokens are those of a cluster.
type Tokens struct{ Store fleet.Store }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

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
	writes, err := t.makeRoom(ctx)
	if err != nil {
		return token, "", err
	}
	grant.ID = strings.ToLower(rand.Text()[:idLength])
	token = Token{Grant: grant, CreatedBy: by, CreatedAt: time.Now().UTC()}
	text = textPrefix + "." + grant.ID + "." + rand.Text()
	value, err := json.Marshal(record{Version: deploy.Version, Token: token, Hash: hash(text)})
	if err == nil {
		_, err = t.Store.Commit(ctx, nil, append(writes, fleet.Write{Key: keyPrefix + grant.ID, Value: value})...)
	}
	return token, text, err
}

func (t Tokens) makeRoom(ctx context.Context) (sweep []fleet.Write, err error) {
	all, err := t.List(ctx)
	for _, token := range all {
		if token.expired() && len(sweep) < mostSwept {
			sweep = append(sweep, fleet.Write{Key: keyPrefix + token.ID})
		}
	}
	if len(all)-len(sweep) >= mostTokens {
		return nil, fmt.Errorf("%w: there are %d tokens, which is the limit; revoke some", deploy.ErrConflict, mostTokens)
	}
	return sweep, err
}

func decode(entry fleet.Entry) (r record, ok bool) {
	return r, json.Unmarshal(entry.Value, &r) == nil && r.Version == deploy.Version
}

// List gives the tokens, the oldest first. Expired ones stay until another is made.
func (t Tokens) List(ctx context.Context) (tokens []Token, err error) {
	entries, err := t.Store.List(ctx, keyPrefix)
	for _, entry := range entries {
		if r, ok := decode(entry); ok {
			tokens = append(tokens, r.Token)
		}
	}
	slices.SortFunc(tokens, func(a, b Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tokens, err
}

func (t Tokens) read(ctx context.Context, id string) (r record, found bool, err error) {
	if len(id) != idLength {
		return r, false, nil
	}
	entry, err := t.Store.Get(ctx, keyPrefix+id)
	r, found = decode(entry)
	return r, found, err
}

// Get gives the token with an ID.
func (t Tokens) Get(ctx context.Context, id string) (token Token, found bool, err error) {
	r, found, err := t.read(ctx, id)
	return r.Token, found, err
}

// Revoke ends a token.
func (t Tokens) Revoke(ctx context.Context, id string) error {
	_, err := t.Store.Commit(ctx, nil, fleet.Write{Key: keyPrefix + id})
	return err
}

// Admit gives what the text of a token grants. Its errors do not quote the text.
func (t Tokens) Admit(ctx context.Context, text string) (Grant, error) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != textPrefix {
		return Grant{}, fmt.Errorf("%w: an API token starts with %s, and comes from tend api token create", ErrRefused, textPrefix)
	}
	switch r, found, err := t.read(ctx, parts[1]); {
	case err != nil:
		return Grant{}, err
	case !found || subtle.ConstantTimeCompare([]byte(r.Hash), []byte(hash(text))) == 0:
		return Grant{}, fmt.Errorf("%w: it is unknown here, has expired, or has been revoked", ErrRefused)
	case r.expired():
		return Grant{}, fmt.Errorf("%w: it expired at %s", ErrRefused, r.Expires.Format(time.RFC3339))
	default:
		return r.Grant, nil
	}
}

var errEnded = fmt.Errorf("%w: it has expired, or has been revoked", ErrRefused)

// Recheck is for a request that has taken a while since Admit.
func (t Tokens) Recheck(ctx context.Context, grant Grant) error {
	if grant.ID == "" {
		return nil
	}
	_, found, err := t.read(ctx, grant.ID)
	if err == nil && (!found || grant.expired()) {
		return errEnded
	}
	return err
}

// While gives a context that ends, with ErrRefused as its cause, when the grant does.
func (t Tokens) While(ctx context.Context, grant Grant) (_ context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	release = func() { end(nil) }
	if grant.ID == "" {
		return ctx, release
	}
	if !grant.Expires.IsZero() {
		expiry := time.AfterFunc(time.Until(grant.Expires), func() { end(errEnded) })
		context.AfterFunc(ctx, func() { expiry.Stop() })
	}
	go t.Store.Follow(ctx, keyPrefix+grant.ID, func(entries []fleet.Entry, whole bool) {
		if whole && len(entries) == 0 || slices.ContainsFunc(entries, func(entry fleet.Entry) bool { return entry.Version == 0 }) {
			end(errEnded)
		}
	})
	return ctx, release
}
