// Package policy judges programs and plans by policies, and holds a running program to the hard ones.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tend/internal/catalog"
	"tend/internal/host/sourcefiles"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/view"
	"tend/resource"
)

const (
	// MaxSource is the limit on a policy's size, in bytes.
	MaxSource = 256 << 10
	// mostViolations is how many of them one verdict lists.
	mostViolations = 1000
)

// Check lists the faults of a policy. name is for their positions.
func Check(kinds *schema.Set, name, source string) diag.List {
	_, faults := compile(kinds, name, source)
	return faults
}

func compile(kinds *schema.Set, name, source string) (*lang.Policy, diag.List) {
	if len(source) > MaxSource {
		return nil, diag.List{{Message: fmt.Sprintf("%s: a policy is limited to %d KB", name, MaxSource>>10)}}
	}
	return lang.CompilePolicy(kinds, name, []byte(source))
}

// Node is all that a policy is told of the node.
type Node struct {
	Name, Environment string
	Labels            map[string]string
}

// Set is the policies of one node. It never changes, and nil has none.
type Set struct {
	kinds    *schema.Set
	node     Node
	policies []*installed
}

// installed is one policy of a set.
type installed struct {
	name  string
	level deploy.Level
	// code is nil if there are faults.
	code   *lang.Policy
	faults diag.List
}

// Compile takes those of the policies that apply in the node's environment. One with faults fails whatever it judges.
func Compile(kinds *schema.Set, node Node, policies []deploy.Policy) *Set {
	node.Environment = cmp.Or(node.Environment, deploy.DefaultEnvironment)
	s := &Set{kinds: kinds, node: node}
	for _, p := range policies {
		if p.Covers(node.Environment) {
			code, faults := compile(kinds, p.Name+sourcefiles.Extension, p.Source)
			s.policies = append(s.policies, &installed{p.Name, p.Level, code, faults})
		}
	}
	slices.SortFunc(s.policies, func(a, b *installed) int { return strings.Compare(a.name, b.name) })
	return s
}

func (s *Set) world(resources []*view.Resource) lang.PolicyWorld {
	return lang.PolicyWorld{Node: s.node.Name, Environment: s.node.Environment, Labels: s.node.Labels, Resources: resources}
}

// brokenness is the one finding of a policy with faults.
func (p *installed) brokenness() lang.Finding {
	return lang.Finding{Message: "it has a fault: " + p.faults[0].String(), Error: true}
}

// Subject is what policies judge.
type Subject struct {
	// Catalog has been committed, and does not change meanwhile.
	Catalog *catalog.Catalog
	Modules []lang.Module
	// Plan gives the changes, by its Edits and Effects. If it or its Effects are nil, there may be others.
	Plan *deploy.NodePlan
	// Undone is set for a rollback, and has the resources that its journals undo.
	Undone map[resource.ID]bool
	Stage  Stage
}

// Stage says how far a Subject's plan has been carried out.
type Stage uint8

// The stages.
const (
	Planned Stage = iota
	// Applying has only the changes so far.
	Applying
	// Applied has them all, so what is still unknown is no part of it.
	Applied
)

// Binds reports whether a revision may not break a policy.
func Binds(name string, level deploy.Level, overridden []string) bool {
	return level == deploy.HardMandatory || level == deploy.SoftMandatory && !slices.Contains(overridden, name)
}

// BeyondWarden gives the policies that bind a revision, and have rules that no warden holds it to. It is nil if there are none.
func (s *Set) BeyondWarden(overridden []string) *Set {
	const onPlans = lang.AllAsserts &^ (lang.EachResource | lang.ResourcesTogether)
	policies := slices.DeleteFunc(slices.Clone(s.policies), func(p *installed) bool {
		return !Binds(p.name, p.level, overridden) || p.level == deploy.HardMandatory && p.code != nil && !p.code.Has(onPlans)
	})
	if len(policies) == 0 {
		return nil
	}
	return &Set{kinds: s.kinds, node: s.node, policies: policies}
}

// Has reports whether a policy is in the set.
func (s *Set) Has(name string) bool {
	return s != nil && slices.ContainsFunc(s.policies, func(p *installed) bool { return p.name == name })
}

// Judge gives a verdict for each policy, in the order of their names.
func (s *Set) Judge(subject Subject) []deploy.Verdict {
	if s == nil || len(s.policies) == 0 {
		return nil
	}
	world := s.world(subject.Catalog.Asked())
	world.MoreResources = subject.Catalog.Hides()
	world.Changes, world.MoreChanges = changesOf(subject)
	world.MoreChanges = subject.Stage == Applying || subject.Stage == Planned && (world.MoreChanges || world.MoreResources)
	for _, m := range subject.Modules {
		world.Modules = append(world.Modules, lang.PolicyImport{URL: m.URL, Ref: m.Ref, Commit: m.Commit})
	}
	foreign := foreignTo(subject.Plan, world.Resources)
	verdicts := make([]deploy.Verdict, len(s.policies))
	for i, p := range s.policies {
		verdicts[i] = p.verdict(world, foreign)
	}
	return verdicts
}

// foreignTo has the collected resources that a revision leaves as they are. One that breaks a hard policy is held
// under either revision. If it failed the run, an exporter could stop every deploy, even the one that mends it.
func foreignTo(plan *deploy.NodePlan, resources []*view.Resource) map[resource.ID]bool {
	if plan == nil || plan.Edits == nil {
		return nil
	}
	foreign := map[resource.ID]bool{}
	for _, r := range resources {
		if r.Exporter != "" {
			foreign[r.ID] = true
		}
	}
	for _, edit := range plan.Edits {
		delete(foreign, edit.ID)
	}
	return foreign
}

func (p *installed) verdict(world lang.PolicyWorld, foreign map[resource.ID]bool) deploy.Verdict {
	var outcome lang.PolicyOutcome
	if p.code == nil {
		outcome.Findings = []lang.Finding{p.brokenness()}
	} else {
		outcome = p.code.Judge(world, lang.AllAsserts)
	}
	if p.level == deploy.HardMandatory && !outcome.Exhausted {
		outcome.Findings = slices.DeleteFunc(outcome.Findings, func(f lang.Finding) bool { return f.Scope == lang.EachResource && foreign[f.Resource] })
	}
	verdict := deploy.Verdict{Policy: p.name, Level: p.level, Undecided: outcome.Undecided}
	shown := outcome.Findings[:min(len(outcome.Findings), mostViolations)]
	for _, finding := range shown {
		verdict.Violations = append(verdict.Violations, deploy.Violation{Resource: finding.Resource, Message: finding.Message})
	}
	if rest := len(outcome.Findings) - len(shown); rest > 0 {
		verdict.Violations = append(verdict.Violations, deploy.Violation{Message: fmt.Sprintf("and %d more", rest)})
	}
	return verdict
}
