// Package hardlink is a kind that can be built into tend, or served by a plugin.
package hardlink

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"tend/resource"
)

// Kind gives the kind hardlink.
func Kind() resource.Kind {
	return resource.Kind{
		Name:    "hardlink",
		Doc:     "A second name for a file.\n\nWhatever had that name is replaced. An undo removes the link only if nothing had.",
		Example: `hardlink "/srv/jail/etc/hosts" { target = "/etc/hosts" }`,
		New:     func() resource.Spec { return &link{} },
		Outputs: outputs{},
	}
}

type link struct {
	Path   string `tend:"path,name,path" doc:"The second name."`
	Target string `tend:"target,required,path" doc:"The file."`
}

type outputs struct {
	Inode int64 `tend:"inode" doc:"The number of the inode that they share."`
}

func (l *link) Validate() error {
	if l.Path == l.Target {
		return resource.Invalid("target", "must not be the link itself")
	}
	return nil
}

func (l *link) Relations() resource.Relations {
	return resource.Relations{
		Owns:  []resource.Claim{resource.Path(l.Path)},
		Needs: []resource.Claim{resource.Path(filepath.Dir(l.Path)), resource.Path(l.Target)},
	}
}

func (l *link) Watches() []resource.Watch { return []resource.Watch{{Path: l.Path}, {Path: l.Target}} }

func (l *link) Check(context.Context, *resource.Env) (resource.Plan, error) {
	target, err := os.Lstat(l.Target)
	if errors.Is(err, fs.ErrNotExist) {
		return resource.Plan{}, resource.Missing(err)
	} else if err != nil {
		return resource.Plan{}, err
	}
	plan := resource.Plan{Outputs: outputs{Inode: int64(target.Sys().(*syscall.Stat_t).Ino)}, Apply: l.replace}
	switch present, err := os.Lstat(l.Path); {
	case errors.Is(err, fs.ErrNotExist):
		plan.Changes = []resource.Change{{Field: "target", To: l.Target}}
	case err != nil:
		return resource.Plan{}, err
	case !os.SameFile(present, target):
		plan.Changes = []resource.Change{{Field: "target", From: "another file", To: l.Target}}
	}
	return plan, nil
}

// replace renames a new link into place, so that the name never leads nowhere.
func (l *link) replace(context.Context) error {
	return inFolder(l.Target, func(from int, target string) error {
		return inFolder(l.Path, func(to int, name string) error {
			fresh := "." + name + ".new"
			defer unix.Unlinkat(to, fresh, 0) //nolint:errcheck // It is gone if all went well.
			if err := unix.Linkat(from, target, to, fresh, 0); err != nil {
				return resource.Untouched(&os.LinkError{Op: "link", Old: l.Target, New: l.Path, Err: err})
			}
			return os.NewSyscallError("rename", unix.Renameat(to, fresh, to, name))
		})
	})
}

func (l *link) remove(context.Context) error {
	return inFolder(l.Path, func(folder int, name string) error {
		return os.NewSyscallError("unlink", unix.Unlinkat(folder, name, 0))
	})
}

// inFolder gives use the open folder of a path, and its last name. It follows no symbolic
// link: a kind runs as root, and a user who has a folder on the way could point one anywhere.
func inFolder(path string, use func(folder int, name string) error) error {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	folder, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &how)
	if err != nil {
		return resource.Untouched(&fs.PathError{Op: "open", Path: filepath.Dir(path), Err: err})
	}
	defer unix.Close(folder)
	return use(folder, filepath.Base(path))
}

type prior struct {
	Existed bool `json:"existed"`
}

func (l *link) Capture(_ context.Context, _ *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	if len(earlier) > 0 {
		return earlier, nil
	}
	_, err := os.Lstat(l.Path)
	return json.Marshal(prior{Existed: !errors.Is(err, fs.ErrNotExist)})
}

func (l *link) Undo(_ context.Context, _ *resource.Env, record resource.Prior) (resource.Plan, error) {
	var was prior
	if err := json.Unmarshal(record, &was); err != nil {
		return resource.Plan{}, err
	}
	if _, err := os.Lstat(l.Path); was.Existed || errors.Is(err, fs.ErrNotExist) {
		return resource.Plan{}, nil
	}
	return resource.Plan{
		Changes: []resource.Change{{Field: "state", From: "present", To: "absent"}},
		Apply:   l.remove,
	}, nil
}
