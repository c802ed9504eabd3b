package account

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"tend/internal/base/pathname"
	"tend/internal/host/account"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

const (
	maxKeyFileSize = 16 << 20
	usualKeyFile   = ".ssh/authorized_keys"
)

// keyFile is an authorized_keys file. It usually lies in a folder that its
// user controls, so nothing that is found there is taken on trust.
type keyFile struct {
	owner account.User
	path  string
	// folder is empty unless the file is in a folder beneath the home, which is then ours to keep private.
	folder string

	// original is nil where something is in the file's place that is to be replaced unread.
	original *safefile.Original
	// folderType and fileType are what was found, links not followed.
	folderType, fileType safefile.Type
}

// locate finds the file for a local user, or else for one of a directory.
func (d *database) locate(ctx context.Context, t *tables, place keyPlace) (f *keyFile, err error) {
	f = &keyFile{path: place.Path}
	if entry := t.users[place.User]; entry != nil {
		f.owner = account.User{Name: entry.name, UID: entry.uid, GID: entry.gid, Home: entry.home}
	} else if f.owner, err = d.directory.LookupUser(ctx, place.User); err != nil {
		return nil, asMissing("user", err)
	}
	f.owner.Home = path.Clean(f.owner.Home)
	if f.path == "" {
		if !path.IsAbs(f.owner.Home) {
			return nil, resource.Missing(fmt.Errorf("user %q has no home; set path", place.User))
		}
		f.path = path.Join(f.owner.Home, usualKeyFile)
	}
	if folder := path.Dir(f.path); f.isInHome() && folder != f.owner.Home {
		f.folder = folder
	}
	return f, nil
}

// isInHome does not count all the host as the home of an account that has / for one.
func (f *keyFile) isInHome() bool {
	return f.path == path.Join(f.owner.Home, usualKeyFile) || f.owner.Home != "/" && pathname.Within(f.path, f.owner.Home)
}

func (f *keyFile) watches() []resource.Watch {
	return []resource.Watch{{Path: f.path, Follow: true}, {Path: path.Dir(f.path)}}
}

// read takes in the file. With whole set, its other lines are not needed, so one that cannot be read is replaced.
func (f *keyFile) read(ctx context.Context, whole bool) (err error) {
	if f.folderType, err = safefile.Found(path.Dir(f.path)); err != nil {
		return err
	}
	if f.fileType, err = safefile.Found(f.path); err != nil {
		return err
	}
	if f.fileType == safefile.Folder {
		return fmt.Errorf("%s is a directory; move it away first", f.path)
	}
	if f.fileType != safefile.File && f.fileType != safefile.Link && f.fileType != safefile.Absent {
		return nil // A FIFO or a socket holds nothing that could be lost.
	}
	original, err := safefile.ReadOriginal(ctx, f.path, maxKeyFileSize, nil)
	if err == nil {
		err = f.vet(original)
	}
	switch {
	case err == nil:
		f.original = original
	case whole && !errors.Is(err, fs.ErrPermission) && ctx.Err() == nil:
		return nil
	}
	return err
}

// vet refuses to hand over, or to write into, another's file that may have been moved or linked here.
func (f *keyFile) vet(original *safefile.Original) error {
	if !f.isForeign(original) || !original.Private() && original.Path == f.path {
		return nil
	}
	for line := range strings.Lines(original.Text) {
		if !isRemark(line) && fingerprintOf(line) == "" {
			return fmt.Errorf("%s does not belong to %s, and holds more than keys, so it is left alone", original.Path, f.owner.Name)
		}
	}
	return nil
}

func (f *keyFile) isForeign(original *safefile.Original) bool {
	return f.isInHome() && original != nil && original.Exists() && int(original.Owner()) != f.owner.UID
}

func (f *keyFile) text() string {
	if f.original == nil {
		return ""
	}
	return f.original.Text
}

// obstacle says why the file cannot be created.
func (f *keyFile) obstacle() error {
	if f.isInHome() && isMissing(f.owner.Home) {
		return resource.Missing(fmt.Errorf("the home of %s, %s, does not exist", f.owner.Name, f.owner.Home))
	}
	if f.folderType == safefile.File {
		return fmt.Errorf("%s is a file, not a directory; move it away first", path.Dir(f.path))
	}
	return nil
}

// folderEntry is nil where the folder is not ours: outside the home, behind a link, or with a resource of its own.
func (f *keyFile) folderEntry(env *resource.Env) *safefile.Entry {
	if f.folder == "" || f.folderType == safefile.Link || f.folderType == safefile.Folder && env.Internal.Claims != nil && env.Internal.Claims(f.folder) {
		return nil
	}
	return &safefile.Entry{Path: f.folder, Type: safefile.Folder, Attrs: f.private(0o700)}
}

// fileEntry leaves the content alone.
func (f *keyFile) fileEntry() *safefile.Entry {
	entry := &safefile.Entry{Path: f.path, Type: safefile.File, Original: f.original, HideDiff: true}
	if f.original != nil {
		entry.Path = f.original.Path
	}
	if f.isInHome() && entry.Path == f.path {
		entry.Attrs = f.private(0o600)
	}
	return entry
}

func (f *keyFile) private(mode uint32) safefile.Attrs {
	attrs := ownedBy(f.owner.UID, f.owner.GID)
	attrs.Mode = safefile.Perm(mode)
	return attrs
}

// accessChanges lists how the owners and modes of what exists differ from those that sshd accepts.
func (f *keyFile) accessChanges(ctx context.Context, env *resource.Env) (changes []resource.Change, err error) {
	var entries []*safefile.Entry
	if folder := f.folderEntry(env); folder != nil && f.folderType != safefile.Absent {
		entries = append(entries, folder)
	}
	if f.original == nil {
		changes = append(changes, resource.Change{Field: path.Base(f.path), From: string(f.fileType), To: "a new file"})
	} else if f.original.Exists() {
		entries = append(entries, f.fileEntry())
	}
	for _, entry := range entries {
		plan, err := entry.Plan(ctx, env)
		if err != nil {
			return nil, err
		}
		for _, change := range plan.Changes {
			change.Field += " of " + path.Base(entry.Path)
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// write gives the file its text, owner and mode.
func (f *keyFile) write(ctx context.Context, env *resource.Env, text string) error {
	if err := f.obstacle(); err != nil {
		return err
	}
	if folder := f.folderEntry(env); folder != nil {
		if err := ensure(ctx, env, folder); err != nil {
			return err
		}
	}
	entry := f.fileEntry()
	entry.Content = safefile.Text(text)
	if f.original == nil || f.isForeign(f.original) && entry.Path == f.path {
		// Always a new file: a change of owner might hit another one than that which was vetted.
		entry.Content = safefile.Stream(resource.Change{Field: "content"}, func(_ context.Context, w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	return ensure(ctx, env, entry)
}

// discard removes the file, and its folder too if that is asked and nothing else is in it.
func (f *keyFile) discard(ctx context.Context, env *resource.Env, withFolder bool) error {
	err := ensure(ctx, env, &safefile.Entry{Path: f.path, Type: safefile.Absent, Original: f.original})
	if err == nil && withFolder && f.folderEntry(env) != nil {
		err = ensure(ctx, env, &safefile.Entry{Path: f.folder, Type: safefile.Absent})
	}
	if errors.Is(err, safefile.ErrNotEmpty) {
		return nil
	}
	return err
}
