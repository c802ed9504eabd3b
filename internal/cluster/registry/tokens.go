package registry

import (
	"context"
	"errors"
	"time"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// tokenAfterlife is how long an expired token is kept: to say that it has expired, and for its applicants to be approved.
const tokenAfterlife = 7 * 24 * time.Hour

// Invite makes a token.
func (r *Registry) Invite(ctx context.Context, order fleet.TokenOrder) (invitation fleet.Invitation, err error) {
	if order.Uses < 0 || order.TTL == 0 {
		return invitation, errors.New("a token needs a lifetime, and its uses cannot be negative")
	}
	if err := checkLabels(order.Labels); err != nil {
		return invitation, err
	}
	var token pki.Token
	err = r.update(ctx, func(c *change) (err error) {
		authority, _ := read[pki.Authority](c, store.AuthorityKey)
		directory, _ := read[store.Directory](c, store.DirectoryKey)
		var addresses []string
		for _, peer := range directory.Peers {
			addresses = append(addresses, peer.Address)
		}
		// The next voters are there too, so that the token outlasts the present ones.
		token, err = authority.NewToken(append(addresses, directory.Spares[:min(len(directory.Spares), 2)]...))
		return err
	})
	if err != nil {
		return invitation, err
	}
	invitation = fleet.Invitation{Token: fleet.Token{ID: token.ID(), Terms: order.Terms}, Text: token.Text()}
	if order.TTL != fleet.Never {
		invitation.Expires = time.Now().Add(time.Duration(order.TTL)).UTC()
	}
	return invitation, r.update(ctx, func(c *change) error {
		write(c, tokensPrefix+invitation.ID, invitation.Token)
		return nil
	})
}

// Tokens lists the tokens, with those that have expired lately.
func (r *Registry) Tokens(ctx context.Context) ([]fleet.Token, error) {
	return list[fleet.Token](ctx, r.conn, tokensPrefix)
}

// Revoke ends a token, and the requests that were made with it. Nodes that it has admitted stay.
func (r *Registry) Revoke(ctx context.Context, id string) error {
	seen := false
	return r.update(ctx, func(c *change) error {
		_, found := read[fleet.Token](c, tokensPrefix+id)
		if seen = seen || found; !seen {
			return desk.Refuse("no token has the ID %.20q; see tend cluster tokens", id)
		}
		c.delete(tokensPrefix + id)
		return nil
	})
}

// Tidy deletes the tokens that are long expired, and the applicants whose tokens are gone.
func (r *Registry) Tidy(ctx context.Context, now time.Time) error {
	tokens, err := r.Tokens(ctx)
	for _, token := range tokens {
		if !token.Expires.IsZero() && now.Sub(token.Expires) > tokenAfterlife {
			err = errors.Join(err, r.Revoke(ctx, token.ID))
		}
	}
	applicants, listErr := list[applicant](ctx, r.conn, applicantsPrefix)
	for _, a := range applicants {
		err = errors.Join(err, r.update(ctx, func(c *change) error {
			if _, standing := readApplicant(c, a.Name); !standing {
				c.delete(applicantsPrefix + a.Name)
			}
			return nil
		}))
	}
	return errors.Join(err, listErr)
}
