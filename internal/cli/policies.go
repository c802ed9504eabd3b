package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/deploy"
	"tend/internal/policy"
)

type policiesCommand struct {
	Install installPolicyCommand `cmd:"" help:"Install a policy, or replace the one with its name."`
	List    listPoliciesCommand  `cmd:"" help:"List the policies. With --json, it gives their sources too."`
	Remove  removePolicyCommand  `cmd:"" help:"Remove a policy."`
}

type installPolicyCommand struct {
	File  string       `arg:"" help:"The policy's .tend file."`
	Level deploy.Level `required:"" enum:"advisory,soft-mandatory,hard-mandatory" placeholder:"LEVEL" help:"advisory warns, soft-mandatory waits for an override, and hard-mandatory stops the run."`
	As    string       `placeholder:"NAME" help:"Its name. Default: that of the file."`
	Env   []string     `placeholder:"NAME" help:"An environment in which it holds. Repeats. Default: all."`
	reasonFlag
}

func (c *installPolicyCommand) Run(a *app) error {
	source, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	name := cmp.Or(c.As, strings.TrimSuffix(filepath.Base(c.File), ".tend"))
	if faults := policy.Check(a.kinds, c.File, string(source)); len(faults) > 0 {
		return faults
	}
	_, err = call(a, api.InstallPolicy, api.Installation{
		PolicyRef: api.PolicyRef{Policy: name, Why: c.why()}, Body: api.PolicyTerms{Level: c.Level, Environments: c.Env, Source: string(source)},
	})
	return printDone(a, err, name+" is "+string(c.Level)+" in "+show.Scope(c.Env))
}

type listPoliciesCommand struct{}

func (*listPoliciesCommand) Run(a *app) error {
	list, err := call(a, api.ListPolicies, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.PolicyList
	}{thisVersion(), list}, func(style.Style) string { return show.Policies(list.Policies) })
}

type removePolicyCommand struct {
	Policy string `arg:"" name:"name" help:"The policy."`
	reasonFlag
}

func (c *removePolicyCommand) Run(a *app) error {
	_, err := call(a, api.RemovePolicy, api.PolicyRef{Policy: c.Policy, Why: c.why()})
	return printDone(a, err, c.Policy+" is removed")
}
