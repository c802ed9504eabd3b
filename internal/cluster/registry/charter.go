package registry

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Defaults gives the settings of a cluster that was given none.
func Defaults() fleet.Settings {
	return fleet.Settings{
		Voters: 3, VoterGrace: fleet.Duration(5 * time.Minute), ExportGrace: fleet.Duration(time.Hour), Heartbeat: fleet.Duration(store.DefaultHeartbeat),
		SnapshotEvery: fleet.Duration(24 * time.Hour), SnapshotsKept: 7,
	}
}

// Amend gives settings with those of change that are given, if these are sound.
func Amend(settings, change fleet.Settings) (fleet.Settings, error) {
	s := fleet.Settings{
		Voters: cmp.Or(change.Voters, settings.Voters), VoterGrace: cmp.Or(change.VoterGrace, settings.VoterGrace),
		ExportGrace: cmp.Or(change.ExportGrace, settings.ExportGrace), Heartbeat: cmp.Or(change.Heartbeat, settings.Heartbeat),
		SnapshotEvery: cmp.Or(change.SnapshotEvery, settings.SnapshotEvery), SnapshotsKept: cmp.Or(change.SnapshotsKept, settings.SnapshotsKept),
	}
	tooShort := func(grace fleet.Duration) bool { return grace != fleet.Never && time.Duration(grace) < time.Second }
	switch heartbeat := time.Duration(s.Heartbeat); {
	case s.Voters < 1 || s.Voters > 7 || s.Voters%2 == 0:
		return settings, errors.New("--voters must be 1, 3, 5 or 7")
	case tooShort(s.VoterGrace):
		return settings, errors.New("--voter-grace must be at least 1s, or never")
	case tooShort(s.ExportGrace):
		return settings, errors.New("--export-grace must be at least 1s, or never")
	case tooShort(s.SnapshotEvery):
		return settings, errors.New("--snapshot-every must be at least 1s, or never")
	case heartbeat < 10*time.Millisecond || heartbeat > 5*time.Second:
		return settings, errors.New("--heartbeat must be from 10ms to 5s")
	}
	return s, nil
}

// Found fills an empty store.
func Found(ctx context.Context, kv clientv3.KV, authority pki.Authority, charter store.Charter, founder store.Node) error {
	return transact(ctx, kv, func(c *change) error {
		write(c, store.AuthorityKey, authority)
		write(c, store.SettingsKey, charter.Settings)
		write(c, store.TrustKey, charter.Trust)
		write(c, store.DirectoryKey, charter.Directory)
		write(c, store.NodeKey(founder.Name), founder)
		write(c, serialKey, founder.Serial)
		return nil
	})
}

func readCharter(c *change) (charter store.Charter) {
	charter.Settings, _ = read[fleet.Settings](c, store.SettingsKey)
	charter.Trust, _ = read[[]string](c, store.TrustKey)
	charter.Directory, _ = read[store.Directory](c, store.DirectoryKey)
	charter.Rotation, _ = read[store.Rotation](c, store.RotationKey)
	return charter
}

// Configure changes the settings that are given, and gives all.
func (r *Registry) Configure(ctx context.Context, given fleet.Settings) (settings fleet.Settings, err error) {
	err = r.update(ctx, func(c *change) (err error) {
		before, _ := read[fleet.Settings](c, store.SettingsKey)
		if settings, err = Amend(before, given); settings != before {
			write(c, store.SettingsKey, settings)
		}
		return err
	})
	return settings, err
}

// Standing is a node's place in raft. That of a client has no RaftID.
type Standing struct {
	Role   fleet.Role
	RaftID uint64
}

// Mirror has the directory, and some nodes' records, say what raft does.
func (r *Registry) Mirror(ctx context.Context, directory store.Directory, standings map[string]Standing) error {
	return r.update(ctx, func(c *change) error {
		if before, _ := read[store.Directory](c, store.DirectoryKey); !reflect.DeepEqual(before, directory) {
			write(c, store.DirectoryKey, directory)
		}
		for name, standing := range standings {
			if node, found := read[store.Node](c, store.NodeKey(name)); found && standing != (Standing{node.Role, node.RaftID}) {
				node.Role, node.RaftID = standing.Role, standing.RaftID
				write(c, store.NodeKey(name), node)
			}
		}
		return nil
	})
}
