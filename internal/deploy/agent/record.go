package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const recordVersion = 1

// record is what a node must know to go on enforcing with no cluster. It is on disk before what it says is done.
type record struct {
	Version int `json:"version"`
	// Current is zero while nothing is deployed.
	Current deploy.Release `json:"current,omitzero"`
	// Source is the membership and the environment that Current came from.
	Source source `json:"source,omitzero"`
	// Trial is set until Current has been applied everywhere.
	Trial *trial `json:"trial,omitempty"`
	// Undoes is the run from which on Current rolled the journals back. A start repeats that, in case it was cut short.
	Undoes int `json:"undoes,omitempty"`
	// CatchingUp is set until Current, taken with no trial, has first settled. A start goes on with its journal.
	CatchingUp bool `json:"catching_up,omitempty"`
	// PassedOver is a stable release that is older than Current, as after a restore from a backup.
	PassedOver deploy.Release `json:"passed_over,omitzero"`
	// Refused is the trial that the node will not take again, unless the policy Overridable is overridden.
	Refused     deploy.Release `json:"refused,omitzero"`
	Reason      string         `json:"reason,omitempty"`
	Overridable string         `json:"overridable,omitempty"`
	// Barred is set if it broke a policy while it was applied. Then it is not taken as the stable release either, until a policy or a label changes.
	Barred   bool            `json:"barred,omitempty"`
	Policies []deploy.Policy `json:"policies,omitempty"`
}

type source struct {
	Membership  string `json:"membership"`
	Environment string `json:"environment"`
}

type trial struct {
	Previous       deploy.Release `json:"previous,omitzero"`
	PreviousSource source         `json:"previous_source,omitzero"`
	// Passed is set once the node's wave has. Until then, Silence out of contact rolls it back.
	Passed  bool           `json:"passed,omitempty"`
	Silence fleet.Duration `json:"silence,omitempty"`
	// Judging is set until the policies have seen all that it changes.
	Judging bool `json:"judging,omitempty"`
}

// same tells releases apart by both, since the numbers of runs come again after a restore.
func same(a, b deploy.Release) bool { return a.Run == b.Run && a.Revision == b.Revision }

func isSet(release deploy.Release) bool { return release.Revision != "" }

func loadRecord(path string) (r record, err error) {
	text, err := durable.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s is damaged: %w; without it, the node takes its environment's revision afresh", path, err)
	}
	if r.Version != recordVersion {
		return r, fmt.Errorf("%s has version %d, and this tend knows only %d", path, r.Version, recordVersion)
	}
	return r, nil
}

func (r record) save(path string) error {
	r.Version = recordVersion
	return salvage.WriteJSON(path, r)
}
