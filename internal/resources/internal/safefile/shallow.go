package safefile

import (
	"context"
	"path"

	"tend/internal/host/safepath"
	"tend/resource"
)

// While a resource manages only an owner and a mode, others may change what they belong to. The earlier
// rights must not go to a user's own program or link, so these rules tell whether it is still the same.

// needsProof reports whether a shallow record is to have a copy, without which setuid and setgid do not come back.
func needsProof(parent *dir, found info) bool {
	return found.typ == File && found.mode&(setuid|setgid) != 0 && safepath.Trusted(found.uid) && !parent.planted(found) && !found.locksOut(0o400)
}

// describes reports whether what was found, which is of the recorded type, has the recorded target or content.
func (s *saved) describes(ctx context.Context, env *resource.Env, parent *dir, name string, found info) (bool, error) {
	if found.typ == Link {
		target, err := readLink(parent.fd, name)
		return target == s.Target.text, parent.failed("read the link", name, err)
	}
	if s.Copy == "" {
		return false, nil
	}
	patient := *env
	patient.Internal.Quick = false
	original := Entry{Path: parent.join(name), Type: File, Content: s.content(env), Secret: true}
	_, changes, err := original.compare(ctx, &patient, parent, name)
	return len(changes) == 0, err
}

func (s *saved) content(env *resource.Env) Content {
	return sealedCopy(path.Join(env.UndoDir, s.Copy), env.StateDir)
}

// modeFor gives the recorded mode. A file that may have changed gains no setuid or setgid from it.
func (s *saved) modeFor(found info, same bool) uint32 {
	if same || found.typ != File {
		return s.Mode
	}
	withheld := uint32(setuid | setgid)
	if found.uid == s.UID && found.gid == s.GID {
		withheld &^= found.mode
	}
	return s.Mode &^ withheld
}

// compareShallow narrows entry to what a shallow record may give back, and lists that.
// A proven file keeps its Content, and so is written anew: its owner may hold the present one open.
func (r *restorer) compareShallow(ctx context.Context, entry *Entry, parent *dir, name string, found info) ([]resource.Change, error) {
	same, err := entry.earlier.describes(ctx, r.env, parent, name, found)
	if err != nil || found.typ == Link && !same {
		return nil, err
	}
	if !same {
		entry.Content, entry.Mode = Content{}, Perm(entry.earlier.modeFor(found, false))
	}
	return namer{&r.accounts}.differences(found.metadata(), entry.over(found, found.mode)), nil
}
