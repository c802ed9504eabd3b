// Package fs provides the file, dir and symlink kinds.
package fs

import (
	"fmt"
	"path"

	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
)

// Kinds gives the file, dir and symlink kinds.
func Kinds() []resource.Kind {
	owned := ownership.New()
	return []resource.Kind{
		{Name: "file", Doc: fileDoc, Example: fileExample, New: func() resource.Spec {
			return &file{State: present, Durable: true, Fields: owned}
		}},
		{Name: "dir", Doc: dirDoc, Example: dirExample, New: func() resource.Spec {
			return &dir{State: present, Fields: owned}
		}},
		{Name: "symlink", Doc: symlinkDoc, Example: symlinkExample, New: func() resource.Spec {
			return &symlink{State: present, Fields: owned}
		}},
	}
}

// relations gives what all three kinds own and need.
func relations(at, state string, o *ownership.Fields) resource.Relations {
	r := resource.Relations{Owns: []resource.Claim{resource.Path(at)}, Absent: state == absent}
	if at != "/" {
		r.Needs = append(r.Needs, resource.Path(path.Dir(at)))
	}
	r.Needs = append(r.Needs, o.Needs()...)
	return r
}

// onlyRemove keeps an absent resource from deleting something of another type than its own.
func onlyRemove(at string, own safefile.Type) error {
	found, err := safefile.Found(at)
	if err != nil || found == own || found == safefile.Absent {
		return err
	}
	return fmt.Errorf("%s is a %s, not a %s, so it is not removed", at, found, own)
}
