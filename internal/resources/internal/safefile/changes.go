package safefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tend/resource"
)

// MaxListed is how many changes beneath a directory a plan lists before it only counts them.
const MaxListed = 50

// changeList gathers the changes of a resource that covers many paths.
type changeList struct {
	root    string
	changes []resource.Change
	// Removals are counted apart, since a policy may limit them.
	unlisted, unlistedRemovals int
}

// add lists changes at a path. Any but the root's own are named as in "conf/a.txt: mode".
func (l *changeList) add(path string, changes ...resource.Change) {
	for _, change := range changes {
		if path != l.root {
			if len(l.changes) >= MaxListed {
				l.count(change)
				continue
			}
			change.Field = oneLine(strings.TrimPrefix(path, l.root+"/")) + ": " + change.Field
		}
		l.changes = append(l.changes, change)
	}
}

func (l *changeList) count(change resource.Change) {
	if change.Field == "state" && change.To == "absent" {
		l.unlistedRemovals++
	} else {
		l.unlisted++
	}
}

func (l *changeList) done() []resource.Change {
	if l.unlisted > 0 {
		l.changes = append(l.changes, resource.Change{Field: "further changes", To: strconv.Itoa(l.unlisted)})
	}
	if l.unlistedRemovals > 0 {
		l.changes = append(l.changes, resource.Change{Field: "further removals", To: strconv.Itoa(l.unlistedRemovals)})
	}
	return l.changes
}

// firstOf gives the first error that is not nil, and counts the others.
func firstOf(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	}
	return fmt.Errorf("%w (and %d more)", errs[0], len(errs)-1)
}

// manages reports whether the program claims path or anything beneath it.
func manages(env *resource.Env, path string) bool {
	return env.Internal.Manages != nil && env.Internal.Manages(path)
}

// claims reports whether the program claims path itself. Where that cannot be told, it errs on the side of sparing.
func claims(env *resource.Env, path string) bool {
	return manages(env, path) && (env.Internal.Claims == nil || env.Internal.Claims(path))
}
