package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/cli/judged"
	"tend/internal/host/sourcefiles"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/policy"
)

// planPolicyFlags name the policies that a plan is judged by.
type planPolicyFlags struct {
	Policy []string `sep:"none" placeholder:"[LEVEL=]PATH" help:"Judge the plan by a policy, or by those in a folder. LEVEL is advisory, soft-mandatory or, by default, hard-mandatory. Repeats."`
	Strict bool     `help:"Fail if a mandatory policy is undecided."`
}

// exitOverride is for a plan that only soft-mandatory policies stop, and exitForbidden for one that a hard-mandatory one does.
const (
	exitOverride  exitStatus = 3
	exitForbidden exitStatus = 4
)

// mostRead is above the limit on a policy, so that one that is too large is not taken for a program.
const mostRead = 64 * policy.MaxSource

// loadPolicies reads and checks the policies in a file or folder.
func loadPolicies(a *app, path string, level deploy.Level) (policies []deploy.Policy, err error) {
	files, err := sourcefiles.Policies(path)
	if err != nil {
		return nil, err
	}
	var faults diag.List
	for _, file := range files {
		source, err := sourcefiles.Read(a.ctx, file, policy.MaxSource)
		if err != nil {
			return nil, sourcefiles.Unreadable(file, err)
		}
		faults = append(faults, policy.Check(a.kinds, file, string(source))...)
		policies = append(policies, deploy.Policy{Name: sourcefiles.PolicyName(file), Level: level, Source: string(source)})
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return policies, nil
}

// isPolicyPath reports whether a path is a policy, or a folder that has one and no program.
func isPolicyPath(a *app, path string) bool {
	if sourcefiles.Exists(filepath.Join(path, sourcefiles.Entry)) {
		return false
	}
	files, _ := sourcefiles.Policies(path) // What cannot be read is reported as a program.
	return slices.ContainsFunc(files, func(file string) bool {
		source, _ := sourcefiles.Read(a.ctx, file, mostRead)
		return lang.IsPolicy(source)
	})
}

// policies gives nil if none is named.
func (f *planPolicyFlags) policies(a *app) (all []deploy.Policy, err error) {
	for _, arg := range f.Policy {
		level, path := deploy.HardMandatory, arg
		if prefix, rest, found := strings.Cut(arg, "="); found && !sourcefiles.Exists(arg) {
			level, path = deploy.Level(prefix), rest
		}
		if !slices.Contains([]deploy.Level{deploy.Advisory, deploy.SoftMandatory, deploy.HardMandatory}, level) {
			return nil, fmt.Errorf("--policy: the level is advisory, soft-mandatory or hard-mandatory, not %q", level)
		}
		loaded, err := loadPolicies(a, path, level)
		if err != nil {
			return nil, err
		}
		for _, p := range loaded {
			if slices.ContainsFunc(all, func(other deploy.Policy) bool { return other.Name == p.Name }) {
				return nil, fmt.Errorf("--policy: two policies are named %s", p.Name)
			}
			all = append(all, p)
		}
	}
	return all, nil
}

// stop is nil unless a policy stops the plan.
func (f *planPolicyFlags) stop(verdicts []judged.Verdict) (status error) {
	for _, v := range verdicts {
		switch stops := v.Failed() || v.Undecided && f.Strict; {
		case stops && v.Level == deploy.HardMandatory:
			return exitForbidden
		case stops && v.Level == deploy.SoftMandatory:
			status = exitOverride
		}
	}
	return status
}
