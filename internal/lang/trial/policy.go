package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/lang/rules"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// Policy is one that a test judges by.
type Policy struct {
	Name string
	*rules.Policy
}

// policyGivens lists what a test can give only if it has a policy.
func policyGivens() []types.Field {
	return []types.Field{
		{Name: "environment", Type: types.Str}, {Name: "changes", Type: types.List(types.Any)}, {Name: "modules", Type: types.List(types.Any)},
		{Name: "violations", Type: types.Union(types.Str, types.List(types.Str))}, {Name: "undecided", Type: types.Bool},
	}
}

func textOf(record value.Value, field string) string {
	v, _ := record.Field(field)
	return v.Str()
}

func (w *world) giveChanges(v value.Value) error {
	if err := conforms(v, types.List(rules.ChangeType()), "changes"); err != nil {
		return err
	}
	for _, item := range v.Items() {
		fields, _ := item.Field("fields")
		irreversible, _ := item.Field("irreversible")
		change := rules.Change{
			ID: resource.ID{Kind: textOf(item, "kind"), Name: textOf(item, "name")}, Action: textOf(item, "action"),
			Fields: decl.Texts(fields), Irreversible: irreversible.Bool(),
		}
		if change.Kind == "" || change.Name == "" || !slices.Contains([]string{"add", "change", "remove"}, change.Action) {
			return errors.New(`a change needs a kind and a name, and its action is "add", "change" or "remove"`)
		}
		w.changes = append(w.changes, change)
	}
	return nil
}

// policyWorld is what the policies see. The modules are the program's own, unless the test gives others.
func (r *run) policyWorld(built Built) rules.World {
	const defaultEnvironment = "production"
	node := r.world.node()
	world := rules.World{Node: node.Name, Labels: node.Labels, Environment: defaultEnvironment, Changes: r.world.changes, Modules: r.Modules}
	world.Resources, world.MoreResources = built.Resources()
	if environment, given := r.world.givens["environment"]; given {
		world.Environment = environment.Str()
	}
	if modules, given := r.world.givens["modules"]; given {
		world.Modules = nil
		for _, m := range modules.Items() {
			world.Modules = append(world.Modules, rules.Import{URL: textOf(m, "url"), Ref: textOf(m, "ref"), Commit: textOf(m, "commit")})
		}
	}
	return world
}

// judgePolicies compares what the policies find with what the test expects, which by default is a pass.
func (r *run) judgePolicies(built Built) (failures diag.List) {
	if r.Policies == nil {
		for _, field := range policyGivens() {
			if _, given := r.world.givens[field.Name]; given {
				return diag.List{{Span: r.Span, Message: field.Name + " is for a test of a policy", Hint: `write policy = "path"`}}
			}
		}
		return nil
	}
	world, expected := r.policyWorld(built), decl.Texts(r.world.givens["violations"])
	met, undecided := map[string]bool{}, false
	for _, policy := range r.Policies {
		outcome := policy.Judge(world, rules.All)
		undecided = undecided || outcome.Undecided
		for _, finding := range outcome.Findings {
			if !matches(finding, policy.Name, expected, met) {
				failures = append(failures, diag.Errorf(finding.Span, "%s", describe(finding, policy.Name)))
			}
		}
	}
	for _, text := range expected {
		if !met[text] {
			failures = append(failures, diag.Errorf(r.Span, "no violation has the words %q", text))
		}
	}
	switch want := r.world.givens["undecided"].Bool(); {
	case undecided && !want:
		failures = append(failures, diag.Diagnostic{Span: r.Span, Message: "the policy is undecided", Hint: "to expect that, write undecided = true"})
	case want && !undecided:
		failures = append(failures, diag.Errorf(r.Span, "the policy is not undecided"))
	}
	return failures
}

// matches notes the texts that a finding has. An error does not pass for a violation that is expected by its resource's name.
func matches(finding rules.Finding, policy string, expected []string, met map[string]bool) (matched bool) {
	words := describe(finding, policy)
	if finding.Error {
		words = finding.Message
	}
	for _, text := range expected {
		if strings.Contains(words, text) {
			met[text], matched = true, true
		}
	}
	return matched
}

func describe(finding rules.Finding, policy string) string {
	if finding.Resource == (resource.ID{}) {
		return fmt.Sprintf("policy %s: %s", policy, finding.Message)
	}
	return fmt.Sprintf("policy %s: %s: %s", policy, finding.Resource, finding.Message)
}
