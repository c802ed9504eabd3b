package api

import (
	"cmp"
	"context"
	"slices"

	"tend/internal/api/access"
	"tend/internal/deploy/runs"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// Check refuses the name of an environment that has no node, and has not been set up.
func (l EnvironmentList) Check(name string) error {
	var names []string
	for _, environment := range l.Environments {
		names = append(names, environment.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	hint := diag.DidYouMean(name, names)
	if hint == "" {
		hint = "use one that exists (" + cmp.Or(report.Some(names), "none yet") + "), or make it with: tend deploys set " + name
	}
	return refuse(NotFound, "no node is in the environment %s, and it has not been set up; %s", name, hint)
}

// needEnvironments keeps a misspelt name from passing for a deploy, a policy or a pause that took effect.
func (s *Server) needEnvironments(ctx context.Context, caller access.Grant, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	known, err := s.listEnvironments(ctx, caller, None{})
	for _, name := range names {
		err = cmp.Or(runs.CheckEnvironment(name), err, known.Check(name))
	}
	return err
}
