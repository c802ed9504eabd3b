package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"time"

	"tend/internal/api/access"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
)

// reach says which tokens with a scope may use a route. Its zero value lets none.
type reach int

const (
	// wholeCluster routes touch every environment.
	wholeCluster reach = iota
	// itsEnvironment and itsRun routes name theirs in the path.
	itsEnvironment
	itsRun
	// narrowed routes keep to the caller's scope themselves.
	narrowed
	// public routes take no token.
	public
)

// venue says which daemons serve a route.
type venue int

const (
	onlyVoters venue = iota
	votersOrAlone
	anyDaemon
)

// routes is the table that serves, guards and describes the API.
func (s *Server) routes() []route {
	return slices.Concat(s.deployRoutes(), s.insightRoutes(), s.overviewRoutes(), s.pauseRoutes(), s.signInRoutes())
}

func (s *Server) deployRoutes() []route {
	return []route{
		{access.Submit, itsEnvironment, "Check a program, store it as a revision, and start a run", bind(SubmitRun, s.submit).uploading()},
		{access.Approve, itsEnvironment, "Start a run back to the revision before the present one", bind(RollBack, s.rollBack)},
		{access.View, narrowed, "List runs, the newest first", bind(ListRuns, s.listRuns)},
		{access.View, itsRun, "Get a run, or wait for it to move", bind(GetRun, s.getRun).lasting(longestWait + requestLimit)},
		{access.View, itsRun, "Get a run's plan; only approvers and admins see its effects", bind(GetPlan, s.getPlan)},
		{access.Override, itsRun, "Let a run break its soft-mandatory policies; this is no approval", bind(OverrideRun, s.ruling(deploy.Service.Override))},
		{access.Approve, itsRun, "Approve a run", bind(ApproveRun, s.ruling(deploy.Service.Approve))},
		{access.Discard, itsRun, "End a run, and roll back what it has done", bind(DiscardRun, s.ruling(deploy.Service.Discard))},

		{access.View, narrowed, "List environments", bind(ListEnvironments, s.listEnvironments)},
		{access.Administer, itsEnvironment, "Replace an environment's settings", bind(SetEnvironment, s.configure)},
		{access.View, narrowed, "List nodes", bind(ListNodes, s.listNodes)},
		// Labels move nodes between environments, and collectors in any environment believe them.
		{access.Administer, wholeCluster, "Change a node's labels; an empty value takes one away", bind(LabelNode, s.label)},

		{access.View, narrowed, "List policies", bind(ListPolicies, s.listPolicies)},
		{access.SetPolicy, narrowed, "Install or replace a policy", bind(InstallPolicy, s.installPolicy)},
		{access.SetPolicy, narrowed, "Remove a policy", bind(RemovePolicy, s.removePolicy)},

		{access.Administer, narrowed, "List tokens", bind(ListTokens, s.listTokens).alsoAlone()},
		{access.Administer, narrowed, "Make a token, no wider and no longer lived than the caller's", bind(CreateToken, s.createToken).alsoAlone()},
		{access.Administer, narrowed, "Revoke a token", bind(RevokeToken, s.revokeToken).alsoAlone()},
		{access.View, narrowed, "Describe the caller, and list the voters", bind(GetSession, s.session).alsoAlone()},
		{access.View, narrowed, "Revoke the caller's own token", bind(EndSession, s.endSession).alsoAlone()},

		{access.View, wholeCluster, "Tell how the following of a git repository stands", bind(GetGit, s.gitStatus)},
		{access.Administer, wholeCluster, "Follow a git repository", bind(FollowGit, s.followGit)},
		{access.Administer, wholeCluster, "Stop following the repository", bind(ForgetGit, s.forgetGit)},
		{access.Submit, wholeCluster, "Have the repository looked at now", bind(LookAtGit, s.lookAtGit)},
		{"", public, "Take a webhook from GitHub, GitLab or Bitbucket, signed with the webhook's secret", s.webhook()},

		{access.View, narrowed, "List decisions, the newest first", bind(ListDecisions, s.listDecisions)},
		{access.View, narrowed, "Follow changes to runs and nodes, as server-sent events", bindStream(StreamEvents, s.streamEvents)},
		{"", public, "Get this description", bind(Describe, s.describe).anywhere()},
	}
}

// ruling does not touch the service until it is called, since a lone node has none.
func (s *Server) ruling(decide func(deploy.Service, context.Context, int, deploy.Act) (deploy.Run, error)) func(context.Context, access.Grant, Ruling) (Run, error) {
	return rule(func(ctx context.Context, run int, act deploy.Act) (deploy.Run, error) {
		return decide(s.Runs, ctx, run, act)
	})
}

type route struct {
	right   access.Right
	reach   reach
	summary string
	handler
}

// handler is an endpoint with its code and its limits.
type handler struct {
	pattern    string
	in, out    reflect.Type
	answerType string
	// alsoAccepted is set if it may answer 202 in place of 200.
	alsoAccepted bool
	mostBytes    int64
	venue        venue
	// limit is zero for a stream.
	limit time.Duration
	serve func(http.ResponseWriter, *http.Request, access.Grant) error
}

func bind[In, Out any](endpoint Endpoint[In, Out], do func(context.Context, access.Grant, In) (Out, error)) handler {
	return bindRaw(endpoint, func(w http.ResponseWriter, r *http.Request, caller access.Grant, in In) error {
		out, err := do(r.Context(), caller, in)
		if err == nil {
			writeJSON(w, http.StatusOK, out)
		}
		return err
	})
}

func bindStream[In, Out any](endpoint Endpoint[In, Out], do func(http.ResponseWriter, *http.Request, access.Grant, In) error) handler {
	h := bindRaw(endpoint, do)
	h.answerType, h.limit = streamType, 0
	return h
}

func bindRaw[In, Out any](endpoint Endpoint[In, Out], do func(http.ResponseWriter, *http.Request, access.Grant, In) error) handler {
	return handler{
		pattern: string(endpoint), in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), answerType: jsonType,
		mostBytes: mostJSONBytes, limit: requestLimit,
		serve: func(w http.ResponseWriter, r *http.Request, caller access.Grant) error {
			in, err := readRequest[In](r)
			if err != nil {
				return err
			}
			return do(w, r, caller, in)
		},
	}
}

func (h handler) lasting(limit time.Duration) handler {
	h.limit = limit
	return h
}

// alsoAlone has a lone node serve the route, as well as voters.
func (h handler) alsoAlone() handler {
	h.venue = votersOrAlone
	return h
}

// anywhere has every daemon serve the route.
func (h handler) anywhere() handler {
	h.venue = anyDaemon
	return h
}

func (h handler) uploading() handler {
	h.mostBytes = revision.MaxArchive
	return h.lasting(uploadLimit)
}
