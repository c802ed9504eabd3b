// Package conformance is the suite that every kind of resource passes, and the
// means for a kind's own tests to drive a resource as the engine would.
package conformance

import (
	"context"
	"log/slog"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/watch"
	"tend/internal/model/schema"
	"tend/resource"
)

// patience bounds the wait for an event. Only a failing test waits that long.
const patience = 10 * time.Second

// Case is one situation that a kind must converge from.
type Case struct {
	Name string
	// Setup prepares a fresh host on which the resource has something to do, or a monitor passes.
	// It is called for each part of the suite.
	Setup func(t *testing.T) Subject
}

// Subject is a resource, and the means to see and disturb what it manages.
type Subject struct {
	Name   string
	Fields Fields
	// Managed lists the paths that the rest of the program claims.
	Managed []string
	// Observe describes the managed state without the kind's help. Equal states give equal text.
	Observe func() string
	// Want is what Observe gives once the resource has converged. For a monitor, it is the outputs as %+v spells them.
	Want string
	// Drifts are tried one after another on the converged resource.
	Drifts []Drift
}

// Drift is one way to break a resource from outside.
type Drift struct {
	Name string
	Do   func()
	// Want replaces the Subject's from here on, for a drift that changes an input.
	Want string
	// Silent marks a drift that sends no event, for which the kind must poll.
	Silent bool
	// Fails marks a drift after which a monitor fails.
	Fails bool
}

// Run holds kind to the contract of package resource in each of the cases.
func Run(t *testing.T, kind resource.Kind, cases ...Case) {
	t.Helper()
	described := derive(t, kind)
	t.Run("documented", func(t *testing.T) { Documented(t, described) })
	if len(cases) == 0 {
		t.Error("a kind needs at least one case")
	}
	for _, c := range cases {
		for _, part := range Parts(described) {
			t.Run(c.Name+"/"+part.Name, func(t *testing.T) { part.Run(t, c.Setup(t), patience) })
		}
	}
}

// Part is one part of the suite.
type Part struct {
	Name string
	kind *schema.Kind
	test func(*trial)
}

// Parts lists those that apply to a kind.
func Parts(kind *schema.Kind) []Part {
	if kind.Monitor {
		return []Part{{"reports", kind, (*trial).reports}}
	}
	parts := []Part{{"converges", kind, (*trial).converges}, {"repairs", kind, (*trial).repairs}}
	if kind.Undoable {
		parts = append(parts, Part{"undoes", kind, (*trial).undoes})
	}
	return parts
}

// Run needs a fresh subject. patience bounds the wait for an event.
func (p Part) Run(t T, subject Subject, patience time.Duration) {
	trial := newTrial(t, p.kind, subject)
	trial.patience = patience
	p.test(trial)
}

// Documented sees that the manual has all it needs of a kind.
func Documented(t T, kind *schema.Kind) {
	if summary, _, _ := strings.Cut(kind.Doc, "\n\n"); !strings.Contains(summary, ".") {
		t.Error("Doc must begin with a sentence")
	}
	if !strings.Contains(kind.Example, kind.Name+" ") {
		t.Error("Example must declare the kind")
	}
	fields := append([]*schema.Field{kind.Identity}, kind.Fields...)
	if kind.OutputFields != nil {
		fields = append(fields, kind.OutputFields.Fields...)
	}
	for _, field := range fields {
		if !strings.HasSuffix(field.Doc, ".") {
			t.Errorf("field %s needs a doc in whole sentences", field.Name)
		}
	}
}

// trial is one part of the suite, run on one subject.
type trial struct {
	*Resource
	Subject
	// found holds the watches that a check last named.
	found    []resource.Watch
	patience time.Duration
}

func newTrial(t T, kind *schema.Kind, subject Subject) *trial {
	r := DeclareAs(t, kind, subject.Name, subject.Fields)
	r.Manage(subject.Managed...)
	t.Cleanup(func() {
		if stopper, ok := r.Spec().(resource.Stopper); ok {
			if err := stopper.Stop(context.WithoutCancel(t.Context()), &r.Env); err != nil {
				t.Errorf("Stop: %v", err)
			}
		}
	})
	return &trial{Resource: r, Subject: subject}
}

func (t *trial) expect(when, want string) {
	t.t.Helper()
	if got := t.Observe(); got != want {
		t.t.Fatalf("%s, the state is\n%s\nbut should be\n%s", when, got, want)
	}
}

