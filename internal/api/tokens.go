package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tend/internal/api/access"
	"tend/internal/deploy/runs"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	defaultTTL = fleet.Duration(30 * 24 * time.Hour)
	mostScoped = 100
)

func (s *Server) listTokens(ctx context.Context, caller access.Grant, _ None) (TokenList, error) {
	all, err := s.Tokens.List(ctx)
	return TokenList{only(all, func(token access.Token) bool { return caller.Environments.Covers(token.Environments) })}, err
}

func (s *Server) createToken(ctx context.Context, caller access.Grant, in TokenOrder) (out NewToken, err error) {
	grant := access.Grant{Name: in.Body.Name, Roles: distinct(in.Body.Roles), Environments: distinct(in.Body.Environments), Expires: caller.Expires, Makers: caller.Lineage()}
	if !caller.Environments.Covers(grant.Environments) {
		return out, outside(caller, "the tokens that it makes must name their environments, from among those")
	}
	if len(grant.Environments) > mostScoped {
		return out, refuse(Invalid, "a token names at most %d environments", mostScoped)
	}
	for _, environment := range grant.Environments {
		if err := runs.CheckEnvironment(environment); err != nil {
			return out, err
		}
	}
	if ttl := cmp.Or(in.Body.TTL, defaultTTL); ttl != fleet.Never {
		grant = grant.Within(time.Duration(ttl))
	}
	if out.Token, out.Text, err = s.Tokens.Create(ctx, grant, caller.Who()); err != nil {
		return out, err
	}
	return out, s.record(ctx, caller, aboutToken("create token", out.Grant, in.Why))
}

func distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func (s *Server) revokeToken(ctx context.Context, caller access.Grant, in TokenRef) (None, error) {
	switch token, found, err := s.Tokens.Get(ctx, in.Token); {
	case err != nil:
		return None{}, err
	case !caller.Environments.Covers(token.Environments):
		return None{}, outside(caller, "has no token with that ID")
	case !found:
		return None{}, refuse(NotFound, "no token has that ID")
	default:
		return None{}, s.revoke(ctx, caller, token.Grant, in.Why)
	}
}

func (s *Server) revoke(ctx context.Context, caller, token access.Grant, why Why) error {
	if err := s.Tokens.Revoke(ctx, token.ID); err != nil {
		return err
	}
	return s.record(ctx, caller, aboutToken("revoke token", token, why))
}

func aboutToken(action string, token access.Grant, why Why) deploy.Decision {
	decision := deploy.Decision{Action: action, Subject: fmt.Sprint(token.Who(), " ", token.Roles), Reason: why.Reason}
	if len(token.Environments) == 1 {
		decision.Environment = token.Environments[0]
	} else if len(token.Environments) > 1 {
		decision.Subject += fmt.Sprint(" in ", token.Environments)
	}
	return decision
}
