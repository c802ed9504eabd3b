package pause

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"tend/internal/model/fleet"
)

// Prefix has a Record for each of the cluster's pauses, by its ID.
const Prefix = fleet.Public + "pauses/"

// Each node's Statement is an own key of this class and subject.
const statementClass, statementSubject = "pause", "node"

// Record is a pause in the cluster's store.
type Record struct {
	Version int `json:"version"`
	Pause
	// Resumed stays for the moment until a voter sweeps the record away, and tells the nodes who it was.
	Resumed *Resumption `json:"resumed,omitempty"`

	stored int64
}

// Resumption says who ended a pause.
type Resumption struct {
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
}

// InForce is false once the pause has been resumed, or has expired.
func (r Record) InForce(now time.Time) bool { return r.Resumed == nil && !r.Expired(now) }

// Decode reads an entry under Prefix. One that it cannot read pauses the whole fleet.
func Decode(entry fleet.Entry) Record {
	var record Record
	id, err := strings.TrimPrefix(entry.Key, Prefix), json.Unmarshal(entry.Value, &record)
	if err == nil {
		err = CheckVersion(record.Version)
	}
	if err != nil {
		record = Record{Version: Version, Pause: StandIn(id, "this pause", err)}
	}
	record.ID, record.stored = id, entry.Version
	return record
}

// Statement is what a node tells the cluster of its pauses.
type Statement struct {
	Version int `json:"version"`
	// Taken has the cluster's pauses that are in force on the node, by ID.
	Taken map[string]Effect `json:"taken,omitempty"`
	Own   Set               `json:"own,omitempty"`
}

// Effect is what a pause came to when a node took it.
type Effect struct {
	Resources int      `json:"resources"`
	Finishing []string `json:"finishing,omitempty"`
}

// Register is the cluster's pauses. Only State and the reads are for nodes that do not vote.
type Register struct{ Store fleet.Store }

// InForce lists the cluster's pauses.
func (r Register) InForce(ctx context.Context) (Set, error) {
	entries, err := r.Store.List(ctx, Prefix)
	var pauses Set
	for _, entry := range entries {
		if record := Decode(entry); record.InForce(time.Now()) {
			pauses = append(pauses, record.Pause)
		}
	}
	return Join(pauses), err
}

// Add stores a new pause.
func (r Register) Add(ctx context.Context, p Pause) error {
	if present, err := r.InForce(ctx); err != nil {
		return err
	} else if len(present) >= Most {
		return ErrTooMany
	}
	// The ID is new, so a guard that fails says that an attempt whose answer was lost has landed.
	return r.write(ctx, Record{Version: Version, Pause: p}, fleet.Guard{Key: Prefix + p.ID})
}

// Resume ends a pause that InForce has given.
func (r Register) Resume(ctx context.Context, p Pause, how Resumption) error {
	return r.write(ctx, Record{Version: Version, Pause: p, Resumed: &how})
}

func (r Register) write(ctx context.Context, record Record, guards ...fleet.Guard) error {
	text, err := json.Marshal(record)
	if err == nil {
		_, err = r.Store.Commit(ctx, guards, fleet.Write{Key: Prefix + record.ID, Value: text})
	}
	return err
}

// Sweep deletes a record that is no longer in force. Of the voters that try, at most one is told that it did.
func (r Register) Sweep(ctx context.Context, record Record) (swept bool, err error) {
	key := Prefix + record.ID
	return r.Store.Commit(ctx, []fleet.Guard{{Key: key, Version: record.stored}}, fleet.Write{Key: key})
}

// State replaces a node's statement, if it differs. An empty one takes no key.
func (r Register) State(ctx context.Context, node string, statement Statement) (err error) {
	write := fleet.Write{Key: r.Store.OwnKey(statementClass, statementSubject, node)}
	if statement.Version = Version; len(statement.Taken)+len(statement.Own) > 0 {
		if write.Value, err = json.Marshal(statement); err != nil {
			return err
		}
	}
	stored, err := r.Store.Get(ctx, write.Key)
	if err == nil && !bytes.Equal(stored.Value, write.Value) {
		_, err = r.Store.Commit(ctx, nil, write)
	}
	return err
}

// Statements gives each node's, by its name. Whatever a node says, its own pauses are for that node alone.
func (r Register) Statements(ctx context.Context) (map[string]Statement, error) {
	entries, err := r.Store.List(ctx, r.Store.OwnKey(statementClass, statementSubject, ""))
	statements := map[string]Statement{}
	for _, entry := range entries {
		var statement Statement
		node := r.Store.Owner(entry.Key)
		if entry.Key != r.Store.OwnKey(statementClass, statementSubject, node) || json.Unmarshal(entry.Value, &statement) != nil || statement.Version != Version {
			continue
		}
		statement.Own = statement.Own[:min(len(statement.Own), Most)].Unexpired(time.Now())
		for i := range statement.Own {
			own := &statement.Own[i]
			own.Node, own.Environment, own.Local, own.Awaited = node, "", true, nil
		}
		statements[node] = statement
	}
	return statements, err
}
