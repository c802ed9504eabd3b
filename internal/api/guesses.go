package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"tend/internal/api/access"
	"tend/internal/api/signin"
)

const mostFamiliar = 20_000

// Guesses limits how fast callers may fail to say who they are. Each daemon counts for itself.
type Guesses struct {
	// secrets and passwords are by network, accounts by user name, and sessions by token or person.
	secrets, passwords, accounts, sessions signin.Throttle

	mu sync.Mutex
	// admitted and refused have the hashes of secrets that were tried before. To try one again is no guess: so
	// a job with a revoked token does not shut its neighbours out, nor does a guesser those who are at work.
	admitted, refused map[[sha256.Size]byte]bool
}

// NewGuesses has the limits that docs/signin.md states.
func NewGuesses() *Guesses {
	return &Guesses{
		secrets:   signin.Throttle{Burst: 100, Interval: time.Second},
		passwords: signin.Throttle{Burst: 20, Interval: 10 * time.Second},
		accounts:  signin.Throttle{Burst: 5, Interval: time.Minute},
		sessions:  signin.Throttle{Burst: 60, Interval: 10 * time.Second},
		admitted:  map[[sha256.Size]byte]bool{}, refused: map[[sha256.Size]byte]bool{},
	}
}

// network counts an IPv6 /64 as one, since a single host has that many addresses.
func network(address netip.Addr) string {
	if prefix, err := address.Prefix(64); err == nil {
		return prefix.String()
	}
	return address.String()
}

func take(throttle *signin.Throttle, key, what string) (giveBack func(), err error) {
	if wait := throttle.Take(key); wait > 0 {
		return nil, refuse(Busy, "there have been too many %s; try again in %s", what, wait.Truncate(time.Second)+time.Second)
	}
	return func() { throttle.Return(key) }, nil
}

func (g *Guesses) provider(from netip.Addr) (proven func(), err error) {
	return take(&g.passwords, network(from), "failed sign-ins from your address")
}

// password holds any failure against the address, and only a wrong password against the account.
func (g *Guesses) password(from netip.Addr, user string) (settle func(outcome error), err error) {
	byAddress, err := g.provider(from)
	if err != nil {
		return nil, err
	}
	account := sha256.Sum256([]byte(signin.Fold(user)))
	byAccount, err := take(&g.accounts, string(account[:]), "failed sign-ins under that name")
	if err != nil {
		byAddress()
		return nil, err
	}
	return func(outcome error) {
		if outcome == nil {
			byAddress()
		}
		if failure, failed := errors.AsType[*signin.Error](outcome); !failed || failure.Fault != signin.Unproven {
			byAccount()
		}
	}, nil
}

// opening keeps one token or person from filling the history.
func (g *Guesses) opening(grant access.Grant) error {
	_, err := take(&g.sessions, grant.ID+" "+grant.Name, "sign-ins under that name")
	return err
}

func (g *Guesses) isFamiliar(secret [sha256.Size]byte) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.admitted[secret] || g.refused[secret]
}

func (g *Guesses) remember(among map[[sha256.Size]byte]bool, secret [sha256.Size]byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(among) >= mostFamiliar {
		clear(among)
	}
	among[secret] = true
}

// try checks the text of a token, a session or a link, unless its sender has guessed too often.
func (s *Server) try(ctx context.Context, r *http.Request, admit func(context.Context, string) (access.Grant, error), text string) (access.Grant, error) {
	text = strings.TrimSpace(text)
	g, secret := s.SignIn.Guesses, sha256.Sum256([]byte(text))
	if g.isFamiliar(secret) {
		return admit(ctx, text)
	}
	from := s.addressOf(r)
	giveBack, err := take(&g.secrets, network(from), "wrong tokens from your address")
	if err != nil {
		return access.Grant{}, err
	}
	grant, err := admit(ctx, text)
	if errors.Is(err, access.ErrRefused) {
		g.remember(g.refused, secret)
		s.Log.Info("a caller of the API was not let in", "from", from.String(), "error", err)
		return grant, err
	}
	if giveBack(); err == nil {
		g.remember(g.admitted, secret)
	}
	return grant, err
}
