package agent

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// receiptPath names the file that says which environment has the node's report, since finding that in the store would mean listing every node's.
func receiptPath(stateDir string) string { return filepath.Join(stateDir, "reports-to") }

// Withdraw takes a node that no longer follows deploys out of its environment's rollouts.
func Withdraw(ctx context.Context, store fleet.Store, node, stateDir string) error {
	return moveReport(ctx, store, node, stateDir, "")
}

// moveReport deletes the node's report, unless it is in the environment where the next one goes.
func moveReport(ctx context.Context, store fleet.Store, node, stateDir, environment string) error {
	path := receiptPath(stateDir)
	last, err := durable.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if string(last) == environment {
		return nil
	}
	if len(last) > 0 {
		if _, err := store.Commit(ctx, nil, fleet.Write{Key: store.OwnKey(deploy.ReportClass, string(last), node)}); err != nil {
			return err
		}
	}
	return durable.Write(path, []byte(environment), 0o600)
}