func (t *trial) converges() {
	t.declarations()
	before := t.Observe()
	plan, err := t.Plan()
	if err != nil || len(plan.Changes) == 0 && plan.Attempt == nil {
		t.t.Fatalf("a dry run should find changes, but gave %v, %v", plan.Changes, err)
	}
	t.expect("after a dry run", before)
	if plan, err = t.Check(); err != nil {
		t.t.Fatal(err)
	}
	t.expect("after a check", before)
	if plan.Step != nil && t.scheduling().Batch.Key == "" {
		t.t.Error("a plan with a Step needs a batch")
	}
	t.MustConverge()
	t.expect("after converging", t.Want)
	t.expectOutputType()
	if changes := t.MustConverge(); len(changes) > 0 {
		t.t.Errorf("the second pass made changes: %s", Summary(changes))
	}
	t.expect("after the second pass", t.Want)
}

func (t *trial) expectOutputType() {
	if t.Outputs != nil && !t.kind.IsPlugged() && reflect.TypeOf(t.Outputs) != reflect.TypeOf(t.kind.Outputs) {
		t.t.Errorf("the outputs are a %T, but the kind declares a %T", t.Outputs, t.kind.Outputs)
	}
}

// declarations checks what the spec says of itself, also when only its name is known.
func (t *trial) declarations() {
	for _, spec := range []resource.Spec{t.Spec(), t.bareSpec()} {
		related, ok := spec.(resource.Related)
		if !ok {
			break
		}
		r := related.Relations()
		for _, claims := range [][]resource.Claim{r.Owns, r.Edits, r.Makes, r.Needs, r.Follows} {
			for _, claim := range claims {
				if claim.Class == "" || claim.IsPath() && claim.Name != "" && !isCanonical(claim.Name) {
					t.t.Errorf("the claim %+v needs a class, and a path must be absolute and clean", claim)
				}
			}
		}
	}
	for _, w := range t.watches() {
		if (w.Feed != nil) == (w.Path != "") || w.Path != "" && !path.IsAbs(w.Path) {
			t.t.Errorf("the watch %+v needs either an absolute path or a feed", w)
		}
	}
}

func isCanonical(name string) bool { return path.IsAbs(name) && path.Clean(name) == name }

func (t *trial) watches() []resource.Watch {
	if watched, ok := t.Spec().(resource.Watched); ok {
		return append(watched.Watches(), t.found...)
	}
	return t.found
}

func (t *trial) scheduling() resource.Scheduling {
	if scheduled, ok := t.Spec().(resource.Scheduled); ok {
		return scheduled.Scheduling()
	}
	return resource.Scheduling{}
}

func (t *trial) repairs() {
	t.Env.Daemon = true
	t.Env.OnWatch = func(watches []resource.Watch) { t.found = watches }
	t.MustConverge()
	if len(t.Drifts) == 0 && len(t.watches()) > 0 {
		t.t.Error("a resource that watches needs at least one drift")
	}
	for _, drift := range t.Drifts {
		if drift.Want != "" {
			t.Want = drift.Want
		}
		t.repair(drift)
	}
}

func (t *trial) repair(drift Drift) {
	t.follow(drift, func() bool { return len(t.MustConverge()) > 0 })
	t.expect("after repairing "+drift.Name, t.Want)
}

// follow makes a drift, and calls react on each event until that reports success.
// It has a hub of its own, so that no event of an earlier drift can stand in for this one's.
func (t *trial) follow(drift Drift, react func() bool) {
	hub := watch.New(slog.New(slog.DiscardHandler))
	defer hub.Close()
	events := make(chan struct{}, 1)
	notify := func() {
		routine.Signal(events)
	}
	hub.Subscribe(t.watches(), notify)
	select {
	case <-events:
	default:
	}
	drift.Do()
	if drift.Silent {
		if t.scheduling().Poll == 0 {
			t.t.Errorf("%s: it sends no event, and the kind does not poll", drift.Name)
		}
		notify()
	}
	// An event may come before the drift has taken full effect; then another must follow.
	for deadline := time.After(t.patience); ; {
		select {
		case <-events:
		case <-deadline:
			t.t.Fatalf("%s: no event led to the right reaction; the state is\n%s", drift.Name, t.Observe())
		}
		if react() {
			return
		}
	}
}

func (t *trial) undoes() {
	before := t.Observe()
	t.Capture()
	t.expect("after a capture", before)
	t.MustConverge()
	// A later capture, as after a reload, must not mistake our own work for the earlier state.
	t.Capture()
	if _, err := t.PlanUndo(); err != nil {
		t.t.Fatal(err)
	}
	t.expect("after planning the undo", t.Want)
	t.MustUndo()
	t.expect("after the undo", before)
}
