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
	"slices"
	"strings"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	idLength = 10
	// mostKept is for each kind.
	mostKept = 10_000
	// mostSwept is how many that have ended are deleted along with making one.
	mostSwept = 100
	// mostMakers bounds the reads that admit a request.
	mostMakers = 8
)

// ErrRefused is for a token, a session or a link that does not let its bearer in.
var ErrRefused = errors.New("access is refused")

// refusal is an ErrRefused in words of its own.
type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrRefused }

// Store is the part of a fleet.Store that this package needs.
type Store interface {
	Get(ctx context.Context, key string) (fleet.Entry, error)
	List(ctx context.Context, prefix string) ([]fleet.Entry, error)
	Commit(ctx context.Context, guards []fleet.Guard, writes ...fleet.Write) (landed bool, err error)
	Follow(ctx context.Context, prefix string, apply func(entries []fleet.Entry, whole bool))
}

// kind is what tokens, sessions and links differ in. An ID's mark tells its kind.
type kind struct{ noun, mark, textPrefix, origin string }

func tokenKind() kind   { return kind{"token", "", "tendapi", "tend api token create"} }
func sessionKind() kind { return kind{"session", "s-", "tendsession", "signing in"} }
func linkKind() kind    { return kind{"link", "l-", "tendlink", "tend console"} }

func kindOf(id string) kind {
	for _, k := range []kind{sessionKind(), linkKind()} {
		if k.has(id) {
			return k
		}
	}
	return tokenKind()
}

func (k kind) has(id string) bool {
	return len(id) == len(k.mark)+idLength && strings.HasPrefix(id, k.mark)
}

func (k kind) keyPrefix() string { return fleet.Private + "deploy/" + k.noun + "s/" }

func (k kind) refuse(why string) error { return refusal("the " + k.noun + " is refused: " + why) }

func keyOf(id string) string { return kindOf(id).keyPrefix() + id }

type record struct {
	Version int `json:"version"`
	Token
	// Hash needs no salt or stretching, since the text is random.
	Hash string `json:"sha256"`

	stored int64
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func decode(entry fleet.Entry) (r record, ok bool) {
	ok = json.Unmarshal(entry.Value, &r) == nil && r.Version == deploy.Version
	r.stored = entry.Version
	return r, ok
}

// issue stores a new one, and gives its text, which is kept nowhere.
func (t Tokens) issue(ctx context.Context, k kind, token Token) (_ Token, text string, err error) {
	if len(token.Makers) > mostMakers {
		return token, "", fmt.Errorf("%w: this would be %d steps from a token that was made on a node, and the limit is %d", deploy.ErrConflict, len(token.Makers), mostMakers)
	}
	token.ID, token.CreatedAt = k.mark+strings.ToLower(rand.Text()[:idLength]), time.Now().UTC()
	writes, err := t.makeRoom(ctx, k, token)
	if err != nil {
		return token, "", err
	}
	text = k.textPrefix + "." + token.ID + "." + rand.Text()
	value, err := json.Marshal(record{Version: deploy.Version, Token: token, Hash: hash(text)})
	if err == nil {
		_, err = t.Store.Commit(ctx, nil, append(writes, fleet.Write{Key: keyOf(token.ID), Value: value})...)
	}
	return token, text, err
}

func (t Tokens) makeRoom(ctx context.Context, k kind, coming Token) (sweep []fleet.Write, err error) {
	standing, ended, err := t.list(ctx, k)
	var own, live []Token
	for _, token := range standing {
		if token.lapsed() {
			ended = append(ended, token)
		} else if live = append(live, token); k != tokenKind() && coming.Owns(token.Grant) {
			own = append(own, token)
		}
	}
	// Anyone may sign in again and again, and must not take the places of all others.
	displaced := own[:max(0, len(own)+1-mostEach)]
	if len(live)-len(displaced) >= mostKept {
		return nil, fmt.Errorf("%w: there are %d %ss, which is the limit; revoke some", deploy.ErrConflict, mostKept, k.noun)
	}
	for _, token := range slices.Concat(displaced, ended) {
		sweep = append(sweep, fleet.Write{Key: keyOf(token.ID)})
	}
	return sweep[:min(len(sweep), mostSwept)], err
}

// list gives those of a kind, the oldest first. The orphans are those with a maker that has been revoked.
func (t Tokens) list(ctx context.Context, k kind) (standing, orphans []Token, err error) {
	entries, err := t.Store.List(ctx, k.keyPrefix())
	if err != nil {
		return nil, nil, err
	}
	var all []Token
	exists := map[string]bool{}
	for _, entry := range entries {
		if r, ok := decode(entry); ok {
			all, exists[r.ID] = append(all, r.Token), true
		}
	}
	slices.SortFunc(all, func(a, b Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, token := range all {
		for _, maker := range token.Makers {
			if _, known := exists[maker]; !known {
				// One that cannot be read may be a newer tend's, and what it made must not be swept away.
				entry, err := t.Store.Get(ctx, keyOf(maker))
				if exists[maker] = entry.Version != 0; err != nil {
					return nil, nil, err
				}
			}
		}
		if slices.ContainsFunc(token.Makers, func(maker string) bool { return !exists[maker] }) {
			orphans = append(orphans, token)
		} else {
			standing = append(standing, token)
		}
	}
	return standing, orphans, nil
}

func (t Tokens) read(ctx context.Context, id string) (r record, found bool, err error) {
	if !kindOf(id).has(id) {
		return r, false, nil
	}
	entry, err := t.Store.Get(ctx, keyOf(id))
	r, found = decode(entry)
	return r, found, err
}

// admit gives the record of a text that still holds. Its errors do not quote the text.
func (t Tokens) admit(ctx context.Context, k kind, text string) (record, error) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != k.textPrefix || !k.has(parts[1]) {
		return record{}, k.refuse(fmt.Sprintf("a %s starts with %s, and comes from %s", k.noun, k.textPrefix, k.origin))
	}
	switch r, found, err := t.read(ctx, parts[1]); {
	case err != nil:
		return record{}, err
	case !found || subtle.ConstantTimeCompare([]byte(r.Hash), []byte(hash(text))) == 0:
		return record{}, k.unknown()
	case r.lapsed():
		return record{}, k.refuse("it expired at " + r.end().Format(time.RFC3339))
	default:
		return r, t.stand(ctx, r.Makers, k.refuse("the token or session that it came from has ended"))
	}
}

func (k kind) unknown() error {
	if k == linkKind() {
		return k.refuse("it works only once; tend console prints another")
	}
	return k.refuse("it is unknown here, has expired, or has been revoked")
}

// stand gives the error ended unless all the IDs are still there.
func (t Tokens) stand(ctx context.Context, ids []string, ended error) error {
	for _, id := range ids {
		if _, found, err := t.read(ctx, id); err != nil {
			return err
		} else if !found {
			return ended
		}
	}
	return nil
}
