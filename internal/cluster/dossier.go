package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/model/fleet"
)

const (
	dossierVersion = 1
	dossierName    = "member.json"
	// spareName has a copy, since a node that lost its dossier would stop enforcing, or found a second cluster.
	spareName = "member.spare.json"
)

// departure is why a node is no longer a member.
type departure string

const (
	left    departure = "left"
	removed departure = "removed"
)

// dossier is all that a node must remember to be a member. It is one file, so its parts always agree.
type dossier struct {
	Version int `json:"version"`
	// Key is stored before the node asks to join, so that it can finish after a crash.
	Key         pki.Key `json:"key,omitempty"`
	Certificate string  `json:"certificate,omitempty"`
	// Node and Charter are as they were last seen in the store.
	Node    store.Node    `json:"node,omitzero"`
	Charter store.Charter `json:"charter,omitzero"`
	// Epoch is the one that Node was seen in, and Latest the latest that the node has heard of.
	Epoch  store.Epoch `json:"epoch,omitzero"`
	Latest store.Epoch `json:"latest,omitzero"`
	// Seen is the ID of the last token that the node was started with, and that was for its CA.
	Seen string `json:"seen,omitempty"`
	// raftTrust has the CAs that the node's member of raft dials with, while it runs one.
	raftTrust []string
	place
	External External `json:"external,omitzero"`
	// Unfit is as in store.Node, where the node has yet to put it.
	Unfit uint64 `json:"unfit,omitempty"`
	// Leaving is set once the node has asked to leave.
	Leaving  bool      `json:"leaving,omitempty"`
	Departed departure `json:"departed,omitempty"`
}

func (d dossier) isMember() bool { return d.Node.Serial != 0 && d.Departed == "" }

func (d dossier) papers() pki.Papers {
	return pki.Papers{Key: d.Key, Certificate: d.Certificate, Trust: d.Charter.Trust}
}

// home is the folder, in a state folder, for all that belongs to one membership.
type home string

func homeIn(stateDir string) home { return home(filepath.Join(stateDir, "cluster")) }

func (h home) path(name string) string { return filepath.Join(string(h), name) }

// storeDir has the raft ID in its name, so that data is never started under another.
func (h home) storeDir(raftID uint64) string {
	return filepath.Join(h.path("store"), strconv.FormatUint(raftID, 16))
}

// load gives a zero dossier for a node that has none.
func (h home) load() (dossier, error) {
	d, err := h.read(dossierName)
	if d.Version > dossierVersion || err == nil && d.Version != 0 {
		return d, err
	}
	if spare, spareErr := h.read(spareName); err == nil || spareErr == nil && spare.Version != 0 {
		return spare, spareErr
	}
	return d, err
}

func (h home) read(name string) (d dossier, err error) {
	path := h.path(name)
	text, err := durable.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return d, err
	}
	if err := cmp.Or(json.Unmarshal(text, &d), salvage.Verify(text)); err != nil && d.Version <= dossierVersion {
		return d, fmt.Errorf("%s is damaged: %w; remove the node on a voter, move %s away, and join again", path, err, h)
	}
	if d.Version != dossierVersion {
		return d, fmt.Errorf("%s has version %d, and this tend knows only %d; use a newer tend", path, d.Version, dossierVersion)
	}
	return d, nil
}

func (h home) save(d dossier) error {
	d.Version = dossierVersion
	text, err := json.MarshalIndent(d, "", "  ")
	if err == nil {
		err = durable.MakeFolder(string(h))
	}
	if err != nil {
		return err
	}
	text = salvage.Stamp(append(text, '\n'))
	if err := durable.Write(h.path(dossierName), text, 0o600); err != nil {
		return err
	}
	if durable.Write(h.path(spareName), text, 0o600) != nil {
		_ = os.Remove(h.path(spareName)) // No copy is better than an old one. The daemon's next review makes another.
	}
	return nil
}

// setAside moves all but the dossier into a folder beside the home, in place of what was last set aside.
func (h home) setAside() error {
	entries, err := os.ReadDir(string(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	aside, fresh := h.aside(), true
	for _, entry := range entries {
		if err != nil || entry.Name() == dossierName || entry.Name() == spareName {
			continue
		}
		if fresh {
			err, fresh = errors.Join(os.RemoveAll(aside), durable.MakeFolder(aside)), false
		}
		err = errors.Join(err, os.Rename(h.path(entry.Name()), filepath.Join(aside, entry.Name())))
	}
	if err != nil || fresh {
		return err
	}
	// A new dossier must not reach the disk while the old data may still come back beside it.
	return errors.Join(durable.SyncFolder(aside), durable.SyncFolder(string(h)))
}

func (h home) aside() string { return string(h) + ".old" }

// Identity is what a node's programs know it as.
type Identity struct {
	// Name is empty for a node that is not a member.
	Name   string
	Labels map[string]string
}

// Identify gives a member's name, and its own labels overridden by those that the cluster has recorded.
func Identify(stateDir string, own map[string]string) (Identity, error) {
	d, err := homeIn(stateDir).load()
	if errors.Is(err, fs.ErrPermission) || err == nil && !d.isMember() {
		return Identity{Labels: own}, nil
	}
	labels := map[string]string{}
	maps.Copy(labels, own)
	maps.Copy(labels, d.Node.Labels)
	return Identity{Name: d.Node.Name, Labels: labels}, err
}

// Forget makes a lone node of one that has been removed, or has not finished joining. It reports whether there was such a one.
func Forget(stateDir string) (bool, error) {
	h := homeIn(stateDir)
	d, err := h.load()
	if err != nil || d.Version == 0 || d.isMember() {
		return false, err
	}
	return true, h.clear()
}

func (h home) clear() error {
	if err := h.setAside(); err != nil {
		return err
	}
	return os.RemoveAll(string(h))
}

func (d dossier) timing() store.Timing { return timingOf(d.Charter.Settings) }

func timingOf(settings fleet.Settings) store.Timing {
	if settings.Heartbeat <= 0 {
		return store.Timing{Heartbeat: store.DefaultHeartbeat}
	}
	return store.Timing{Heartbeat: time.Duration(settings.Heartbeat)}
}
