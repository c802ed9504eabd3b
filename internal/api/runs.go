package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"tend/internal/api/access"
	"tend/internal/base/routine"
	"tend/internal/deploy/gitfollow"
	"tend/internal/deploy/revision"
	"tend/internal/deploy/runs"
	"tend/internal/model/deploy"
)

const (
	mostUploads   = 8
	defaultListed = 50
	mostListed    = 1000
)

func tagged(run deploy.Run, err error) (Run, error) {
	if err != nil {
		return Run{}, err
	}
	text, err := json.Marshal(run)
	return Run{Run: run, Tag: fmt.Sprintf("%.8x", sha256.Sum256(text))}, err
}

// request ties the key to its caller and its revision, so that nobody can have a run of theirs stand in for another's.
func (i Intent) request(caller access.Grant, program deploy.RevisionID) deploy.Request {
	request := deploy.Request{Message: i.Message, Rollout: i.Over(deploy.Rollout{})}
	if i.Key != "" {
		request.Key = fmt.Sprintf("api-%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", caller.Name, program, i.Key)))
	}
	return request
}

func (s Submission) request(caller access.Grant, program deploy.RevisionID) deploy.Request {
	request := s.Intent.request(caller, program)
	request.Commit, request.PlanOnly = s.Commit, s.PlanOnly
	return request
}

func (s *Server) submit(ctx context.Context, caller access.Grant, in Submission) (out Submitted, err error) {
	if in.Approve && !caller.MayIn(access.Approve, in.Environment) {
		return out, cmp.Or(need(caller, access.Approve), outside(caller, "may not approve there"))
	}
	if err := cmp.Or(runs.CheckEnvironment(in.Environment), runs.CheckRequest(in.request(caller, ""))); err != nil {
		return out, err
	}
	if err := s.needEnvironments(ctx, caller, in.Environment); err != nil {
		return out, err
	}
	leave, err := enter(s.uploads, "uploads under way")
	if err != nil {
		return out, err
	}
	defer leave()
	program, err := revision.ReadArchive(in.Archive())
	if err != nil {
		return out, err
	}
	defer program.Close()
	if err := s.briefly(ctx, caller); err != nil {
		return out, err
	}
	out.Notes = program.Notes()
	out.Run, err = tagged(s.Intake.Submit(ctx, gitfollow.Submission{
		Environment: in.Environment, Revision: program, Request: in.request(caller, program.ID()),
		Approve: in.Approve, Act: deploy.Act{By: caller.Who(), Reason: in.Message},
	}))
	return out, err
}

// briefly makes sure that the caller's token still holds, and that there is a quorum, without the patience that an upload gets.
func (s *Server) briefly(ctx context.Context, caller access.Grant) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	if caller.ID == "" {
		_, err := s.Runs.Environments(ctx)
		return err
	}
	return s.Tokens.Recheck(ctx, caller)
}

func (s *Server) rollBack(ctx context.Context, caller access.Grant, in Retreat) (Run, error) {
	if err := s.needEnvironments(ctx, caller, in.Environment); err != nil {
		return Run{}, err
	}
	return tagged(s.Runs.Rollback(ctx, in.Environment, in.From, in.request(caller, ""), deploy.Act{By: caller.Who(), Reason: in.Message}))
}

func rule(decide func(context.Context, int, deploy.Act) (deploy.Run, error)) func(context.Context, access.Grant, Ruling) (Run, error) {
	return func(ctx context.Context, caller access.Grant, in Ruling) (Run, error) {
		if len(in.Body.Reason) > mostParameterBytes {
			return Run{}, refuse(Invalid, "a reason has at most %d bytes", mostParameterBytes)
		}
		return tagged(decide(ctx, in.Run, deploy.Act{By: caller.Who(), Reason: in.Body.Reason}))
	}
}

func (l Listing) bounds(caller access.Grant) (scope access.Scope, limit int, err error) {
	if l.Limit > mostListed {
		return nil, 0, refuse(Invalid, "the parameter limit is at most %d", mostListed)
	}
	scope, err = l.view(caller)
	return scope, cmp.Or(l.Limit, defaultListed), err
}

func (s *Server) listRuns(ctx context.Context, caller access.Grant, in RunListing) (RunList, error) {
	scope, limit, err := in.bounds(caller)
	if err != nil {
		return RunList{}, err
	}
	if len(scope) == 0 {
		scope = access.Scope{""}
	}
	all, searched := []deploy.Run{}, limit
	if in.Commit != "" {
		searched = mostListed
	}
	for _, environment := range scope {
		some, err := s.Runs.Runs(ctx, environment, searched)
		if err != nil {
			return RunList{}, err
		}
		all = append(all, only(some, func(run deploy.Run) bool { return in.Commit == "" || run.Commit == in.Commit })...)
	}
	slices.SortFunc(all, func(a, b deploy.Run) int { return cmp.Compare(b.ID, a.ID) })
	return RunList{all[:min(len(all), limit)]}, nil
}

func (s *Server) getPlan(ctx context.Context, caller access.Grant, in RunRef) (deploy.FleetPlan, error) {
	run, err := s.Runs.Run(ctx, in.Run)
	if err != nil {
		return deploy.FleetPlan{}, err
	}
	return s.Runs.Plan(ctx, in.Run, caller.MayIn(access.SeeEffects, run.Environment))
}

// Undecided reports whether a run waits for a person.
func Undecided(state deploy.State) bool {
	return state == deploy.AwaitingOverride || state == deploy.AwaitingApproval
}

func (q RunQuery) isMet(run Run) bool {
	if q.Tag != "" {
		return run.Tag != q.Tag || run.State.Ended()
	}
	return run.State.Ended() || Undecided(run.State)
}

func (s *Server) getRun(ctx context.Context, caller access.Grant, in RunQuery) (Run, error) {
	if time.Duration(in.Wait) > longestWait {
		return Run{}, refuse(Invalid, "the parameter wait is at most %s", longestWait)
	}
	read := func() (Run, error) {
		ctx, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		return tagged(s.Runs.Run(ctx, in.Run))
	}
	run, err := read()
	if err != nil || in.Wait == 0 || in.isMet(run) {
		return run, err
	}
	leave, err := enter(s.watchers, "callers waiting")
	if err != nil {
		return run, err
	}
	defer leave()

	granted, release := s.Tokens.While(ctx, caller)
	defer release()
	waiting, cancel := context.WithTimeout(granted, time.Duration(in.Wait))
	defer cancel()
	moved := make(chan struct{}, 1)
	signal := func() {
		routine.Signal(moved)
	}
	go s.Runs.Watch(waiting, signal, func(event deploy.Event) {
		if event.Run != nil && event.Run.ID == in.Run {
			signal()
		}
	})
	for {
		select {
		case <-moved:
		case <-waiting.Done():
		}
		// Reading once more at the end tells a run that is at rest from a voter that is cut off.
		isLast := waiting.Err() != nil
		run, err = read()
		if ended := context.Cause(granted); ended != nil {
			return Run{}, ended
		} else if err != nil || in.isMet(run) || isLast {
			return run, err
		}
	}
}

func (s *Server) listDecisions(ctx context.Context, caller access.Grant, in Listing) (DecisionList, error) {
	scope, limit, err := in.bounds(caller)
	if err != nil {
		return DecisionList{}, err
	}
	searched := limit
	if len(scope) > 0 {
		// All that are kept.
		searched = 0
	}
	all, err := s.Runs.Decisions(ctx, searched)
	all = only(all, func(decision deploy.Decision) bool { return scope.Has(decision.Environment) })
	return DecisionList{all[:min(len(all), limit)]}, err
}
