package gitfollow

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Status is how the following stands. It holds no secret.
type Status struct {
	Settings
	// PublicKey is the half of the deploy key that the repository's server needs.
	PublicKey string    `json:"public_key"`
	LookedAt  time.Time `json:"looked_at,omitzero"`
	// Error is why the last look did not reach the repository.
	Error string `json:"error,omitempty"`
	// Environments has an entry for each branch that has been looked at, by its environment.
	Environments map[string]Progress `json:"environments"`
}

// Progress is how one environment stands with its branch.
type Progress struct {
	State State `json:"state"`
	// Tip is the commit that the branch was last seen at.
	Tip string `json:"tip,omitempty"`
	// Commit is the last that was submitted, and Run its run.
	Commit string `json:"commit,omitempty"`
	Run    int    `json:"run,omitempty"`
	// Forced is set if Commit did not descend from the one before it. It was then not approved automatically.
	Forced bool `json:"forced,omitempty"`
	// Problem says why Tip has no run.
	Problem string `json:"problem,omitempty"`
	// Notes are those of the revision.
	Notes []string `json:"notes,omitempty"`
}

// State says what became of a branch's tip.
type State string

// The states.
const (
	// Pending is being submitted, or will be tried again.
	Pending   State = "pending"
	Submitted State = "submitted"
	// Refused is not tried again.
	Refused State = "refused"
	Missing State = "missing"
)

// Receipt answers Configure.
type Receipt struct {
	Status
	// WebhookSecret is set if it was generated just now. It is never shown again.
	WebhookSecret string `json:"webhook_secret,omitempty"`
}

// Configure replaces the settings, in the name of an admin, and has the repository looked at.
func (f *Follower) Configure(ctx context.Context, setup Setup, by string) (receipt Receipt, err error) {
	if err := setup.validate(); err != nil {
		return Receipt{}, fmt.Errorf("%w: %w", deploy.ErrInvalid, err)
	}
	setup.Poll = cmp.Or(setup.Poll, fleet.Duration(defaultPoll))
	key, secret, err := generateSecrets()
	if err != nil {
		return Receipt{}, err
	}
	for {
		old, version, err := read[source](ctx, f.config.Store, sourceKey)
		if err != nil {
			return Receipt{}, err
		}
		next := source{recordVersion, Setup{setup.Settings, cmp.Or(setup.DeployKey, old.DeployKey, key), cmp.Or(setup.WebhookSecret, old.WebhookSecret, secret)}, by}
		landed, err := f.config.Store.Commit(ctx, []fleet.Guard{{Key: sourceKey, Version: version}}, write(sourceKey, next), ring())
		if err != nil {
			return Receipt{}, err
		} else if !landed {
			continue
		}
		if next.WebhookSecret == secret {
			receipt.WebhookSecret = secret
		}
		receipt.Status, err = f.status(ctx, next)
		return receipt, err
	}
}

// generateSecrets gives a webhook's secret the form of GitLab's signing tokens, which the others take as any text.
func generateSecrets() (deployKey, webhookSecret string, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "tend")
	if err != nil {
		return "", "", err
	}
	secret := make([]byte, 32)
	rand.Read(secret)
	return string(pem.EncodeToMemory(block)), signingPrefix + base64.StdEncoding.EncodeToString(secret), nil
}

// Status fails with deploy.ErrNotFound if no repository is followed.
func (f *Follower) Status(ctx context.Context) (Status, error) {
	s, _, err := f.source(ctx)
	if err != nil {
		return Status{}, err
	}
	return f.status(ctx, s)
}

func (f *Follower) status(ctx context.Context, s source) (Status, error) {
	p, _, err := read[progress](ctx, f.config.Store, progressKey)
	if err != nil {
		return Status{}, err
	}
	signer, err := ssh.ParsePrivateKey([]byte(s.DeployKey))
	if err != nil {
		return Status{}, fmt.Errorf("the deploy key is damaged: %w", err)
	}
	status := Status{
		Settings: s.Settings, PublicKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))),
		LookedAt: p.LookedAt, Error: p.Error, Environments: map[string]Progress{},
	}
	for environment, t := range p.tracksOf(s.Settings) {
		status.Environments[environment] = t.Progress
	}
	return status, nil
}

// tracksOf leaves out the tracks of what is no longer followed.
func (p progress) tracksOf(s Settings) map[string]track {
	tracks := map[string]track{}
	for _, b := range s.Branches {
		if t := p.Tracks[b.Environment]; t.Branch == b.Name && t.Folder == s.Folder {
			tracks[b.Environment] = t
		}
	}
	return tracks
}

// Look has the repository looked at now, and does not wait for that.
func (f *Follower) Look(ctx context.Context) error {
	_, _, err := f.source(ctx)
	if err == nil {
		_, err = f.config.Store.Commit(ctx, nil, ring())
	}
	return err
}

// Remove ends the following, and forgets its secrets. Environments keep their revisions.
func (f *Follower) Remove(ctx context.Context) error {
	_, _, err := f.source(ctx)
	if err == nil {
		_, err = f.config.Store.Commit(ctx, nil, fleet.Write{Key: sourceKey}, fleet.Write{Key: progressKey}, ring())
	}
	return err
}
