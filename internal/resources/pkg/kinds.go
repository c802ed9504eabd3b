// Package pkg provides the pkg and repo kinds, for apt and dnf.
package pkg

import (
	"time"

	"tend/internal/model/core"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
	latest  = "latest"
	purged  = "purged"

	defaultLockTimeout = 5 * time.Minute
	defaultIndexAge    = 24 * time.Hour
)

// Kinds gives the pkg and repo kinds.
func Kinds() []resource.Kind {
	shared := backend{host: newHost()}
	return []resource.Kind{
		{Name: "pkg", Doc: pkgDoc, Example: pkgExample, New: func() resource.Spec {
			return &pkg{State: present, IndexAge: defaultIndexAge, backend: shared.withDefaults()}
		}},
		{Name: "repo", Doc: repoDoc, Example: repoExample, New: func() resource.Spec {
			return &repo{State: present, Enabled: true, backend: shared.withDefaults()}
		}},
	}
}

// backend holds the fields that both kinds share.
type backend struct {
	Provider    string        `tend:"provider" enum:"auto,apt,dnf" doc:"The package manager. With auto it is apt where dpkg has installed packages, and otherwise dnf."`
	LockTimeout time.Duration `tend:"lock_timeout" doc:"How long to wait for another process that holds the package manager's lock."`

	host *host
}

func (b backend) withDefaults() backend {
	b.Provider, b.LockTimeout = detected, defaultLockTimeout
	return b
}

func (b *backend) system() (*system, error) { return b.host.pick(b.Provider) }

// anyRepo orders packages after repositories.
func anyRepo() resource.Claim { return resource.Claim{Class: core.RepoClass, Name: "any"} }

func packageClaim(name string) resource.Claim { return resource.Claim{Class: "pkg", Name: name} }

// faults gathers what is wrong with a spec.
type faults []error

func (f *faults) refuse(wrong bool, field, message string) {
	if wrong {
		*f = append(*f, resource.Invalid(field, "%s", message))
	}
}
