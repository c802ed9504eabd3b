package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tend/internal/base/routine"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

var errExternal = errors.New("this node uses an external etcd, which has no CA of tend's; back it up and restore it with etcd's own tools")

// Restored is the result of a restore.
type Restored struct {
	Backup  fleet.Contents `json:"backup"`
	Name    string         `json:"name"`
	Address string         `json:"address"`
	// Aside has what the node held before, if anything.
	Aside string `json:"aside,omitempty"`
}

// Restore makes a node the only voter of the cluster in a backup. The caller holds the state folder's lock.
// Unless forced, it refuses while that cluster has a quorum. config may leave out what a member's dossier has.
func Restore(ctx context.Context, config Config, backup BackupFile, force bool) (result Restored, err error) {
	survey, err := backup.survey()
	if err != nil {
		return result, err
	}
	h := homeIn(config.StateDir)
	old, err := h.load()
	if err != nil {
		// It is set aside with the rest.
		old = dossier{}
	} else if old.External.given() {
		return result, errExternal
	}
	hostname, _ := os.Hostname()
	config.Name = cmp.Or(config.Name, old.Node.Name, hostname)
	before, record := old, survey.Record(config.Name)
	same := old.isMember() && old.Node.Name == record.Name && old.Node.Key == record.Key
	if !same {
		before.Key = pki.NewKey()
	}
	if before.place, err = config.place(old.place); err != nil {
		return result, err
	} else if before.Listen == "" {
		return result, errors.New("this node is to be the cluster's first voter, so it needs --listen HOST:PORT")
	}
	d, err := refounder(config, survey, before)
	if err != nil {
		return result, err
	}
	if !force {
		caller := d
		caller.Charter.Directory = survey.Charter.Directory
		if endpoint := cmp.Or(findQuorum(ctx, config, caller), findQuorum(ctx, config, old)); endpoint != "" {
			return result, fmt.Errorf("the cluster has a quorum at %s, and a restore would undo all that it has done since the backup; stop its voters first, or use --force", endpoint)
		}
	}
	result = Restored{Backup: survey.Contents(), Name: config.Name, Address: d.Address}
	defer os.RemoveAll(h.scratch())
	if err := rebuild(ctx, config, backup, survey, d); err != nil {
		return result, err
	}
	if result.Aside, err = h.makeWay(same); err != nil {
		return result, err
	}
	return result, h.install(d)
}

// findQuorum gives the address of a voter that shows a quorum, in whatever epoch.
func findQuorum(ctx context.Context, config Config, d dossier) (endpoint string) {
	if !d.isMember() {
		return ""
	}
	// A voter of this node's name and address is not this node, which is stopped.
	d.Node.Name, d.place, d.Latest, config.Lasting = "", place{}, store.Epoch{}, false
	m, err := openMember(config, d)
	if err != nil {
		return ""
	}
	defer m.close()
	for routine.Sleep(ctx, d.timing().Heartbeat) {
		contact, _ := m.conn.Contact()
		if errors.Is(contact.Err, store.ErrRemoved) {
			return store.Source(contact.Err)
		} else if contact.Endpoint != "" || contact.Err != nil {
			return contact.Endpoint
		}
	}
	return ""
}

// makeWay moves the node's data to a folder that nothing replaces. A node that stays the same member keeps its snapshots, and what it knows.
func (h home) makeWay(same bool) (aside string, err error) {
	entries, err := os.ReadDir(string(h))
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return h.path(entry.Name()) == h.scratch() || same && entry.Name() != "store" && entry.Name() != "member.json"
	})
	if err != nil || len(entries) == 0 {
		return "", err
	}
	aside = string(h) + ".before-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := durable.MakeFolder(aside); err != nil {
		return "", err
	}
	for _, entry := range entries {
		move := os.Rename
		if entry.Name() == "member.json" {
			// After a crash, a node with no dossier would run alone.
			move = os.Link
		}
		err = errors.Join(err, move(h.path(entry.Name()), filepath.Join(aside, entry.Name())))
	}
	return aside, errors.Join(err, durable.SyncFolder(aside))
}
