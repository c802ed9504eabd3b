package conformance

import (
	"fmt"
	"slices"

	"tend/resource"
)

// reports is the whole suite for a monitor, which changes nothing, and has outputs even when it fails.
func (t *trial) reports() {
	t.declarations()
	for _, check := range []func() (resource.Plan, error){t.Plan, t.Check} {
		if got, err := t.report(check); got != t.Want || err != nil {
			t.t.Fatalf("a check should give %s, but gave %s, %v", t.Want, got, err)
		}
	}
	t.Env.Daemon, t.Env.First = true, false
	if !slices.ContainsFunc(t.Drifts, func(drift Drift) bool { return drift.Fails }) {
		t.t.Error("a monitor needs a drift that makes it fail")
	}
	for _, drift := range t.Drifts {
		t.follow(drift, func() bool {
			got, err := t.report(t.Check)
			return got == drift.Want && (err != nil) == drift.Fails
		})
	}
}

// report spells the outputs of a check, and sees that it neither planned nor made a change.
func (t *trial) report(check func() (resource.Plan, error)) (string, error) {
	before := t.Observe()
	plan, err := check()
	if len(plan.Changes) > 0 {
		t.t.Errorf("a monitor planned changes: %s", Summary(plan.Changes))
	}
	t.expect("after a check", before)
	t.expectOutputType()
	return fmt.Sprintf("%+v", plan.Outputs), err
}
