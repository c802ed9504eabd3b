package core

import (
	"slices"

	"tend/internal/model/core/inner"
	"tend/resource"
)

// Entries is a need for whatever the program provides directly inside the folder at path.
func Entries(path string) resource.Claim {
	return resource.Claim{Class: inner.EntriesClass, Name: path}
}

// Undeclared claims what the program does not declare beneath the folder at
// path. A purge owns that, and so conflicts with whatever fills the same folder.
func Undeclared(path string) resource.Claim {
	return resource.Claim{Class: inner.UndeclaredClass, Name: path}
}

// Mount claims what is mounted at path.
func Mount(path string) resource.Claim { return resource.Claim{Class: "mount", Name: path} }

// Purges reports whether a resource deletes what is undeclared beneath the paths it owns.
func Purges(r resource.Relations) bool {
	return slices.ContainsFunc(r.Owns, func(c resource.Claim) bool { return c.Class == inner.UndeclaredClass })
}

// Wants reports whether a resource that is not absent owns the claim, which is not a path.
func Wants(env *resource.Env, claim resource.Claim) bool {
	return env.Internal.Wants != nil && env.Internal.Wants(claim.Class, claim.Name)
}

// Absence is wanted where an absent resource owns a path.
func Absence(path string) resource.Claim {
	return resource.Claim{Class: inner.AbsenceClass, Name: path}
}
