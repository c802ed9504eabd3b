package api

import (
	"fmt"
	"strings"

	"tend/internal/api/access"
)

func need(caller access.Grant, right access.Right) error {
	if caller.May(right) {
		return nil
	}
	return refuse(Forbidden, "%s may not %s: that takes the role %s", caller.Who(), right, anyOf(right.Holders()))
}

func anyOf(roles []access.Role) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(roles), "[]"), " ", " or ")
}

func within(caller access.Grant, environment string) error {
	if caller.Environments.Has(environment) {
		return nil
	}
	return outside(caller, fmt.Sprintf("not for %.64q", environment))
}

func outside(caller access.Grant, rest string) error {
	return refuse(Forbidden, "this token is only for %s, and %s", strings.Join(caller.Environments, ", "), rest)
}

// view gives the environments that a caller asks for and may see.
func (f Filter) view(caller access.Grant) (access.Scope, error) {
	if f.Environment == "" {
		return caller.Environments, nil
	}
	return access.Scope{f.Environment}, within(caller, f.Environment)
}

// only gives the items to keep, and never nil, which JSON would spell as null.
func only[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
