package daemon

import (
	"context"
	"time"

	"tend/internal/base/routine"
	"tend/internal/daemon/preview"
	"tend/internal/daemon/probation"
	"tend/internal/daemon/program"
	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/observe/history"
	"tend/internal/policy"
)

// makeAgent is for a node with no program of its own.
func (d *daemon) makeAgent() (err error) {
	if d.Path == "" {
		host := &agentHost{daemon: d, probation: probation.Officer{Session: d.Session, StateDir: d.StateDir, Do: d.do}}
		d.agent, err = agent.New(agent.Config{
			Node: d.Name, Membership: d.node.Membership(), Store: d.node.Store(), Labels: d.nodeLabels, Host: host,
			Kinds: d.Kinds, StateDir: d.StateDir, Signers: d.Signers, Silent: d.Audit, Log: d.Log,
		})
	}
	return err
}

// isDeploying reports whether the node has yet to take what it should run.
func (d *daemon) isDeploying() (busy bool) {
	if d.agent != nil {
		_, busy = d.agent.Status()
	}
	return busy
}

// follow runs the agent until stop is called. A member with none says so.
func (d *daemon) follow(ctx context.Context) (stop func()) {
	switch {
	case d.agent != nil:
		return routine.Start(ctx, d.agent.Run)
	case !d.node.IsMember():
		return func() {}
	}
	return routine.Start(ctx, func(ctx context.Context) {
		if err := agent.Withdraw(ctx, d.node.Store(), d.Name, d.StateDir); err != nil && ctx.Err() == nil {
			d.Log.Warn("cannot tell the cluster that this node runs a program of its own", "error", err)
		}
	})
}

// agentHost is the daemon as its agent sees it.
type agentHost struct {
	*daemon
	probation probation.Officer
}

func (h *agentHost) Preview(ctx context.Context, revision agent.Proposal) deploy.NodePlan {
	return preview.Plan(ctx, h.Session, h.presentConfig(), revision)
}

func (h *agentHost) Swap(ctx context.Context, swap agent.Swap) (err error) {
	if !h.do(ctx, func() { err = h.swap(ctx, swap) }) {
		return ctx.Err()
	}
	return err
}

func (h *agentHost) swap(ctx context.Context, swap agent.Swap) error {
	path, running := swap.Folder, h.Running()
	if path == "" {
		path = emptyProgramPath(h.StateDir)
	}
	if h.takeLabels() {
		// The running program must follow them if this one is rejected.
		h.sources.Force()
	}
	compiled, err := program.Compile(ctx, h.runtime, path)
	if err != nil {
		return err
	}
	candidate, delta := program.Evaluate(ctx, compiled, h.Setting(h.policies.Warden(h.StateDir)))
	if swap.Lenient {
		running = nil
	}
	var watched *probation.Probation
	if faults := candidate.Rejections(ctx, running); ctx.Err() != nil {
		err = ctx.Err()
	} else if len(faults) > 0 {
		err = faults
	} else if watched, err = h.probation.Prepare(swap, candidate); err == nil {
		err = swap.Accepted()
	}
	if err != nil {
		candidate.Close()
		return err
	}
	h.Source = path
	h.probation.Begin(swap, watched)
	h.history.RecordRelease(swap.Action, string(swap.Release.Revision), swap.Release.Run, swap.Reason)
	h.Dormant.Store(false)
	h.Adopt(candidate, engine.Update{Delta: delta, Begin: swap.Begin, Commit: swap.Commit, RollBack: swap.RollBack})
	h.loaded()
	return nil
}

func (h *agentHost) Commit(ctx context.Context, run int) {
	h.do(ctx, func() {
		h.probation.Commit(run)
		h.Send(engine.Update{Commit: run})
	})
}

func (h *agentHost) Police(ctx context.Context, policies *policy.Set) {
	h.do(ctx, func() {
		h.policies = policies
		if p := h.Running(); !h.Dormant.Load() {
			p.Police(policies.Warden(h.StateDir))
			h.advance(ctx)
		}
	})
}

func (h *agentHost) Settle(ctx context.Context) {
	var watched *probation.Probation
	h.do(ctx, func() { watched = h.probation.Current() })
	h.awaitIdle(ctx)
	h.do(ctx, func() {
		if watched != nil {
			// What a command has changed may still be on its way to a condition that reads it.
			h.Hub.Flush(h.scratch)
		}
		// A probe that the revision leaves alone would otherwise speak for the one before it until its next poll.
		h.Send(engine.Update{Recheck: h.Running().Monitors()})
	})
	if h.awaitIdle(ctx); watched != nil && ctx.Err() == nil {
		h.do(ctx, func() { h.probation.Conclude(watched) })
	}
}

// awaitIdle returns when neither the engine nor the evaluation has anything to do, short of retries.
func (d *daemon) awaitIdle(ctx context.Context) {
	for settled := false; !settled; {
		var idle <-chan struct{}
		var sent int
		if !d.do(ctx, func() { idle, sent, settled = d.Engine.When(engine.Idle), d.Sent(), d.Dormant.Load() }) || settled {
			return
		}
		select {
		case <-idle:
		case <-ctx.Done():
			return
		}
		var busy bool
		d.do(ctx, func() {
			busy = d.Running().Evaluation.Busy()
			settled = !busy && !d.HasMail() && d.Sent() == sent
		})
		if busy {
			time.Sleep(program.BusyInterval)
		}
	}
}

func (h *agentHost) Pauses() pause.Set { return h.pauses.InForce() }

func (h *agentHost) Record(event history.Event) { h.history.Record(event) }

func (h *agentHost) Wake() { routine.Signal(h.deployed) }
