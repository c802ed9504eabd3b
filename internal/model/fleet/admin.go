package fleet

import (
	"context"
	"errors"
	"time"
)

// Duration is written as in "1m30s", or as "never".
type Duration time.Duration

// Never is the Duration without an end.
const Never Duration = -1

func (d Duration) String() string {
	if d < 0 {
		return "never"
	}
	return time.Duration(d).String()
}

// MarshalText undoes UnmarshalText.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText takes a positive duration, or "never".
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	switch {
	case string(text) == "never":
		*d = Never
	case err != nil || parsed <= 0:
		return errors.New("expected a positive duration, such as 30s or 2h, or never")
	default:
		*d = Duration(parsed)
	}
	return nil
}

// Settings hold for a whole cluster. A zero field is one that is not given.
type Settings struct {
	Voters      int      `json:"voters,omitempty"`
	VoterGrace  Duration `json:"voter_grace,omitempty"`
	ExportGrace Duration `json:"export_grace,omitempty"`
	Heartbeat   Duration `json:"heartbeat,omitempty"`
	// SnapshotEvery and SnapshotsKept are for each voter.
	SnapshotEvery Duration `json:"snapshot_every,omitempty"`
	SnapshotsKept int      `json:"snapshots_kept,omitempty"`
}

// Terms are what a token allows.
type Terms struct {
	// Uses is zero for any number.
	Uses int `json:"uses"`
	// Labels, if there are any, are all the labels that the cluster records for a joiner.
	Labels   map[string]string `json:"labels,omitempty"`
	NoVote   bool              `json:"no_vote"`
	Approval bool              `json:"approval"`
}

// Token is what the cluster keeps of a join token. It cannot be used to join.
type Token struct {
	ID string `json:"id"`
	Terms
	// Expires is zero for never.
	Expires time.Time `json:"expires_at,omitzero"`
	Used    int       `json:"used"`
}

// Invitation is a new token, with the text to join by.
type Invitation struct {
	Token
	Text string `json:"token"`
}

// TokenOrder asks for a token.
type TokenOrder struct {
	Terms
	TTL Duration `json:"ttl"`
}

// Applicant is a node that waits for approval.
type Applicant struct {
	Name string `json:"name"`
	// Key is the fingerprint of the node's public key, which the node also logs.
	Key     string            `json:"key"`
	Labels  map[string]string `json:"labels,omitempty"`
	Address string            `json:"address,omitempty"`
	// From is where the request came from.
	From  string    `json:"from"`
	Token string    `json:"token"`
	Since time.Time `json:"since"`
}

// Relabelling changes the labels that are recorded for a node. An empty value takes a label away.
type Relabelling struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// Census lists the members.
type Census struct {
	Members []Member `json:"members"`
	// Stale is set when the cluster is out of reach, and the list is the last that was known. A voter is then alive if it answers this node.
	Stale bool `json:"stale,omitempty"`
}

// Admin steers the cluster. Members and Leave work on any node, and the rest on voters.
type Admin interface {
	Keeper
	Members(ctx context.Context) (Census, error)
	Leave(ctx context.Context) error
	Remove(ctx context.Context, name string) error
	Relabel(ctx context.Context, change Relabelling) error
	// Unlock frees the cluster-wide locks of a node that is not alive, and names them.
	Unlock(ctx context.Context, name string) ([]string, error)
	// Configure changes the settings that are given, and gives all.
	Configure(ctx context.Context, change Settings) (Settings, error)
	Invite(ctx context.Context, order TokenOrder) (Invitation, error)
	Tokens(ctx context.Context) ([]Token, error)
	Revoke(ctx context.Context, id string) error
	Applicants(ctx context.Context) ([]Applicant, error)
	Approve(ctx context.Context, name string) error
	Deny(ctx context.Context, name string) error
}

// Footing is how a node stands with its cluster.
type Footing struct {
	Role Role `json:"role"`
	// External is set when the store is an etcd that tend does not run. It has no voters to count.
	External bool `json:"external,omitempty"`
	// Departed is "left" or "removed" for a node that is no longer a member.
	Departed    string `json:"departed,omitempty"`
	Voters      int    `json:"voters"`
	VotersAlive int    `json:"voters_alive"`
	// Connected is set while a voter, at Endpoint, shows a quorum. Otherwise Error says why none does.
	Connected bool   `json:"connected"`
	Endpoint  string `json:"endpoint,omitempty"`
	Error     string `json:"error,omitempty"`
	// KnownAt is when the cluster's data was last known to be current, or zero if it never was.
	KnownAt time.Time `json:"known_at,omitzero"`
	// StaleFor is the seconds since then, while the node is not connected.
	StaleFor float64  `json:"stale_for,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Snapshot is a voter's last.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// Rotation is set while the CA is being replaced.
	Rotation Phase `json:"rotation,omitempty"`
}
