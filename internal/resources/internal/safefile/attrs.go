package safefile

import (
	"fmt"

	"golang.org/x/sys/unix"

	"tend/internal/host/account"
	"tend/internal/host/safepath"
	"tend/resource"
)

// Attrs is the metadata that an entry should have. What is zero is left alone.
type Attrs struct {
	Mode         Mode
	Owner, Group ID
}

// ID is a user or group id. The zero ID is unset.
type ID struct {
	set bool
	id  uint32
}

// Numeric gives the ID with that number.
func Numeric(id uint32) ID { return ID{true, id} }

// Int gives the number as chown takes it: -1 if it is unset.
func (i ID) Int() int {
	if !i.set {
		return -1
	}
	return int(i.id)
}

func (i ID) or(current uint32) uint32 {
	if i.set {
		return i.id
	}
	return current
}

// metadata is an entry's owner, group and mode, with nothing left open.
type metadata struct{ uid, gid, mode uint32 }

func (i info) metadata() metadata { return metadata{i.uid, i.gid, i.mode} }

// over gives the metadata that attrs make of an entry, with base in place of its mode.
func (a Attrs) over(found info, base uint32) metadata {
	want := metadata{uid: a.Owner.or(found.uid), gid: a.Group.or(found.gid), mode: found.mode}
	if found.typ == Link {
		return want
	}
	// Another user's setuid program must not come to run as its new owner unless the mode says so.
	if found.typ == File && (want.uid != found.uid || want.gid != found.gid) && !safepath.Trusted(found.uid) {
		base &^= setuid | setgid
	}
	want.mode = a.Mode.apply(base, found.typ)
	return want
}

// differences lists how want differs from have.
func (n namer) differences(have, want metadata) (changes []resource.Change) {
	if have.mode != want.mode {
		changes = append(changes, resource.Change{Field: "mode", From: formatMode(have.mode), To: formatMode(want.mode)})
	}
	if have.uid != want.uid {
		changes = append(changes, resource.Change{Field: "owner", From: n.user(have.uid), To: n.user(want.uid)})
	}
	if have.gid != want.gid {
		changes = append(changes, resource.Change{Field: "group", From: n.group(have.gid), To: n.group(want.gid)})
	}
	return changes
}

// impose gives the inode fd, which has have, this metadata.
func (want metadata) impose(fd int, have metadata) error {
	if want.uid == have.uid && want.gid == have.gid {
		if want.mode == have.mode {
			return nil
		}
		return chmod(fd, want.mode)
	}
	// The new owner and group must never hold rights that were meant for the old ones.
	if shared := have.mode & want.mode; shared != have.mode {
		if err := chmod(fd, shared); err != nil {
			return err
		}
		have.mode = shared
	}
	if err := unix.Fchownat(fd, "", int(want.uid), int(want.gid), unix.AT_EMPTY_PATH); err != nil {
		return fmt.Errorf("as user %d and group %d: %w", want.uid, want.gid, err)
	}
	// chown clears the setuid and setgid bits.
	if want.mode != have.mode || want.mode&(setuid|setgid) != 0 {
		return chmod(fd, want.mode)
	}
	return nil
}

// setMetadata changes the entry that found describes, and never what a link leads to.
func (d *dir) setMetadata(name string, found info, want metadata) error {
	if want == found.metadata() {
		return nil
	}
	fd, err := d.open(name, found, unix.O_PATH)
	if err != nil {
		return err
	}
	defer release(fd)
	now, err := statAt(fd, "")
	if err == nil && d.couldPlant(now) {
		err = safepath.Sole(d.fd, name, fd)
	}
	if err == nil {
		err = want.impose(fd, now.metadata())
	}
	return d.failed("set the owner or mode of", name, err)
}

// unlock gives us back the owner bits of an entry of our own that denies them.
func (d *dir) unlock(name string, found info, bits uint32) error {
	if !found.locksOut(bits) {
		return nil
	}
	return d.setMetadata(name, found, metadata{found.uid, found.gid, found.mode | bits})
}

// namer spells ids in changes. Without a cache, each may cost a process.
type namer struct{ cache *account.Cache }

func (n namer) user(uid uint32) string {
	if n.cache == nil {
		return account.UserName(int(uid))
	}
	return n.cache.UserName(int(uid))
}

func (n namer) group(gid uint32) string {
	if n.cache == nil {
		return account.GroupName(int(gid))
	}
	return n.cache.GroupName(int(gid))
}
