package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"syscall"

	"tend/internal/host/safepath"
	"tend/internal/model/core"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// extraction is one check of an archive, and what follows from it.
type extraction struct {
	*archive
	env      *resource.Env
	digests  *digester
	uid, gid int
	// old is what was last extracted, and want is empty for an archive that is absent.
	old, want manifest

	// wrong lists what must be written, parents first, and stale what must go, children first.
	wrong, stale []string
	// adopted lists what is right already, and is saved all the same, or a later repair would take its drift for the original.
	adopted []string
	// faults says how each of wrong is wrong.
	faults map[string]string
	// gone holds the stale names.
	gone map[string]bool
}

// The faults after which nothing can be found beneath a name.
const (
	missing   = "missing"
	otherType = "another type"
)

func (x *extraction) isNew() bool { return !x.want.isLike(x.old.origin) }

// survey compares the folder with the listings.
func (x *extraction) survey(ctx context.Context) error {
	x.faults, x.gone = map[string]string{}, map[string]bool{}
	root, err := safefile.OpenRoot(x.dest())
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR) && x.State == absent:
		x.wrong = slices.DeleteFunc(x.want.Items.names(), x.isUnwanted)
		for _, name := range x.wrong {
			x.faults[name] = missing
		}
		return nil
	case err != nil:
		return err
	}
	defer root.Close()
	x.findStale(root)
	adopts := x.adopts()
	for _, name := range x.want.Items.names() {
		if x.isUnwanted(name) {
			continue
		}
		fault := missing
		if !x.lacksFolder(name) {
			if fault, err = x.inspect(ctx, root, name); err != nil {
				return fmt.Errorf("%s: %w", path.Join(x.dest(), name), err)
			}
		}
		switch {
		case fault == "":
			if adopts && name != top && !x.want.Items[name].Foreign && !x.isClaimed(name) && !root.IsMounted(name) {
				x.adopted = append(x.adopted, name)
			}
		case x.isManaged(name) && (!x.isNew() || fault != missing):
		case !x.lacksFolder(name) && root.IsMounted(name):
			return fmt.Errorf("%s differs from the archive (%s), but is a mount point or lies beyond one, where nothing is extracted", path.Join(x.dest(), name), fault)
		default:
			x.wrong, x.faults[name] = append(x.wrong, name), fault
		}
	}
	return nil
}

// lacksFolder reports whether the folder that holds a name has yet to be made.
func (x *extraction) lacksFolder(name string) bool {
	above := x.faults[path.Dir(name)]
	return name != top && (above == missing || above == otherType)
}

// isManaged reports whether another resource looks after a name, which is then only ever put there by a new archive.
func (x *extraction) isManaged(name string) bool {
	return name != top && x.want.Items[name].Type != safefile.Folder && x.isClaimed(name)
}

// isUnwanted reports whether another resource would remove a name. The archive's undo would then take away what that one's puts back.
func (x *extraction) isUnwanted(name string) bool {
	for at := name; at != top; at = path.Dir(at) {
		if core.Wants(x.env, core.Absence(path.Join(x.dest(), at))) {
			return true
		}
	}
	return isPurged(x.env, x.dest(), name)
}

func (x *extraction) isClaimed(name string) bool {
	return x.env.Internal.Claims != nil && x.env.Internal.Claims(path.Join(x.dest(), name))
}

// findStale lists what the old archive left, and the new one has no use for. A directory goes only if that empties it.
func (x *extraction) findStale(root *safefile.Root) {
	displaced := map[string]bool{top: false}
	for _, name := range slices.Backward(x.old.Items.names()) {
		was := x.old.Items[name]
		if x.want.Items[name].Type == was.Type || was.Foreign || name == top || x.isClaimed(name) || x.isDisplaced(root, path.Dir(name), displaced) {
			continue
		}
		found, err := root.Lstat(name)
		if err == nil && typeOf(found) == was.Type && !root.IsMounted(name) && (!found.IsDir() || x.isEmptied(root, name)) {
			x.stale, x.gone[name] = append(x.stale, name), true
		}
	}
}

// isDisplaced reports whether a link now stands for a folder that the old archive made, or for one above it.
// What that leads to was never the archive's. known keeps the answers.
func (x *extraction) isDisplaced(root *safefile.Root, folder string, known map[string]bool) bool {
	displaced, seen := known[folder]
	if !seen {
		if displaced = x.isDisplaced(root, path.Dir(folder), known); !displaced && !x.old.Items[folder].Foreign {
			found, err := root.Lstat(folder)
			displaced = err != nil || !found.IsDir()
		}
		known[folder] = displaced
	}
	return displaced
}

