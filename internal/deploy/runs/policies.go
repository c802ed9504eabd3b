package runs

import (
	"context"
	"fmt"
	"slices"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	mostPolicies    = 64
	mostPolicyBytes = 128 << 10
)

// Policies is in the order of the names.
func (s *Service) Policies(ctx context.Context) ([]deploy.Policy, error) {
	return list[deploy.Policy](ctx, s.store, deploy.PoliciesPrefix)
}

func checkPolicy(policy deploy.Policy) error {
	switch levels := []deploy.Level{deploy.Advisory, deploy.SoftMandatory, deploy.HardMandatory}; {
	case !slices.Contains(levels, policy.Level):
		return invalid("%.40q is not a level; use %s, %s or %s", policy.Level, levels[0], levels[1], levels[2])
	case len(policy.Source) > mostPolicyBytes:
		return invalid("the policy has %d bytes, and the limit is %d", len(policy.Source), mostPolicyBytes)
	case len(policy.Environments) > mostEnvironments:
		return invalid("the policy names %d environments, and the limit is %d", len(policy.Environments), mostEnvironments)
	}
	for _, name := range policy.Environments {
		if err := CheckEnvironment(name); err != nil {
			return err
		}
	}
	return checkName("a policy", policy.Name)
}

// InstallPolicy replaces one of the same name. Runs that have not begun to roll out are planned again.
func (s *Service) InstallPolicy(ctx context.Context, policy deploy.Policy, act deploy.Act, guard func(deploy.Policy) error) error {
	if err := checkPolicy(policy); err != nil {
		return err
	}
	return s.changePolicy(ctx, policy.Name, act, "install policy", guard, func(t *transaction, exists bool, count int) ([]byte, error) {
		if !exists && count >= mostPolicies {
			return nil, conflict("%d policies are installed, which is the limit", count)
		}
		policy.Version, policy.By, policy.At = deploy.Version, act.By, t.decision.At
		t.decision.Subject += fmt.Sprintf(" (%s)", policy.Level)
		return encode(policy), nil
	})
}

// RemovePolicy has the same effect on runs as InstallPolicy.
func (s *Service) RemovePolicy(ctx context.Context, name string, act deploy.Act, guard func(deploy.Policy) error) error {
	return s.changePolicy(ctx, name, act, "remove policy", guard, func(_ *transaction, exists bool, _ int) ([]byte, error) {
		if !exists {
			return nil, fmt.Errorf("%w: there is no policy %.80q", deploy.ErrNotFound, name)
		}
		return nil, nil
	})
}

func (s *Service) changePolicy(ctx context.Context, name string, act deploy.Act, action string, guard func(deploy.Policy) error,
	change func(t *transaction, exists bool, count int) ([]byte, error),
) error {
	key := deploy.PoliciesPrefix + name
	return s.transact(ctx, act, action, func(t *transaction) error {
		latest, err := s.store.Get(ctx, policyChangeKey)
		if err != nil {
			return err
		}
		installed, err := s.Policies(ctx)
		if err != nil {
			return err
		}
		present := slices.IndexFunc(installed, func(p deploy.Policy) bool { return p.Name == name })
		if present >= 0 && guard != nil {
			if err := guard(installed[present]); err != nil {
				return err
			}
		}
		t.about(name, "")
		value, err := change(t, present >= 0, len(installed))
		t.guards = []fleet.Guard{{Key: policyChangeKey, Version: latest.Version}}
		t.writes = []fleet.Write{{Key: key, Value: value}, {Key: policyChangeKey, Value: []byte(name)}}
		return err
	})
}
