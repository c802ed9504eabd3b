package agent

import (
	"context"

	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/policy"
)

// Host is the daemon that the agent steers.
type Host interface {
	// Preview says what a revision would change. Only the plan of an untrusted one may leave the node.
	Preview(ctx context.Context, revision Proposal) deploy.NodePlan
	// Swap makes a program the running one. A diag.List says why it is rejected.
	Swap(ctx context.Context, swap Swap) error
	// Commit closes a run's journal, and ends its probation.
	Commit(ctx context.Context, run int)
	// Police holds the running program, and those after it, to policies.
	Police(ctx context.Context, policies *policy.Set)
	// Settle returns when all that can run has, and each probe has been tried since.
	Settle(ctx context.Context)
	Report() report.Report
	// Pauses gives those in force on the node.
	Pauses() pause.Set
	// Record adds to the node's history.
	Record(history.Event)
	// Wake says that Status may have changed. It must not block.
	Wake()
}

// Proposal is a revision to plan.
type Proposal struct {
	// Folder is absolute, and has the revision's main.tend.
	Folder string
	// Trusted is set once the revision has passed policy and approval.
	Trusted bool
	// Policies may be nil.
	Policies *policy.Set
	// Reverts is as in deploy.Release.
	Reverts int
}

// Swap is a change of program.
type Swap struct {
	Release deploy.Release
	// Action and Reason are for the history.
	Action, Reason string
	// Folder is empty for a program that declares nothing.
	Folder string
	// Lenient is set for a program that has run here before: an error that a live input causes only holds.
	Lenient bool
	// Begin, Commit and RollBack are as in engine.Update.
	Begin, Commit, RollBack int
	// Probation may be nil.
	Probation *Probation
	// Accepted is called before anything changes. Its error calls the swap off.
	Accepted func() error
}

// Probation has policies judge each change of a revision before it is made, and all of them once it has settled.
type Probation struct {
	Policies *policy.Set
	// Resumed is set at a start. The host goes on from the changes that it had let through.
	Resumed bool
	// Review is given the verdicts each time, and must not block. Its error stops the change, and all after it.
	Review func(verdicts []deploy.Verdict, settled bool) error
}
