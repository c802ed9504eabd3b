package daemon

import (
	"context"
	"maps"
	"sync"
	"time"

	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/policy"
)

// makeAgent is for a node with no program of its own.
func (d *daemon) makeAgent() (err error) {
	if d.Path == "" {
		d.agent, err = agent.New(agent.Config{
			Node: d.Name, Membership: d.node.Membership(), Store: d.node.Store(), Labels: d.nodeLabels, Host: &agentHost{daemon: d},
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
	ctx, cancel := context.WithCancel(ctx)
	var followers sync.WaitGroup
	switch {
	case d.agent != nil:
		followers.Go(func() { d.agent.Run(ctx) })
	case d.node.IsMember():
		followers.Go(func() {
			if err := agent.Withdraw(ctx, d.node.Store(), d.Name, d.StateDir); err != nil && ctx.Err() == nil {
				d.Log.Warn("cannot tell the cluster that this node runs a program of its own", "error", err)
			}
		})
	}
	return func() {
		cancel()
		followers.Wait()
	}
}

// nodeLabels gives the node's own labels overridden by those that the cluster has recorded, and the latter alone.
func (d *daemon) nodeLabels() (all, recorded map[string]string, changed <-chan struct{}) {
	recorded, changed = d.node.Labels()
	all = map[string]string{}
	maps.Copy(all, d.OwnLabels)
	maps.Copy(all, recorded)
	return all, recorded, changed
}

// takeLabels reports whether the node's labels have changed. Programs that are compiled from now on see the new ones.
func (d *daemon) takeLabels() (changed bool) {
	var labels map[string]string
	if labels, _, d.relabelled = d.nodeLabels(); maps.Equal(labels, d.labels()) {
		return false
	}
	d.presentLabels.Store(&labels)
	config := d.Config
	config.Labels = labels
	d.runtime = lang.New(config)
	return true
}

// do has the loop make a call, and waits for it. It reports whether the call was made.
func (d *daemon) do(ctx context.Context, call func()) bool {
	done := make(chan struct{})
	select {
	case d.calls <- func() {
		defer close(done)
		call()
	}:
		<-done
		return true
	case <-ctx.Done():
		return false
	}
}

// agentHost is the daemon as its agent sees it.
type agentHost struct {
	*daemon
	// probation belongs to the loop. It is nil unless policies watch the running revision's changes.
	probation *probation
}

func (h *agentHost) Preview(ctx context.Context, revision agent.Proposal) deploy.NodePlan {
	return h.preview(ctx, revision)
}

func (h *agentHost) Swap(ctx context.Context, swap agent.Swap) (err error) {
	if !h.do(ctx, func() { err = h.swap(ctx, swap) }) {
		return ctx.Err()
	}
	return err
}

func (h *agentHost) swap(ctx context.Context, swap agent.Swap) error {
	path, running := swap.Folder, h.running.Load()
	if path == "" {
		path = emptyProgramPath(h.StateDir)
	}
	if h.takeLabels() {
		// The running program must follow them if this one is rejected.
		h.sources.force()
	}
	compiled, err := compile(ctx, h.runtime, path)
	if err != nil {
		return err
	}
	candidate, delta := h.evaluateUnder(ctx, h.policies.Warden(h.StateDir), compiled, running, h.seen, h.inputChanged)
	if swap.Lenient {
		running = nil
	}
	var watched *probation
	if faults := candidate.rejections(ctx, running); ctx.Err() != nil {
		err = ctx.Err()
	} else if len(faults) > 0 {
		err = faults
	} else if watched, err = h.prepareProbation(swap, candidate); err == nil {
		err = swap.Accepted()
	}
	if err != nil {
		candidate.close()
		return err
	}
	h.path = path
	h.beginProbation(swap, watched)
	h.recordRelease(swap.Action, string(swap.Release.Revision), swap.Release.Run, swap.Reason)
	h.dormant.Store(false)
	h.adopt(candidate, engine.Update{Delta: delta, Begin: swap.Begin, Commit: swap.Commit, RollBack: swap.RollBack})
	h.loaded()
	return nil
}

func (h *agentHost) Commit(ctx context.Context, run int) {
	h.do(ctx, func() {
		if h.probation != nil && h.probation.run == run {
			h.liftProbation()
		}
		h.send(engine.Update{Commit: run})
	})
}

func (h *agentHost) Police(ctx context.Context, policies *policy.Set) {
	h.do(ctx, func() {
		h.policies = policies
		if p := h.running.Load(); !h.dormant.Load() {
			p.mu.Lock()
			p.catalog.Police(policies.Warden(h.StateDir))
			p.mu.Unlock()
			h.advance(ctx)
		}
	})
}

func (h *agentHost) Settle(ctx context.Context) {
	var watched *probation
	h.do(ctx, func() { watched = h.probation })
	h.awaitIdle(ctx)
	h.do(ctx, func() {
		if watched != nil {
			// What a command has changed may still be on its way to a condition that reads it.
			h.Hub.Flush(h.scratch)
		}
		// A probe that the revision leaves alone would otherwise speak for the one before it until its next poll.
		h.send(engine.Update{Recheck: h.running.Load().monitors()})
	})
	if h.awaitIdle(ctx); watched != nil && ctx.Err() == nil {
		h.do(ctx, func() { h.conclude(watched) })
	}
}

// awaitIdle returns when neither the engine nor the evaluation has anything to do, short of retries.
func (d *daemon) awaitIdle(ctx context.Context) {
	for settled := false; !settled; {
		var idle <-chan struct{}
		var sent int
		if !d.do(ctx, func() { idle, sent, settled = d.engine.When(engine.Idle), d.sent, d.dormant.Load() }) || settled {
			return
		}
		select {
		case <-idle:
		case <-ctx.Done():
			return
		}
		var busy bool
		d.do(ctx, func() {
			busy = d.running.Load().evaluation.Busy()
			settled = !busy && !d.hasMail() && d.sent == sent
		})
		if busy {
			time.Sleep(busyInterval)
		}
	}
}

func (h *agentHost) Report() report.Report { return h.report() }

func (h *agentHost) Pauses() pause.Set { return h.pausesInForce() }

func (h *agentHost) Record(event history.Event) { h.record(event) }

func (h *agentHost) Wake() { signal(h.deployed) }
