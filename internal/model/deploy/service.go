package deploy

import (
	"context"
	"errors"
	"time"

	"tend/internal/model/fleet"
)

// Errors that callers tell apart. Others wrap them, with the details.
var (
	ErrNotFound = errors.New("not found")
	// ErrConflict is for what the present state does not allow.
	ErrConflict = errors.New("conflict")
	ErrInvalid  = errors.New("invalid")
)

// Act is who decides something, and why. Whether they may has been checked.
type Act struct{ By, Reason string }

// Environment is a group of nodes with one revision.
type Environment struct {
	Name   string  `json:"name"`
	Stable Release `json:"stable,omitzero"`
	// Active is the run under way, or zero.
	Active int `json:"active,omitempty"`
	Settings
}

// Settings are an environment's own.
type Settings struct {
	Rollout Rollout `json:"rollout,omitzero"`
	// Windows, if there are any, are when a wave may begin.
	Windows []Window `json:"windows,omitempty"`
}

// Window has the arguments of time.window.
type Window struct {
	From string   `json:"from"`
	To   string   `json:"to"`
	Days []string `json:"days,omitempty"`
	Zone string   `json:"zone,omitempty"`
}

// Node is a member with its part in deploys.
type Node struct {
	fleet.Member
	Environment string `json:"environment"`
	// Report is nil for a node that runs a program of its own.
	Report *Report `json:"report,omitempty"`
}

// Event is a change to a run or to a node. One of the two is set.
type Event struct {
	At   time.Time `json:"at"`
	Run  *Run      `json:"run,omitempty"`
	Node *Node     `json:"node,omitempty"`
}

// Service is what any voter does for the API. It records each decision.
type Service interface {
	// Submit queues a run of a revision that has been checked and stored. With approve, act is also its approval.
	Submit(ctx context.Context, environment string, revision RevisionID, request Request, approve bool, act Act) (Run, error)
	// Rollback queues a run, approved by act, back to the revision that the environment had before its present one.
	// If from is not zero, it must be the run that was applied last.
	Rollback(ctx context.Context, environment string, from int, request Request, act Act) (Run, error)
	Override(ctx context.Context, run int, act Act) (Run, error)
	Approve(ctx context.Context, run int, act Act) (Run, error)
	// Discard ends a run. One that is rolling out is rolled back.
	Discard(ctx context.Context, run int, act Act) (Run, error)

	Run(ctx context.Context, id int) (Run, error)
	// Runs lists the newest first, of one environment or of all.
	Runs(ctx context.Context, environment string, limit int) ([]Run, error)
	// Plan leaves out Effects, and groups without regard to them, unless withEffects is set.
	Plan(ctx context.Context, run int, withEffects bool) (FleetPlan, error)
	Nodes(ctx context.Context) ([]Node, error)
	// Watch calls each, in order, until ctx ends. It calls ready once no later change will be missed.
	Watch(ctx context.Context, ready func(), each func(Event))

	Environments(ctx context.Context) ([]Environment, error)
	Configure(ctx context.Context, environment string, settings Settings, act Act) (Environment, error)

	Policies(ctx context.Context) ([]Policy, error)
	// InstallPolicy takes one that has been checked. guard, if set, may refuse to have the present one replaced or removed.
	InstallPolicy(ctx context.Context, policy Policy, act Act, guard func(present Policy) error) error
	RemovePolicy(ctx context.Context, name string, act Act, guard func(present Policy) error) error

	// Record notes a decision that was made elsewhere, such as about a token. Decisions lists the newest first.
	Record(ctx context.Context, decision Decision) error
	Decisions(ctx context.Context, limit int) ([]Decision, error)
}
