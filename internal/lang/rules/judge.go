package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/model/view"
	"tend/resource"
)

// World is all that a policy sees.
type World struct {
	Node, Environment string
	Labels            map[string]string
	// Resources is in the order of their IDs.
	Resources []*view.Resource
	Changes   []Change
	Modules   []Import
	// MoreResources and MoreChanges are set if there may be more of them than are known.
	MoreResources, MoreChanges bool
}

// Change is one thing that a plan would do.
type Change struct {
	resource.ID
	// Action is "add", "change" or "remove".
	Action       string
	Fields       []string
	Irreversible bool
}

// Import is a module from git.
type Import struct{ URL, Ref, Commit string }

// Outcome is what a policy found.
type Outcome struct {
	Findings []Finding
	// Undecided is set if it met something unknown, and Exhausted if it ran out of budget, which is then the last finding.
	Undecided, Exhausted bool
}

// Finding is an assert that failed, or an error.
type Finding struct {
	// Resource is the item of the innermost loop over resources or changes, or zero.
	Resource resource.ID
	Message  string
	Span     diag.Span
	Error    bool
	// Scope has the sorts of the asserts concerned.
	Scope Scope
	// Shortfall is set for an assert that only more resources can satisfy, and that none can make false.
	Shortfall bool
}

// judging is one evaluation of a policy.
type judging struct {
	World
	kinds      *schema.Set
	statements map[ir.Stmt]traits
	scope      Scope
	outcome    Outcome

	// lists has the resources, by the kinds that were asked for.
	lists      map[string]value.Value
	changeList value.Value
}

// Judge tries the asserts of some sorts.
func (p *Policy) Judge(world World, scope Scope) Outcome {
	j := &judging{World: world, kinds: p.kinds, statements: p.statements, scope: scope, lists: map[string]value.Value{}}
	limits := eval.DefaultLimits()
	allowance := limits.StepsPerResource * int64(len(world.Resources)+len(world.Changes))
	limits.Steps, limits.TotalSteps = limits.Steps+allowance, limits.TotalSteps+allowance
	eval.Examine(p.code, &builtin.Node{Name: world.Node, Labels: world.Labels}, limits, j)
	return j.outcome
}

func (j *judging) Same(other value.Function) bool { return other == value.Function(j) }

func (j *judging) Tries(stmt ir.Stmt) bool { return j.statements[stmt].scope&j.scope != 0 }

func (j *judging) Read(source builtin.Source) value.Value {
	if source != (worldSource{}) {
		return value.Unknownf(value.Invalid, "a policy cannot read the host").Value()
	}
	return value.Func(j)
}

func (j *judging) Field(id resource.ID, name string) value.Value {
	i, found := slices.BinarySearchFunc(j.Resources, id, func(r *view.Resource, id resource.ID) int { return r.ID.Compare(id) })
	switch {
	case found:
		return j.Resources[i].Field(name)
	case j.MoreResources:
		return value.Unknownf(value.Pending, "%s may yet be declared", id).Value()
	}
	return value.Unknownf(value.Absent, "%s is not declared", id).Value()
}

func (j *judging) Failed(failure eval.Failure) {
	t := j.statements[failure.Stmt]
	mayGrow := j.MoreResources && t.reads&resourceList != 0 || j.MoreChanges && t.reads&changeList != 0
	if !failure.Exhausted && (mayGrow && !t.stands() || failure.Cause != nil && failure.Cause.Reason == value.Pending) {
		j.outcome.Undecided = true
		return
	}
	finding := Finding{Resource: subjectOf(failure.Items), Span: failure.Stmt.Head().Span, Error: failure.Cause != nil, Scope: t.scope}
	if finding.Error {
		finding.Span = cmp.Or(failure.Cause.Span, finding.Span)
		finding.Message = fmt.Sprintf("error at %s: %s", finding.Span, failure.Cause.Message)
	} else {
		finding.Message, finding.Shortfall = cmp.Or(failure.Message, failure.Stmt.Head().Key+" fails"), t.cond == floor
	}
	const longest = 2000
	finding.Message = strings.ToValidUTF8(fmt.Sprintf("%.*s", longest, finding.Message), "?")
	j.outcome.Findings, j.outcome.Exhausted = append(j.outcome.Findings, finding), failure.Exhausted
}

func subjectOf(items []value.Value) resource.ID {
	for _, item := range slices.Backward(items) {
		if item.Kind() == value.RefKind {
			return item.Ref().ID
		}
		if _, isChange := item.Field("irreversible"); isChange {
			kind, _ := item.Field("kind")
			name, _ := item.Field("name")
			return resource.ID{Kind: kind.Str(), Name: name.Str()}
		}
	}
	return resource.ID{}
}