func (x *extraction) isEmptied(root *safefile.Root, name string) bool {
	folder, err := root.OpenFolder(name)
	if err != nil {
		return false
	}
	defer folder.Close()
	entries, err := folder.Readdirnames(0)
	return err == nil && !slices.ContainsFunc(entries, func(entry string) bool { return !x.gone[path.Join(name, entry)] })
}

func typeOf(found fs.FileInfo) safefile.Type {
	switch mode := found.Mode(); {
	case mode.IsRegular():
		return safefile.File
	case mode.IsDir():
		return safefile.Folder
	case mode&fs.ModeSymlink != 0:
		return safefile.Link
	}
	return "special file"
}

// inspect says how what is at name differs from its item, if it does.
func (x *extraction) inspect(ctx context.Context, root *safefile.Root, name string) (fault string, err error) {
	want := x.want.Items[name]
	found, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), x.gone[name]:
		return missing, nil
	case err != nil:
		return "", err
	case want.Type == safefile.Folder:
		return x.inspectFolder(root, name, found)
	case found.IsDir() && !x.isEmptied(root, name):
		return "", fmt.Errorf("the archive has a %s here, but it is %w", want.Type, safefile.ErrNotEmpty)
	case typeOf(found) != want.Type:
		return otherType, nil
	case want.Type == safefile.Link:
		if target, err := root.Readlink(name); err != nil || target != want.Target {
			return "another target", err
		}
	case found.Size() != want.Size:
		return "changed", nil
	case found.Mode() == want.Mode:
		sum, err := x.digests.digest(ctx, found, sha256Length, func() (io.ReadCloser, error) { return root.Open(name) })
		if errors.Is(err, safepath.ErrPlanted) {
			return "a hard link", nil
		} else if err != nil || sum != want.Digest {
			return "changed", err
		}
	}
	return x.inspectMetadata(found, want), nil
}

// inspectFolder also settles whether a directory is foreign.
func (x *extraction) inspectFolder(root *safefile.Root, name string, found fs.FileInfo) (string, error) {
	want := x.want.Items[name]
	was, known := x.old.Items[name]
	want.Foreign = was.Foreign || !known && (found.IsDir() || typeOf(found) == safefile.Link)
	x.want.Items[name] = want
	if want.Foreign && typeOf(found) == safefile.Link {
		behind, err := root.FollowFolder(name)
		if errors.Is(err, safepath.ErrNotFollowed) {
			return "", err
		} else if err != nil {
			return "", errors.New("the archive has a directory here, but it is a link that leads to none within the folder")
		}
		return "", behind.Close()
	}
	switch {
	case !found.IsDir():
		return otherType, nil
	case want.Foreign, name == top, x.isClaimed(name):
		return "", nil
	}
	if fault := x.inspectMetadata(found, want); fault != "" && !root.IsMounted(name) {
		return fault, nil
	}
	return "", nil
}

func (x *extraction) inspectMetadata(found fs.FileInfo, want item) string {
	stat := found.Sys().(*syscall.Stat_t)
	mode := found.Mode() &^ fs.ModeType
	if found.IsDir() {
		mode &^= fs.ModeSetgid // it is inherited
	}
	switch {
	case want.Type != safefile.Link && mode != want.Mode:
		return fmt.Sprintf("mode %04o", stat.Mode&0o7777)
	case x.uid >= 0 && int(stat.Uid) != x.uid, x.gid >= 0 && int(stat.Gid) != x.gid:
		return "another owner"
	}
	return ""
}

func (x *extraction) summary() resource.Change {
	change := resource.Change{Field: "content", From: short(x.old.Digest), To: "from " + strconv.Quote(path.Base(x.Source))}
	if x.State == absent {
		change = resource.Change{Field: "state", From: present, To: absent}
	}
	return change
}

// changes lists repairs name by name, and only counts what a new archive brings.
func (x *extraction) changes() (changes []resource.Change) {
	if len(x.wrong)+len(x.stale) == 0 {
		return nil
	}
	if x.isNew() {
		counts := fmt.Sprintf("%d to write, %d to remove", len(x.wrong), len(x.stale))
		return []resource.Change{x.summary(), {Field: "entries", To: counts}}
	}
	for _, name := range x.wrong[:min(len(x.wrong), safefile.MaxListed)] {
		quoted := strconv.Quote(name)
		changes = append(changes, resource.Change{Field: quoted[1 : len(quoted)-1], From: x.faults[name], To: "as archived"})
	}
	if more := len(x.wrong) - len(changes); more > 0 {
		changes = append(changes, resource.Change{Field: "entries", To: fmt.Sprintf("%d more to write", more)})
	}
	return changes
}
