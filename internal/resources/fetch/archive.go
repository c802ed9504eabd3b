package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	"tend/internal/host/safepath"
	"tend/internal/model/core"
	"tend/internal/resources/internal/ownership"
	"tend/resource"
)

type archive struct {
	Name    string `tend:"name,name" doc:"A label, which is the default for dest."`
	State   string `tend:"state" enum:"present,absent" doc:"Whether the archive's files are in the folder."`
	Source  string `tend:"source,source" doc:"The archive: a zip, or a tar that is plain or compressed with gzip, bzip2, xz or zstd."`
	Dest    string `tend:"dest,path" doc:"The folder to extract into. It is created if need be."`
	Strip   int    `tend:"strip" doc:"How many leading folders to drop from each name. A leading ./ does not count."`
	MaxSize int64  `tend:"max_size" doc:"The most bytes that the archive may unpack to."`
	ownership.Fields

	checksums
}

// dest gives nothing while only a label is known.
func (a *archive) dest() string {
	if dest := cmp.Or(a.Dest, a.Name); path.IsAbs(dest) {
		return path.Clean(dest)
	}
	return ""
}

func (a *archive) Validate() error {
	faults := []error{a.Faults()}
	switch a.dest() {
	case "":
		faults = append(faults, resource.Invalid("dest", "must be set, unless the name is an absolute path"))
	case "/":
		faults = append(faults, resource.Invalid("dest", "cannot be /, as all beneath the folder is watched"))
	}
	if a.State == present && a.Source == "" {
		faults = append(faults, resource.Invalid("source", "must be set"))
	}
	// A source arrives as a path beneath the program's folder.
	if strings.Contains(a.Source, "/http:/") || strings.Contains(a.Source, "/https:/") {
		faults = append(faults, resource.Invalid("source", "must be a file; fetch a URL with a download, and name its path here"))
	}
	if a.Strip < 0 {
		faults = append(faults, resource.Invalid("strip", "cannot be negative"))
	}
	if a.MaxSize <= 0 {
		faults = append(faults, resource.Invalid("max_size", "must be above 0"))
	}
	return errors.Join(faults...)
}

// Relations claims no exclusive right to the folder, which a dir or other archives may share.
func (a *archive) Relations() resource.Relations {
	r := resource.Relations{Needs: a.Needs(), Tree: true, Absent: a.State == absent}
	if dest := a.dest(); dest != "" {
		r.Needs = append(r.Needs, resource.Path(dest))
		r.Edits = []resource.Claim{core.Undeclared(dest)}
		// A source within the folder would wait for the archive that waits for it.
		if !strings.HasPrefix(a.Source, dest+"/") {
			r.Makes = []resource.Claim{resource.Path(dest)}
		}
		// Only a folder that is made is spared by a purge further up.
		for above := path.Dir(dest); r.Makes == nil && above != "/"; above = path.Dir(above) {
			r.Edits = append(r.Edits, core.Undeclared(above))
		}
	}
	if a.Source != "" {
		r.Needs = append(r.Needs, resource.Path(a.Source), resource.Content(a.Source))
	}
	return r
}

func (a *archive) Watches() []resource.Watch {
	watches := []resource.Watch{{Path: a.dest(), Scope: resource.Tree, Follow: true}}
	if a.Source != "" {
		watches = append(watches, resource.Watch{Path: a.Source, Follow: true})
	}
	return watches
}

func (*archive) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Timeout: time.Hour}
}

func (a *archive) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	x, foreseen, err := a.examine(ctx, env)
	if err != nil {
		return resource.Plan{Changes: foreseen}, err
	}
	if changes := x.changes(); len(changes) > 0 {
		return resource.Plan{Changes: changes, Apply: x.apply}, nil
	}
	if a.State == absent || env.DryRun {
		return resource.Plan{}, nil
	}
	// The files are right already. They must still be known, for an undo, and for the next archive to replace them.
	if len(x.adopted) > 0 {
		err = x.recordForUndo(ctx)
	}
	if err == nil && x.want.origin != x.old.origin {
		err = x.want.save(ctx, env)
	}
	return resource.Plan{}, err
}

// examine finds what is wrong in the folder. With an error it gives the changes that can be told without the archive.
func (a *archive) examine(ctx context.Context, env *resource.Env) (*extraction, []resource.Change, error) {
	old, err := loadManifest(env, a.dest())
	if err != nil {
		return nil, nil, err
	}
	x := &extraction{archive: a, env: env, digests: a.digester(env), old: old, uid: -1, gid: -1}
	if a.State == absent {
		err = x.aimAtRemoval(ctx)
	} else {
		var ownerErr error
		x.uid, x.gid, ownerErr = a.IDs(ctx, env)
		x.want, err = x.read(ctx)
		err = cmp.Or(err, ownerErr)
	}
	if err != nil {
		return nil, []resource.Change{x.summary()}, err
	}
	return x, nil, x.survey(ctx)
}

// aimAtRemoval takes the archive's word for what to remove if tend did not extract it.
func (x *extraction) aimAtRemoval(ctx context.Context) (err error) {
	if x.old.Items != nil || x.Source == "" {
		return nil
	}
	if x.old, err = x.read(ctx); errors.Is(err, resource.ErrMissing) {
		return nil
	}
	return err
}

// read lists the archive. The manifest stands in for one that has not changed, or that has been deleted.
func (x *extraction) read(ctx context.Context) (manifest, error) {
	m := manifest{origin: origin{Dest: x.dest(), Source: x.Source, Digest: x.old.Digest, Strip: x.Strip}}
	file, found, err := x.openSource()
	if err == nil {
		defer file.Close()
		m.Digest, err = x.digests.digest(ctx, found, sha256Length, func() (io.ReadCloser, error) { return io.NopCloser(file), nil })
	}
	if err == nil && m.isLike(x.old.origin) || m.origin == x.old.origin && errors.Is(err, resource.ErrMissing) {
		m.Items = maps.Clone(x.old.Items)
		return m, nil
	}
	if err != nil {
		return m, err
	}
	if m.Items, err = scan(ctx, file, x.Strip, x.MaxSize); err != nil {
		return m, fmt.Errorf("cannot extract %s: %w", x.Source, err)
	}
	return m, nil
}

func (a *archive) openSource() (*os.File, fs.FileInfo, error) {
	file, err := safepath.Open(a.Source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, resource.Missing(fmt.Errorf("the archive %s does not exist", a.Source))
	case errors.Is(err, safepath.ErrNotRegular):
		return nil, nil, fmt.Errorf("the archive %s is not a regular file", a.Source)
	case err != nil:
		return nil, nil, err
	}
	found, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, found, nil
}
