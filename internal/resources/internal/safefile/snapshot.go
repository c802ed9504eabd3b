package safefile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const priorVersion = 1

// prior is the stored form of a Snapshot.
type prior struct {
	Version int `json:"version"`
	// Secret is set if the resource has ever put a secret in its file.
	Secret  bool           `json:"secret,omitempty"`
	Entries map[raw]*saved `json:"entries"`
}

// saved is what was at one path.
type saved struct {
	Type Type `json:"type"`
	// Parent marks a directory that was missing on the way to a managed path.
	Parent   bool      `json:"parent,omitempty"`
	Mode     uint32    `json:"mode,omitempty"`
	UID      uint32    `json:"uid,omitempty"`
	GID      uint32    `json:"gid,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	Xattrs   xattrs    `json:"xattrs,omitempty"`
	Target   raw       `json:"target,omitzero"`
	// Copy names the content in Env.UndoDir.
	Copy string `json:"copy,omitempty"`
	// Shallow is set when the resource neither made nor replaced what is there: it managed only the owner and
	// the mode, or found nothing to remove. Target and Copy then only tell whether it is still the same.
	Shallow bool `json:"shallow,omitempty"`
}

// isSpecial reports whether it is of a type that cannot be made again.
func (s *saved) isSpecial() bool { return s.Type == fifo || s.Type == socket || s.Type == device }

// raw is a path in JSON. It is escaped, as it need not be UTF-8. It is no
// string type because encoding/json would then write map keys as they are.
type raw struct{ text string }

func (r raw) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(r.text)
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (r *raw) UnmarshalText(text []byte) (err error) {
	r.text, err = strconv.Unquote(`"` + string(text) + `"`)
	return err
}

func decodePrior(encoded resource.Prior) (prior, error) {
	p := prior{Version: priorVersion, Entries: map[raw]*saved{}}
	if len(encoded) == 0 {
		return p, nil
	}
	var stored prior
	err := json.Unmarshal(encoded, &stored)
	if err = undorecord.Check(stored.Version, priorVersion, err); err != nil {
		return p, err
	} else if slices.Contains(slices.Collect(maps.Values(stored.Entries)), nil) {
		return p, undorecord.ErrDamaged
	}
	maps.Copy(p.Entries, stored.Entries)
	p.Secret = stored.Secret
	return p, nil
}

// Snapshot records what is at paths before a resource changes them.
type Snapshot struct {
	prior
	env   *resource.Env
	store *dir
}

// Capture extends earlier, which may be empty, with all that record adds. What it already covers stays as it is.
func Capture(env *resource.Env, earlier resource.Prior, record func(*Snapshot) error) (resource.Prior, error) {
	p, err := decodePrior(earlier)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{prior: p, env: env}
	err = record(snapshot)
	defer snapshot.store.close()
	if err == nil && snapshot.store != nil {
		err = snapshot.store.flush(".", fsync)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(snapshot.prior)
}

// Entry records what e would change, and the parents that it would create.
func (s *Snapshot) Entry(ctx context.Context, e *Entry) error {
	s.Secret = s.Secret || e.Secret
	parent, name, found, err := locate(e.Path)
	defer parent.close()
	if err != nil {
		return err
	}
	if parent == nil && e.Type != Absent {
		// Which parents will be made cannot be told while a file is in their way.
		above, _ := split(e.Path)
		folder, err := openDir(above)
		if folder.close(); is(err, unix.ENOTDIR) {
			return resource.Missing(err)
		}
		s.missingParents(e.Path)
	}
	switch known := s.Entries[raw{e.Path}]; {
	case known == nil:
	case known.Type == Absent && e.Type == Absent:
		return nil // what has come since is drift
	case known.Shallow && found.typ == Absent && e.Content.set:
		delete(s.Entries, raw{e.Path}) // the content will be all ours
	}
	shallow := found.typ == e.Type && (e.Type == Absent || e.Type == File && !e.Content.set)
	return s.add(ctx, e.Path, parent, name, found, shallow)
}

// Vacant records that a path holds nothing, since its folder has yet to be made. A link may stand in that one's place.
func (s *Snapshot) Vacant(path string) {
	if s.Entries[raw{path}] == nil {
		s.Entries[raw{path}] = &saved{Type: Absent}
	}
}

func (s *Snapshot) missingParents(path string) {
	for _, folder := range MissingParents(path) {
		if s.Entries[raw{folder}] == nil {
			s.Entries[raw{folder}] = &saved{Type: Absent, Parent: true}
		}
	}
}

// add records the entry at name in parent. A shallow record gives way to a full one, and to that of another type.
func (s *Snapshot) add(ctx context.Context, path string, parent *dir, name string, found info, shallow bool) (err error) {
	record := saved{Type: found.typ, Mode: found.mode, UID: found.uid, GID: found.gid}
	switch known := s.Entries[raw{path}]; {
	case known == nil:
	case !known.Shallow, known.Type == found.typ && shallow, known.Type != Absent && found.typ == Absent:
		return nil
	case known.Type == found.typ:
		same, err := known.describes(ctx, s.env, parent, name, found)
		if err != nil {
			return err
		}
		if known.Copy != "" && same {
			known.Shallow = false
			return nil
		}
		if same || found.typ != Link {
			record.Mode, record.UID, record.GID = known.modeFor(found, same), known.UID, known.GID
		}
	}
	record.Shallow = shallow
	switch {
	case found.typ == Link:
		record.Target.text, err = readLink(parent.fd, name)
		err = failed("read the link", path, err)
	case shallow && !needsProof(parent, found):
	case found.typ == Folder && !found.locksOut(0o400):
		record.Xattrs, err = parent.xattrs(name, found)
	case found.typ == File:
		record.Copy = fmt.Sprintf("%x", sha256.Sum256([]byte(path)))
		if shallow {
			record.Copy += ".proof" // A later full copy must not pass for it, should that one's record be lost.
		}
		record.Modified = timeOf(found.mtime).UTC()
		record.Xattrs, err = s.copyFile(ctx, record.Copy, parent, name, found)
	}
	if err == nil {
		s.Entries[raw{path}] = &record
	}
	return err
}

func (s *Snapshot) copyFile(ctx context.Context, label string, parent *dir, name string, found info) (_ xattrs, err error) {
	// The copy would come back as a file of its own, with the rights of the one that it was linked to.
	if parent.planted(found) && found.mode&(setuid|setgid) != 0 {
		return nil, parent.failed("keep a copy of", name, safepath.ErrPlanted)
	}
	if s.store == nil {
		if s.store, err = openStore(s.env.UndoDir); err != nil {
			return nil, err
		}
	}
	write := func(original *reader, fd int) error { return original.sealInto(ctx, fd, s.env.StateDir) }
	if err := s.store.keep(label, parent, name, found, write); err != nil {
		return nil, fmt.Errorf("cannot keep a copy for undo: %w", err)
	}
	return parent.xattrs(name, found)
}

func setMtime(fd int, modified time.Time) error {
	if !procMounted() {
		return nil
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(modified.UnixNano())}
	return unix.UtimesNano(syscalls.ProcPath(fd), times)
}
