// Package account provides the user, group and ssh_key kinds.
//
// Accounts are read straight from the files in /etc, and changed only with the
// system's own tools, which know their locks, hooks and caches.
package account

import (
	"time"

	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
	root    = "root"
)

// Kinds gives the user, group and ssh_key kinds.
func Kinds() []resource.Kind { return kinds("/etc") }

func kinds(etc string) []resource.Kind {
	accounts := &database{etc: etc, patience: time.Minute}
	// Keys run on many workers at once, which a long wait would keep from all other repairs.
	owners := &database{etc: etc, patience: 3 * time.Second}
	return []resource.Kind{
		{Name: "user", Doc: userDoc, Example: userExample, New: func() resource.Spec {
			return &user{State: present, db: accounts}
		}},
		{Name: "group", Doc: groupDoc, Example: groupExample, New: func() resource.Spec {
			return &group{State: present, db: accounts}
		}},
		{Name: "ssh_key", Doc: sshKeyDoc, Example: sshKeyExample, New: func() resource.Spec {
			return &sshKey{State: present, db: owners}
		}},
	}
}
