// Package pause says which resources an operator has told tend to leave alone.
package pause

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/resource"
)

const (
	// Version is that of the pauses in files and in the store.
	Version = 1
	// Most is how many pauses a node may keep, and how many the cluster may.
	Most = 256
	// longestText is for a reason, and for each part of a target, in bytes.
	longestText = 1024
)

// ErrTooMany refuses a pause beyond Most.
var ErrTooMany = errors.New("there are 256 pauses already, which is the limit; resume some, or pause a tag")

// Target is what a pause covers. Each field that is set narrows it.
type Target struct {
	Environment string      `json:"environment,omitempty"`
	Node        string      `json:"node,omitempty"`
	Tag         string      `json:"tag,omitempty"`
	Resource    resource.ID `json:"resource,omitzero"`
}

// Reaches reports whether the target covers anything on a node.
func (t Target) Reaches(node, environment string) bool {
	return cmp.Or(t.Node, node) == node && cmp.Or(t.Environment, environment) == environment
}

// IsWhole reports whether the target covers all resources of the nodes that it reaches.
func (t Target) IsWhole() bool { return t.Tag == "" && t.Resource == resource.ID{} }

// Covers is for a resource on a node that the target reaches.
func (t Target) Covers(id resource.ID, tags []string) bool {
	return cmp.Or(t.Resource, id) == id && (t.Tag == "" || slices.Contains(tags, t.Tag))
}

func (t Target) String() string {
	var what []string
	if t.Resource != (resource.ID{}) {
		what = append(what, t.Resource.String())
	}
	if t.Tag != "" {
		what = append(what, "tag "+t.Tag)
	}
	where, preposition := "the whole fleet", " across "
	if t.Node != "" {
		where, preposition = "node "+t.Node, " on "
	} else if t.Environment != "" {
		where, preposition = "environment "+t.Environment, " in "
	}
	if what == nil {
		return where
	}
	return strings.Join(what, " with ") + preposition + where
}

// Pause has drift reported, and not repaired.
type Pause struct {
	ID string `json:"id"`
	Target
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	// Until is zero for never.
	Until time.Time `json:"until,omitzero"`
	// Local is set for one that its node keeps, rather than the cluster.
	Local bool `json:"local,omitempty"`
	// Awaited lists the nodes that have yet to take a pause of the cluster's. Only a voter's answers have it.
	Awaited []string `json:"awaited,omitempty"`
}

// New makes a pause that begins now. With a length of zero it never expires.
func New(target Target, by, reason string, length time.Duration) (Pause, error) {
	switch id := target.Resource; {
	case length < 0:
		return Pause{}, errors.New("a pause cannot last for a negative time")
	case (id.Kind == "") != (id.Name == ""):
		return Pause{}, errors.New("a resource needs both its kind and its name")
	case max(len(reason), len(target.Tag), len(target.Node), len(target.Environment), len(id.Kind), len(id.Name)) > longestText:
		return Pause{}, fmt.Errorf("a reason or a name may have %d bytes at the most", longestText)
	}
	var id [5]byte
	rand.Read(id[:])
	p := Pause{ID: hex.EncodeToString(id[:]), Target: target, Reason: reason, By: by, At: time.Now().UTC()}
	if length > 0 {
		p.Until = p.At.Add(length)
	}
	return p, nil
}

// Expired reports whether the pause has run out.
func (p Pause) Expired(now time.Time) bool { return !p.Until.IsZero() && !now.Before(p.Until) }

// Subject names the pause in a record of decisions.
func (p Pause) Subject() string {
	subject := p.String() + " (pause " + p.ID
	if !p.Until.IsZero() {
		subject += ", until " + p.Until.UTC().Format(time.RFC3339)
	}
	return subject + ")"
}

// Terms says who made the pause, for how long and why. It has users' text.
func (p Pause) Terms(now time.Time) string {
	terms := "by " + p.By + " since " + p.At.Local().Format(time.DateTime) + ", until resumed"
	if !p.Until.IsZero() {
		terms = fmt.Sprintf("by %s, until %s (%s left)", p.By, p.Until.Local().Format(time.DateTime), max(p.Until.Sub(now), 0).Round(time.Second))
	}
	if p.Reason == "" {
		return terms
	}
	return terms + ": " + p.Reason
}

// Set is some pauses, the oldest first. Its methods leave it unchanged.
type Set []Pause

// Where gives those that keep accepts. It is never nil.
func (s Set) Where(keep func(Pause) bool) Set {
	kept := Set{}
	for _, p := range s {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// Find looks for one by its ID.
func (s Set) Find(id string) (Pause, bool) {
	if i := slices.IndexFunc(s, func(p Pause) bool { return p.ID == id }); i >= 0 {
		return s[i], true
	}
	return Pause{}, false
}

// Unexpired leaves out those that have run out.
func (s Set) Unexpired(now time.Time) Set {
	return s.Where(func(p Pause) bool { return !p.Expired(now) })
}

// NextExpiry is zero if none ever expires.
func (s Set) NextExpiry() (next time.Time) {
	for _, p := range s {
		if !p.Until.IsZero() && (next.IsZero() || p.Until.Before(next)) {
			next = p.Until
		}
	}
	return next
}

// Join gives the pauses of some sets, in order.
func Join(sets ...Set) Set {
	all := append(Set{}, slices.Concat(sets...)...)
	slices.SortFunc(all, func(a, b Pause) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return all
}

// StandIn takes the place of pauses that cannot be read. To enforce would be to guess that there were none.
func StandIn(id, what string, err error) Pause {
	return Pause{ID: id, By: "tend", At: time.Unix(0, 0).UTC(), Reason: fmt.Sprintf("%s cannot be read, and may cover anything: %v", what, err)}
}

// CheckVersion refuses any format but the present one.
func CheckVersion(found int) error {
	if found != Version {
		return fmt.Errorf("it has format %d, and this tend knows only %d", found, Version)
	}
	return nil
}

// Receipt is the answer to a new pause.
type Receipt struct {
	Pause
	// Resources counts what it covers, on the nodes that have taken it.
	Resources int `json:"resources"`
	// Finishing lists the changes that had begun before it, and are still under way.
	Finishing []string `json:"finishing,omitempty"`
	Warning   string   `json:"warning,omitempty"`
}
