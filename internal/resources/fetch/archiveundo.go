package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"tend/internal/host/durable"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// snapshotPath is where the way back is kept. It grows with each extraction,
// since a new archive brings new names without any change to the program.
func snapshotPath(env *resource.Env) string { return path.Join(env.UndoDir, "snapshot.json") }

func loadSnapshot(env *resource.Env) (resource.Prior, error) {
	data, err := durable.Read(snapshotPath(env))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// adopts reports whether the way back may lack names that are right already. A rollback has no use for those.
func (x *extraction) adopts() bool {
	if x.env.UndoDir == "" || x.env.DryRun || x.env.Internal.Imminent {
		return false
	}
	_, err := os.Lstat(snapshotPath(x.env))
	return err != nil || x.isNew()
}

// recordForUndo keeps what is at each name before it is first changed.
func (x *extraction) recordForUndo(ctx context.Context) error {
	if x.env.UndoDir == "" {
		return nil
	}
	earlier, err := loadSnapshot(x.env)
	if err != nil {
		return err
	}
	snapshot, err := safefile.Capture(x.env, earlier, func(s *safefile.Snapshot) error {
		for _, name := range slices.Concat(x.stale, x.wrong, x.adopted) {
			at := path.Join(x.dest(), name)
			if x.faults[name] == missing && x.lacksFolder(name) {
				s.Vacant(at)
			} else if err := s.Entry(ctx, &safefile.Entry{Path: at, Type: safefile.File, Content: safefile.Text("")}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return keepPrivately(ctx, x.env, snapshotPath(x.env), snapshot)
}

type archivePrior struct {
	Version int    `json:"version"`
	Dest    string `json:"dest"`
	// Former lists the other folders that the snapshot has a part of.
	Former []string `json:"former,omitempty"`
}

func (a *archive) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	prior := archivePrior{Version: formatVersion, Dest: a.dest()}
	if len(earlier) > 0 {
		if err := decodePrior(earlier, &prior, &prior.Version); err != nil {
			return nil, err
		}
		prior.Former = slices.DeleteFunc(append(prior.Former, prior.Dest), func(dest string) bool { return dest == a.dest() })
		prior.Dest = a.dest()
	}
	// The apply that follows records only into the resource's own folder.
	if env.Internal.Imminent {
		x, _, err := a.examine(ctx, env)
		if err == nil {
			err = x.recordForUndo(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(prior)
}

func (a *archive) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	var prior archivePrior
	if err := decodePrior(encoded, &prior, &prior.Version); err != nil {
		return resource.Plan{}, err
	}
	snapshot, err := loadSnapshot(env)
	if err != nil {
		return resource.Plan{}, err
	}
	plan, err := safefile.RestoreRoot(ctx, env, prior.Dest, prior.Former, snapshot)
	if err == nil && len(plan.Changes) == 0 && !env.DryRun {
		// Not the apply's job, since a crash at its end leaves no changes for another.
		err = dropManifest(ctx, env)
	}
	return plan, err
}
