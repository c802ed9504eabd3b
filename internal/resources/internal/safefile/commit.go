package safefile

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/litter"
)

// From this many durable steps on, two syncs of the filesystem cost less than
// one for each file, although they also flush what other programs have written.
const groupThreshold = 16

// commitAll commits the steps of one resource.
func commitAll(ctx context.Context, steps []*step) error {
	commit(ctx, steps, true)
	errs := make([]error, len(steps))
	for i, s := range steps {
		errs[i] = s.err
	}
	return firstOf(errs)
}

// commit carries out the steps, and leaves each one's outcome in its err.
// They are unchecked if they are no resources of their own, so that no check would look for their temporary files.
func commit(ctx context.Context, steps []*step, unchecked bool) {
	for part := range slices.Chunk(steps, stepsAtOnce(len(steps))) {
		g := group{steps: part, unchecked: unchecked}
		g.run(ctx)
	}
}

// stepsAtOnce leaves most descriptors to others: a step holds up to two, and several commits may be under way.
func stepsAtOnce(wanted int) int {
	const few, share = 4, 16
	var limit unix.Rlimit
	if wanted <= few || unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return few
	}
	return max(few, int(min(limit.Cur/share, uint64(Batch().Limit))))
}

// group is steps that are staged together and then published together.
type group struct {
	steps     []*step
	unchecked bool
	// opened holds the directories that the group itself has opened, by path.
	opened map[string]*dir
	// wholesale is set when whole filesystems are synced, rather than each file.
	wholesale bool
}

func (g *group) run(ctx context.Context) {
	durable := 0
	for _, s := range g.steps {
		if !s.Volatile {
			durable++
		}
	}
	g.wholesale = durable >= groupThreshold
	g.each(func(s *step) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := g.findParent(s); err != nil {
			return err
		}
		return s.review(ctx)
	})
	if g.unchecked && slices.ContainsFunc(g.steps, (*step).makesTemp) {
		litter.Sync(ctx)
	}
	g.each(func(s *step) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.stage(ctx)
	})
	g.syncStaged()
	g.each(func(s *step) error {
		defer s.discard()
		return s.publish(ctx)
	})
	g.syncPublished()
	for _, s := range g.steps {
		s.discard()
	}
	for _, d := range g.opened {
		d.close()
	}
}

// each runs do for the steps that have not failed.
func (g *group) each(do func(*step) error) {
	for _, s := range g.steps {
		if s.err == nil {
			s.err = do(s)
		}
	}
}

func (g *group) findParent(s *step) (err error) {
	if s.parent != nil {
		return nil
	}
	above, _ := split(s.Path)
	if s.parent = g.opened[above]; s.parent != nil {
		return nil
	}
	if s.Type == Absent {
		if s.parent, err = openDir(above); is(err, unix.ENOENT, unix.ENOTDIR) {
			return nil // it has gone with its parent
		}
	} else {
		s.parent, err = makeDirs(above, Mode{}, !g.wholesale && !s.Volatile)
	}
	if err == nil {
		if g.opened == nil {
			g.opened = map[string]*dir{}
		}
		g.opened[above] = s.parent
	}
	return err
}

func (g *group) syncStaged() {
	filesystems := filesystemSyncs{}
	g.each(func(s *step) error {
		switch {
		case s.Volatile || s.candidate == nil:
			return nil
		case g.wholesale:
			return filesystems.sync(s.parent, s.candidate.fd)
		}
		return s.candidate.sync()
	})
}

func (g *group) syncPublished() {
	filesystems, directories := filesystemSyncs{}, map[*dir]error{}
	g.each(func(s *step) error {
		switch {
		case s.Volatile || s.parent == nil:
			return nil
		case g.wholesale && !s.found.mountRoot:
			return filesystems.sync(s.parent, -1)
		case s.Type == Folder || s.Type == File && !s.replace:
			// The inode that changed is the entry's own.
			if err := s.parent.flush(s.name, fsync); err != nil || !s.replace {
				return err
			}
		}
		err, done := directories[s.parent]
		if !done {
			err = s.parent.flush(".", fsync)
			directories[s.parent] = err
		}
		return err
	})
}

// filesystemSyncs holds, by device, the outcomes of the syncs that are done.
type filesystemSyncs map[uint64]error

// sync flushes the filesystem of d, once. Given a file there that was opened
// before the writes, it also learns of those that have failed in the meantime.
func (done filesystemSyncs) sync(d *dir, file int) error {
	self, err := d.describe()
	if err != nil {
		return err
	}
	if _, ok := done[self.dev]; !ok && file >= 0 {
		done[self.dev] = failed("sync", d.path, unix.Syncfs(file))
	} else if !ok {
		done[self.dev] = d.flush(".", unix.Syncfs)
	}
	return done[self.dev]
}
