package access

import (
	"slices"
	"time"
)

// Method is a way to sign in.
type Method string

// The methods.
const (
	ByToken Method = "token"
	ByLink  Method = "link"
	ByOIDC  Method = "oidc"
	ByLDAP  Method = "ldap"
)

// Permit is a role in some environments.
type Permit struct {
	Role         Role  `json:"role"`
	Environments Scope `json:"environments,omitempty"`
}

// Grant is what a token, a session, or the user of a control socket, is known as and may do.
type Grant struct {
	// ID is empty for the user of a control socket.
	ID           string `json:"id,omitempty"`
	Name         string `json:"name"`
	Roles        []Role `json:"roles"`
	Environments Scope  `json:"environments,omitempty"`
	// Permits, if there are any, say where each of the roles holds.
	Permits []Permit `json:"permits,omitempty"`
	// Expires is zero for never.
	Expires time.Time `json:"expires_at,omitzero"`
	// Via is set for a session.
	Via Method `json:"via,omitempty"`
	// Makers has the IDs of the tokens and sessions that this came from, the nearest last. It ends with any of them.
	Makers []string `json:"makers,omitempty"`
	// CSRF is what a browser must show beside the session's cookie. It is derived from that, and not stored.
	CSRF string `json:"-"`
}

// Person gives the grant of someone whose groups give these permits.
func Person(name string, permits []Permit) Grant {
	g := Grant{Name: name, Permits: permits}
	for _, permit := range permits {
		g.Roles = append(g.Roles, permit.Role)
	}
	g.Roles = slices.Compact(slices.Sorted(slices.Values(g.Roles)))
	return g.For(View)
}

// reach gives the environments in which a right is held, if there are any.
func (g Grant) reach(right Right) (scope Scope, held bool) {
	holders := right.Holders()
	if len(g.Permits) == 0 {
		return g.Environments, slices.ContainsFunc(holders, func(role Role) bool { return slices.Contains(g.Roles, role) })
	}
	for _, permit := range g.Permits {
		if !slices.Contains(holders, permit.Role) {
			continue
		}
		if len(permit.Environments) == 0 {
			return nil, true
		}
		scope = append(scope, permit.Environments...)
	}
	return slices.Compact(slices.Sorted(slices.Values(scope))), len(scope) > 0
}

// For keeps the grant to the environments in which it has a right, if it has that anywhere.
func (g Grant) For(right Right) Grant {
	if scope, held := g.reach(right); held {
		g.Environments = scope
	}
	return g
}

// May reports whether the grant has a right in all of its environments.
func (g Grant) May(right Right) bool {
	scope, held := g.reach(right)
	return held && scope.Covers(g.Environments)
}

// MayIn reports whether the grant has a right in one environment.
func (g Grant) MayIn(right Right, environment string) bool {
	scope, held := g.reach(right)
	return held && scope.Has(environment)
}

// Who is for the record. It has a token's ID, since its maker chose the name.
func (g Grant) Who() string {
	switch holder := g.holder(); {
	case g.ID == "":
		return g.Name
	case tokenKind().has(holder):
		return g.Name + " (token " + holder + ")"
	}
	return g.Name + " (" + string(g.Via) + ")"
}

// holder gives the ID of the token that a session was opened with, or else the grant's own.
func (g Grant) holder() string {
	if g.Via != "" && len(g.Makers) > 0 {
		return g.Makers[len(g.Makers)-1]
	}
	return g.ID
}

// Owns reports whether a session is of the same token or person as the grant.
func (g Grant) Owns(session Grant) bool { return g.Who() == session.Who() }

// Lineage gives the Makers of what is made with the grant.
func (g Grant) Lineage() []string {
	if g.ID == "" {
		return nil
	}
	return append(slices.Clone(g.Makers), g.ID)
}

// Within gives the grant, with its expiry brought forward if that is further off than a lifetime.
func (g Grant) Within(lifetime time.Duration) Grant {
	if end := time.Now().Add(lifetime).UTC(); g.Expires.IsZero() || end.Before(g.Expires) {
		g.Expires = end
	}
	return g
}

func (g Grant) expired() bool { return !g.Expires.IsZero() && !time.Now().Before(g.Expires) }
