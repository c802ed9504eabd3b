package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"tend/internal/host/safepath"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/mounts"
	"tend/resource"
)

// deepestStack bounds the unmounts at one point, should something keep mounting there.
const deepestStack = 16

// liveMount is what the kernel should have at a mount point.
type liveMount struct {
	env    *resource.Env
	point  string
	wanted bool
	source mounts.Source

	options        []string
	managesOptions bool
	// booted are the options that the mount was most likely made with.
	booted    []string
	spellings spellings
}

// view is the mount point as it is at one moment.
type view struct {
	// mount is nil if nothing is there.
	mount    *mounts.Mount
	isOurs   bool
	settings []mounts.Setting
}

func (l *liveMount) look(ctx context.Context) (v view, err error) {
	if err := l.vet(); err != nil {
		return v, err
	}
	table, err := mounts.Read()
	if v.mount = table.At(l.point); err != nil || v.mount == nil || !l.wanted {
		return v, err
	}
	if v.isOurs, err = l.source.Is(ctx, v.mount); v.isOurs && l.managesOptions {
		var inherited *mounts.Mount
		if l.source.Bind {
			inherited = table.Inherited(l.source.Device, v.mount)
		}
		v.settings = v.mount.Settings(l.options, inherited)
	}
	return v, err
}

// vet keeps a link in a user's folder from turning mount or umount on another's files.
func (l *liveMount) vet() error {
	err := safepath.Vet(l.point)
	if err == nil && l.wanted && l.source.IsLocal() {
		err = safepath.Vet(l.source.Device)
	}
	return err
}

func (l *liveMount) plan(ctx context.Context) (resource.Plan, error) {
	v, err := l.look(ctx)
	plan := resource.Plan{Apply: l.apply}
	switch {
	case !l.wanted && v.mount != nil:
		plan.Changes = []resource.Change{{Field: "state", From: mounted, To: unmounted}}
	case !l.wanted:
	case v.mount == nil:
		plan.Changes = []resource.Change{{Field: "state", From: unmounted, To: mounted}}
		if err == nil {
			_, err = l.source.Find(ctx)
		}
	case !v.isOurs:
		from := fmt.Sprintf("%s (%s)", v.mount.Backing(), v.mount.Type)
		plan.Changes = []resource.Change{{Field: "device", From: textedit.Brief(from), To: textedit.Brief(l.source.Device)}}
	default:
		if wrong := l.wrong(v); len(wrong) > 0 {
			plan.Changes = []resource.Change{optionsChange(wrong)}
		} else {
			l.spellings = spellingsOf(v.settings)
		}
	}
	return plan, err
}

// apply goes by a fresh look, since the check may be a while ago.
func (l *liveMount) apply(ctx context.Context) error {
	v, err := l.look(ctx)
	switch {
	case err != nil:
		return resource.Untouched(err)
	case !l.wanted:
		_, err = l.clear(ctx, v)
		return err
	case v.isOurs:
		return l.remount(ctx, v)
	case v.mount != nil:
		if v, err = l.displace(ctx, v); err != nil {
			return err
		}
	}
	if v.mount == nil {
		if v, err = l.mount(ctx); err != nil {
			return err
		}
	}
	return touched(l.remount(ctx, v))
}

// displace unmounts what is in the way, once a trial on top of it has shown that ours can be mounted.
func (l *liveMount) displace(ctx context.Context, v view) (view, error) {
	if l.point == "/" {
		return v, resource.Untouched(fmt.Errorf("/ is mounted from %s, and is never replaced", v.mount.Source))
	}
	if err := l.attach(ctx); err != nil {
		return v, resource.Untouched(err)
	}
	if err := l.detach(ctx, slices.Contains(l.options, "rbind")); err != nil {
		return v, err
	}
	return l.clear(ctx, v)
}

// clear unmounts until ours shows, or nothing. It never forces.
func (l *liveMount) clear(ctx context.Context, v view) (_ view, err error) {
	for i := 0; v.mount != nil && !v.isOurs && i < deepestStack; i++ {
		if err = l.detach(ctx, false); err != nil && i == 0 {
			err = resource.Untouched(err)
		}
		if err != nil {
			return v, err
		}
		if v, err = l.look(ctx); err != nil {
			break
		}
	}
	return v, err
}

func (l *liveMount) mount(ctx context.Context) (view, error) {
	made, err := l.makePoint(ctx)
	if err != nil {
		return view{}, err
	}
	if err := l.attach(ctx); err != nil {
		for _, at := range made {
			if !safefile.RemoveIfEmpty(at) {
				return view{}, err
			}
		}
		return view{}, resource.Untouched(err)
	}
	v, err := l.look(ctx)
	if err == nil && v.mount == nil {
		err = fmt.Errorf("mount reported success, but nothing is mounted at %s", l.point)
	}
	// What the kernel makes of a fresh mount's options is the best there is. A bind mount's may just be inherited.
	if l.spellings = (spellings{}); !l.source.Bind {
		l.spellings = spellingsOf(v.settings)
	}
	return v, err
}

// makePoint gives the paths that it has made, the innermost first.
func (l *liveMount) makePoint(ctx context.Context) (made []string, err error) {
	for at := l.point; isMissing(at); at = path.Dir(at) {
		made = append(made, at)
	}
	if len(made) == 0 {
		return nil, nil // mount has its own words for a point that cannot be used
	}
	point := safefile.Entry{Path: l.point, Type: safefile.Folder}
	if source, err := l.source.Find(ctx); l.source.Bind && err == nil && !source.IsDir() {
		point.Type = safefile.File
	}
	return made, point.Enforce(ctx, l.env)
}

func isMissing(at string) bool {
	_, err := os.Lstat(at)
	return errors.Is(err, fs.ErrNotExist)
}

func (l *liveMount) remount(ctx context.Context, v view) error {
	wrong := l.wrong(v)
	if len(wrong) == 0 {
		return nil
	}
	options := []string{"remount"}
	if l.source.Bind {
		options = append(options, "bind")
	}
	for _, s := range v.settings {
		// A flag that is on must be named to stay on. Older releases of mount lack some of the names for off.
		switch {
		case slices.Contains(wrong, s):
			options = append(options, s.Want)
		case s.Flag && (slices.Contains(v.mount.Options, s.Shown) || s.Shown == "strictatime"):
			options = append(options, s.Shown)
		}
	}
	source := cmp.Or(v.mount.Source, "none")
	if err := l.alter(ctx, "-o", strings.Join(options, ","), "--source", source); err != nil {
		return resource.Untouched(err)
	}
	after, err := l.look(ctx)
	if err != nil {
		return err
	}
	return l.confirm(v, after)
}
