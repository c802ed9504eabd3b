package conformance

import (
	"fmt"

	"tend/resource"
)

// Converge checks, applies and checks again, and gives the changes that the first check found.
func (r *Resource) Converge() ([]resource.Change, error) {
	r.t.Helper()
	outcome := ConvergeAll(r)[0]
	return outcome.Changes, outcome.Err
}

// MustConverge is Converge that ends the test on an error.
func (r *Resource) MustConverge() []resource.Change {
	r.t.Helper()
	changes, err := r.Converge()
	if err != nil {
		r.t.Fatalf("%s did not converge: %v", r.Env.ID, err)
	}
	return changes
}

// Outcome is how one resource of a batch fared.
type Outcome struct {
	Changes []resource.Change
	Err     error
}

// ConvergeAll converges resources as one batch: their Steps are applied together.
func ConvergeAll(batch ...*Resource) []Outcome {
	outcomes := make([]Outcome, len(batch))
	var steps []resource.Step
	var stepped []int
	attempted := make([]bool, len(batch))
	for i, r := range batch {
		plan, err := r.Check()
		outcomes[i] = Outcome{plan.Changes, err}
		switch {
		case err == nil && plan.Attempt != nil:
			outcomes[i], attempted[i] = r.attempt(plan), true
		case err != nil || len(plan.Changes) == 0:
		case plan.Step != nil:
			steps, stepped = append(steps, plan.Step), append(stepped, i)
		default:
			outcomes[i].Err = plan.Apply(r.t.Context())
		}
	}
	if len(steps) > 0 {
		for i, err := range batch[0].applyAll(steps) {
			outcomes[stepped[i]].Err = err
		}
	}
	for i, r := range batch {
		if !attempted[i] {
			outcomes[i].Err = r.verify(outcomes[i])
		}
	}
	return outcomes
}

func (r *Resource) attempt(plan resource.Plan) Outcome {
	made, err := plan.Attempt(r.t.Context())
	r.vetChanges(made.Changes)
	r.Outputs = made.Outputs
	return Outcome{made.Changes, r.verify(Outcome{Err: err})}
}

func (r *Resource) applyAll(steps []resource.Step) []error {
	errs := steps[0].ApplyAll(r.t.Context(), steps)
	if len(errs) != len(steps) {
		r.t.Fatalf("ApplyAll gave %d results for %d steps", len(errs), len(steps))
	}
	return errs
}

// verify makes the check that follows an apply.
func (r *Resource) verify(outcome Outcome) error {
	if outcome.Err != nil {
		r.keepsSecrets("an error", outcome.Err.Error())
		return outcome.Err
	}
	r.Env.First, r.Env.Refresh = false, false
	if len(outcome.Changes) == 0 {
		return nil
	}
	return stillWrong(r.Check())
}

func stillWrong(plan resource.Plan, err error) error {
	if err == nil && len(plan.Changes) > 0 {
		return fmt.Errorf("still wrong after applying: %s", Summary(plan.Changes))
	}
	return err
}
