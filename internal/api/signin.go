package api

import (
	"context"
	"net/http"
	"strings"

	"tend/internal/access"
)

// SignInConfig is what the routes of sign-in need.
type SignInConfig struct{}

func (s *Server) signInRoutes() []route { return nil }

func (s *Server) identify(ctx context.Context, r *http.Request) (access.Grant, error) {
	if user, ok := ctx.Value(localUser{}).(string); ok {
		return access.Grant{Name: user + "@" + s.Node, Roles: []access.Role{access.Admin}}, nil
	}
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return access.Grant{}, refuse(Unauthenticated, "this route needs the header Authorization: Bearer TOKEN")
	}
	return s.Tokens.Admit(ctx, strings.TrimSpace(text))
}
