package api

import (
	"context"
	"slices"

	"tend/internal/api/access"
	"tend/internal/model/deploy"
)

func (s *Server) listPolicies(ctx context.Context, caller access.Grant, _ None) (PolicyList, error) {
	all, err := s.Runs.Policies(ctx)
	seen := only(all, func(policy deploy.Policy) bool {
		return len(caller.Environments) == 0 || slices.ContainsFunc(caller.Environments, policy.Covers)
	})
	for i, policy := range seen {
		seen[i].Environments = only(policy.Environments, caller.Environments.Has)
	}
	return PolicyList{seen}, err
}

// inScopeOf refuses a policy that holds outside the caller's scope.
func inScopeOf(caller access.Grant) func(deploy.Policy) error {
	return func(present deploy.Policy) error {
		if caller.Environments.Covers(present.Environments) {
			return nil
		}
		return outside(caller, "a policy with this name holds elsewhere")
	}
}

func (s *Server) installPolicy(ctx context.Context, caller access.Grant, in Installation) (None, error) {
	if !caller.Environments.Covers(in.Body.Environments) {
		return None{}, outside(caller, "its policies must name their environments, from among those")
	}
	if faults := s.CheckPolicy(in.Policy, in.Body.Source); len(faults) > 0 {
		return None{}, faulty("policy", faults, "")
	}
	if err := s.needEnvironments(ctx, caller, in.Body.Environments...); err != nil {
		return None{}, err
	}
	policy := deploy.Policy{Version: deploy.Version, Name: in.Policy, Level: in.Body.Level, Environments: in.Body.Environments, Source: in.Body.Source}
	return None{}, s.Runs.InstallPolicy(ctx, policy, deploy.Act{By: caller.Who(), Reason: in.Reason}, inScopeOf(caller))
}

func (s *Server) removePolicy(ctx context.Context, caller access.Grant, in PolicyRef) (None, error) {
	return None{}, s.Runs.RemovePolicy(ctx, in.Policy, deploy.Act{By: caller.Who(), Reason: in.Reason}, inScopeOf(caller))
}
