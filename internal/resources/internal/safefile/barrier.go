package safefile

import (
	"fmt"
	"strings"

	"tend/internal/base/pathname"
)

// reach says how far the work that is undone could go. What lies beyond was never the resource's.
type reach uint8

const (
	likeEntry reach = iota
	likeTree
	likeRoot
)

// barrier is a link or a mount that now stands where a restore expects a folder. It is zero if there is none.
type barrier struct {
	path    string
	isMount bool
	// stays is unset for a link that the restore itself takes away.
	stays bool
}

// barriers keeps the answers for the folders that have been looked at.
type barriers map[string]barrier

func (b barrier) err() error {
	if b.isMount {
		return fmt.Errorf("%s is a mount point now, which an undo does not cross", b.path)
	}
	return fmt.Errorf("%s is a symlink now, which an undo does not follow", b.path)
}

// barrierTo gives what keeps the restore from a path: the first barrier above it, or one there that it must leave alone.
func (r *restorer) barrierTo(at string, known barriers) barrier {
	b := r.barrierAbove(at, known)
	if b.path == "" && r.reach != likeEntry {
		if own := r.barrierAt(at); own.isMount || r.isDetour(at) {
			return own
		}
	}
	return b
}

// rootOf gives the nearest folder around a path that the resource has had for its own, or else the present one.
func (r *restorer) rootOf(at string) string {
	root := r.root
	for _, former := range r.former {
		if pathname.Within(at, former) && (!pathname.Within(at, root) || len(former) > len(root)) {
			root = former
		}
	}
	return root
}

func (r *restorer) barrierAbove(at string, known barriers) barrier {
	above, _ := split(at)
	if len(above) < len(r.rootOf(at)) || above == at {
		return barrier{}
	}
	b, seen := known[above]
	if !seen {
		if b = r.barrierAbove(above, known); b.path == "" {
			b = r.barrierAt(above)
		}
		known[above] = b
	}
	return b
}

func (r *restorer) barrierAt(at string) barrier {
	parent, _, found, err := locate(at)
	defer parent.close()
	if err != nil || found.typ == Absent {
		return barrier{} // The look at the path itself meets the same fault.
	}
	was, root := r.Entries[raw{at}], r.rootOf(at)
	switch {
	case found.typ != Link:
		if self, err := parent.describe(); err == nil && r.reach != likeEntry && at != root && found.mountedIn(self) {
			return barrier{path: at, isMount: true, stays: true}
		}
	case was != nil && !was.Parent && !was.Shallow:
		replaced := was.Type == Absent || was.Type == Folder
		return barrier{path: at, stays: !replaced || at != r.root && claims(r.env, at) || r.isDetour(at)}
	case r.reach == likeTree, r.reach == likeRoot && at != root && !leadsWithin(root, at):
		return barrier{path: at, stays: true}
	}
	return barrier{}
}

// isDetour reports whether a path is the resource's own folder, which has been moved, and linked to.
// The resource leaves such a link, and so does its undo.
func (r *restorer) isDetour(at string) bool {
	was := r.Entries[raw{at}]
	return r.reach != likeEntry && at == r.rootOf(at) && was != nil && (was.Type == Absent || was.Type == Folder) && IsDetour(at)
}

// leadsWithin reports whether a link leads to a folder beneath top, with no mount between.
func leadsWithin(top, link string) bool {
	root, err := OpenRoot(top)
	if err != nil {
		return false
	}
	defer root.Close()
	behind, err := root.enter(strings.TrimPrefix(link, top+"/"))
	defer behind.close()
	return err == nil && root.sharesMount(behind)
}
