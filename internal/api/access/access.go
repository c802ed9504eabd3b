// Package access says who may do what through the API: roles, scopes, and the tokens and sessions that carry them.
package access

import "slices"

// Role is a set of rights.
type Role string

// The roles.
const (
	Viewer      Role = "viewer"
	Deployer    Role = "deployer"
	Approver    Role = "approver"
	PolicyAdmin Role = "policy-admin"
	Admin       Role = "admin"
)

// Roles lists them all.
func Roles() []Role { return []Role{Viewer, Deployer, Approver, PolicyAdmin, Admin} }

// Right is something that some roles may do. It reads as the end of "may not".
type Right string

// The rights.
const (
	View       Right = "view"
	Submit     Right = "submit runs"
	Discard    Right = "discard runs"
	Approve    Right = "approve or roll back"
	Pause      Right = "pause or resume"
	SeeEffects Right = "see what is on the nodes"
	Override   Right = "override policies"
	SetPolicy  Right = "change policies"
	Administer Right = "administer"
)

// Holders lists the roles that have the right. Nobody has one that is not listed here.
func (r Right) Holders() []Role {
	switch r {
	case View:
		return Roles()
	case Submit:
		return []Role{Deployer, Admin}
	case Discard:
		return []Role{Deployer, Approver, Admin}
	case Approve, Pause, SeeEffects:
		return []Role{Approver, Admin}
	case Override, SetPolicy:
		return []Role{PolicyAdmin, Admin}
	case Administer:
		return []Role{Admin}
	}
	return nil
}

// Scope is some environments. An empty one is all, present and future.
type Scope []string

// Has reports whether an environment is in the scope.
func (s Scope) Has(environment string) bool { return len(s) == 0 || slices.Contains(s, environment) }

// Covers reports whether all of another scope is in this one.
func (s Scope) Covers(other Scope) bool {
	return len(s) == 0 || len(other) > 0 && !slices.ContainsFunc(other, func(environment string) bool { return !s.Has(environment) })
}

// Rights lists them all.
func Rights() []Right {
	return []Right{View, Submit, Discard, Approve, Pause, SeeEffects, Override, SetPolicy, Administer}
}
