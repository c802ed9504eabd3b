package source

import "slices"

// Public is true: the time is no secret.
func (Clock) Public() bool { return true }

// Public is true: the time is no secret.
func (Deadline) Public() bool { return true }

// Public is true: the time is no secret.
func (Window) Public() bool { return true }

// Public is true, since whoever may deploy may list the nodes.
func (Members) Public() bool { return true }

// Public is true for the facts that say what sort of machine it is, and where.
func (f HostFact) Public() bool {
	return slices.Contains([]HostFact{
		"hostname", "fqdn", "domain", "os", "kernel", "arch", "go_arch", "cpus", "memory", "uid", "address", "address6", "addresses",
	}, f)
}
