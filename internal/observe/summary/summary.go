// Package summary sums up how a node stands, and keeps that in the cluster's store.
package summary

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/model/report"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
)

// Version is that of a Summary and of a FactSheet.
const Version = 1

// The subjects of a node's confided keys.
const (
	Subject      = "summary"
	FactsSubject = "facts"
)

const (
	longestText = 200
	// MostBytes is the limit on either key.
	MostBytes = 16 << 10
	mostCount = 1 << 40
)

// Summary is all that the store has of how a node stands.
type Summary struct {
	Version int `json:"version"`
	// Life is that of the node's fleet.SignOfLife. Under any other, the summary is out of date.
	Life     string           `json:"life"`
	Started  time.Time        `json:"started"`
	Standing insight.Standing `json:"standing"`
	Since    time.Time        `json:"since,omitzero"`
	Revision string           `json:"revision,omitempty"`
	Run      int              `json:"run,omitempty"`
	// Counts has repaired resources as kept, so that a repair does not change it.
	Counts report.Summary `json:"counts"`
	// Trouble is for anyone to see. Detail may quote the host.
	Trouble string `json:"trouble,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Activity
}

// Activity counts from the daemon's start.
type Activity struct {
	Repairs    int       `json:"repairs"`
	Failures   int       `json:"failures"`
	LastRepair time.Time `json:"last_repair,omitzero"`
}

// FactSheet has the facts that a node keeps in the store. It is apart from the summary, which changes far more often.
type FactSheet struct {
	Version int             `json:"version"`
	Facts   inventory.Facts `json:"facts"`
}

// Parse reads what a node has posted, which may be anything.
func Parse(text []byte) (s Summary, err error) {
	var head struct{ Version int }
	if len(text) <= MostBytes && json.Unmarshal(text, &head) == nil && head.Version > Version {
		return s, errors.New("its summary is from a newer version of tend")
	}
	if head.Version != Version || json.Unmarshal(text, &s) != nil || !s.isSound() {
		return Summary{}, errors.New("its summary cannot be read")
	}
	s.Revision, s.Trouble, s.Detail = clip(s.Revision), clip(s.Trouble), clip(s.Detail)
	return s, nil
}

func (s Summary) isSound() bool {
	// JSON reads times that it cannot write, and one would fail the whole fleet's answer.
	_, err := json.Marshal(s)
	return err == nil && slices.Contains(insight.Standings()[1:], s.Standing) && min(s.Repairs, s.Failures) >= 0 && int64(max(s.Repairs, s.Failures)) < mostCount
}

func clip(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.*s", longestText, line)
}

// Glance is a daemon's report, which may leave out the resources that are right.
type Glance struct {
	report.Report
	// Deploying is set while the node has yet to hear of its revision, or to take it up.
	Deploying bool
	// Dormant is set until the node has a program.
	Dormant bool
	// Digest stands for the revision of a node with a program of its own.
	Digest string
}

func of(r Glance) Summary {
	s := Summary{Version: Version, Counts: r.Summary, Revision: r.Digest}
	s.Counts.Kept, s.Counts.Repaired, s.Counts.Undone = r.Summary.Kept+r.Summary.Repaired, 0, 0
	if r.Daemon != nil {
		s.Started = r.Daemon.StartedAt.UTC()
	}
	if r.Deployment != nil {
		s.Run, s.Revision = r.Deployment.Run, r.Deployment.Revision
	}
	worst := finding{standing: insight.Compliant}
	for _, found := range findings(r) {
		if found.standing.Compare(worst.standing) < 0 {
			worst = found
		}
	}
	s.Standing, s.Trouble, s.Detail = worst.standing, clip(worst.trouble), clip(worst.detail)
	return s
}
