package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/host/litter"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// apply first stages all that it will write, in a private folder, and only then
// renames each into place. So a bad archive or a full disk changes nothing.
func (x *extraction) apply(ctx context.Context) error {
	if err := x.recordForUndo(ctx); err != nil {
		return resource.Untouched(err)
	}
	root, err := x.openDest(ctx)
	if err != nil {
		return resource.Untouched(err)
	}
	defer root.Close()
	if err := x.rewrite(ctx, root); err != nil {
		if x.faults[top] == missing {
			safefile.RemoveIfEmpty(x.dest())
		}
		return err
	}
	if x.State == present {
		return x.want.save(ctx, x.env)
	}
	if was, ok := x.old.Items[top]; ok && !was.Foreign && x.isOwnTop() {
		safefile.RemoveIfEmpty(x.dest())
	}
	return nil
}

// isOwnTop reports whether the manifest, and not a mere reading of the archive, says that tend made the folder.
func (x *extraction) isOwnTop() bool { return x.old.Version == formatVersion }

func (x *extraction) openDest(ctx context.Context) (*safefile.Root, error) {
	if x.faults[top] == missing {
		folder := &safefile.Entry{Path: x.dest(), Type: safefile.Folder}
		if _, err := x.Plan(ctx, x.env, folder, "", folder.Plan); err != nil {
			return nil, err
		}
		if err := folder.Enforce(ctx, x.env); err != nil {
			return nil, err
		}
	}
	return safefile.OpenRoot(x.dest())
}

func (x *extraction) rewrite(ctx context.Context, root *safefile.Root) error {
	// The name is the same in every run, so that the next sweeps up after a crash.
	stageName := durable.TempName(short(digestOfText(x.Name)))
	litter.Note(ctx, path.Join(x.dest(), stageName))
	litter.Sync(ctx)
	var stage *safefile.Stage
	if len(x.wrong) > 0 {
		var err error
		if stage, err = root.NewStage(stageName); err == nil {
			defer stage.Discard()
			err = x.stage(ctx, root, stage.Root)
		}
		if err != nil {
			return resource.Untouched(fmt.Errorf("cannot extract into %s: %w", x.dest(), err))
		}
	}
	// From here on it is finished, even if tend is stopping.
	if err := x.publish(root, stage); err != nil {
		return fmt.Errorf("cannot extract into %s: %w", x.dest(), err)
	}
	return nil
}

// stage makes each wrong file and link under its number.
func (x *extraction) stage(ctx context.Context, root *safefile.Root, stage *os.Root) error {
	byMember := map[int][]int{}
	for number, name := range x.wrong {
		switch it, staged := x.want.Items[name], strconv.Itoa(number); it.Type {
		case safefile.File:
			byMember[it.Member] = append(byMember[it.Member], number)
		case safefile.Link:
			if err := errors.Join(stage.Symlink(it.Target, staged), stage.Lchown(staged, x.uid, x.gid)); err != nil {
				return err
			}
		}
	}
	if err := x.stageFiles(ctx, stage, byMember); err != nil {
		return err
	}
	if err := x.sync(root, nil); err != nil || !x.isNew() {
		return err
	}
	// A crash among the renames must not make our own directories look foreign, or lose the old names.
	return x.interim().save(ctx, x.env)
}

// interim covers both archives, and matches neither.
func (x *extraction) interim() manifest {
	both := manifest{origin: origin{Dest: x.dest()}, Items: listing{}}
	maps.Copy(both.Items, x.old.Items)
	maps.Copy(both.Items, x.want.Items)
	return both
}

func (x *extraction) stageFiles(ctx context.Context, stage *os.Root, byMember map[int][]int) error {
	if len(byMember) == 0 {
		return nil
	}
	file, _, err := x.openSource()
	if err != nil {
		return err
	}
	defer file.Close()
	count, errDone := 0, errors.New("all is staged")
	err = eachMember(ctx, file, func(m member) error {
		count++
		if numbers := byMember[count]; numbers != nil {
			if err := x.stageFile(stage, m, numbers); err != nil {
				return fmt.Errorf("%q: %w", m.name, err)
			}
		}
		if delete(byMember, count); len(byMember) == 0 {
			return errDone
		}
		return nil
	})
	if errors.Is(err, errDone) {
		return nil
	}
	return cmp.Or(err, errSourceChanged)
}

var errSourceChanged = errors.New("the archive changed while it was being read")

// stageFile writes the first of numbers, and makes the others hard links to it.
func (x *extraction) stageFile(stage *os.Root, m member, numbers []int) error {
	want, first := x.want.Items[x.wrong[numbers[0]]], strconv.Itoa(numbers[0])
	file, err := stage.OpenFile(first, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	h := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, h), io.LimitReader(m.content, want.Size))
	if err == nil && hexSum(h) != want.Digest {
		err = errSourceChanged
	}
	if err = cmp.Or(err, file.Chown(x.uid, x.gid), file.Chmod(want.Mode)); err == nil && !x.isLarge() {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return failure.Err // the staged name would mean nothing to anyone
		}
		return err
	}
	if err := stage.Chtimes(first, m.modified, m.modified); err != nil {
		return err
	}
	for _, number := range numbers[1:] {
		if err := stage.Link(first, strconv.Itoa(number)); err != nil {
			return err
		}
	}
	return nil
}

func (x *extraction) publish(root *safefile.Root, stage *safefile.Stage) error {
	for _, name := range x.stale {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for number, name := range x.wrong {
		if name == top {
			continue
		}
		if err := x.put(root, stage, strconv.Itoa(number), name); err != nil {
			return err
		}
	}
	return x.sync(root, slices.Concat(x.stale, x.wrong))
}

func (x *extraction) put(root *safefile.Root, stage *safefile.Stage, staged, name string) error {
	want := x.want.Items[name]
	// A rename takes the place of anything but a directory, and mkdir of nothing.
	if found, err := root.Lstat(name); err == nil && found.IsDir() != (want.Type == safefile.Folder) {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if want.Type != safefile.Folder {
		return stage.Publish(staged, name)
	}
	if err := root.Mkdir(name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := root.OpenFolder(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return cmp.Or(folder.Chown(x.uid, x.gid), folder.Chmod(want.Mode))
}

// isLarge reports whether one sync of the filesystem, which also flushes
// other programs' data, is likely to cost less than one for each entry.
func (x *extraction) isLarge() bool {
	const few = 16
	return len(x.wrong)+len(x.stale) > few
}

// sync makes the changes to the names durable.
func (x *extraction) sync(root *safefile.Root, names []string) error {
	flush := func(name string, call func(fd int) error) error {
		folder, err := root.FollowFolder(name)
		if err != nil {
			return err
		}
		defer folder.Close()
		return call(int(folder.Fd()))
	}
	if x.isLarge() {
		return flush(top, unix.Syncfs)
	}
	for _, name := range names {
		if parent := path.Dir(name); !x.gone[parent] || x.want.Items[parent].Type == safefile.Folder {
			if err := flush(parent, unix.Fsync); err != nil {
				return err
			}
		}
	}
	return nil
}
