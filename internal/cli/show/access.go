package show

import (
	"cmp"
	"fmt"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/base/style"
)

// Scope names the environments that something is for.
func Scope(environments []string) string { return cmp.Or(commas(environments), "all environments") }

// rolesText spells roles as --oidc-group and --ldap-group do.
func rolesText(grant access.Grant) string {
	permits := grant.Permits
	if len(permits) == 0 {
		for _, role := range grant.Roles {
			permits = append(permits, access.Permit{Role: role, Environments: grant.Environments})
		}
	}
	var words []string
	for _, permit := range permits {
		if len(permit.Environments) == 0 {
			words = append(words, string(permit.Role))
		}
		for _, environment := range permit.Environments {
			words = append(words, string(permit.Role)+":"+environment)
		}
	}
	return commas(words)
}

// Caller says who the API takes someone for.
func Caller(session api.Session) string {
	caller := session.Caller
	return style.Printable(fmt.Sprintf("%s knows you as %s: %s in %s, expiring %s",
		session.Node, caller.Who(), commas(caller.Roles), Scope(caller.Environments), expiryText(caller.Expires))) + "\n"
}

// APITokens is a table of them.
func APITokens(tokens []access.Token) string {
	return table(tokens, "ID NAME ROLES ENVIRONMENTS EXPIRES BY", func(t access.Token) []string {
		return []string{t.ID, t.Name, commas(t.Roles), Scope(t.Environments), expiryText(t.Expires), t.CreatedBy}
	})
}

// Sessions is a table of them.
func Sessions(sessions []access.Token) string {
	return table(sessions, "ID WHO ROLES FROM SINCE EXPIRES", func(s access.Token) []string {
		return []string{s.ID, s.Who(), rolesText(s.Grant), s.From, Time(s.CreatedAt), expiryText(s.Expires)}
	})
}
