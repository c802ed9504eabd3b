// Package api is the REST API of deploys: its routes, who may use them, their description, and a client.
package api

import (
	"io"

	"tend/internal/api/access"
	"tend/internal/deploy/gitfollow"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Endpoint is a method and a path, with the types of the request and the answer.
//
// A request is a struct. Its fields with a path or query tag are parameters, one named Body is sent as JSON, and an Upload as it is.
type Endpoint[In, Out any] string

// The endpoints.
const (
	GetSession Endpoint[None, Session] = "GET /v1/session"
	EndSession Endpoint[Why, None]     = "DELETE /v1/session"

	SubmitRun   Endpoint[Submission, Submitted]    = "POST /v1/environments/{environment}/runs"
	RollBack    Endpoint[Retreat, Run]             = "POST /v1/environments/{environment}/rollback"
	ListRuns    Endpoint[RunListing, RunList]      = "GET /v1/runs"
	GetRun      Endpoint[RunQuery, Run]            = "GET /v1/runs/{run}"
	GetPlan     Endpoint[RunRef, deploy.FleetPlan] = "GET /v1/runs/{run}/plan"
	OverrideRun Endpoint[Ruling, Run]              = "POST /v1/runs/{run}/override"
	ApproveRun  Endpoint[Ruling, Run]              = "POST /v1/runs/{run}/approve"
	DiscardRun  Endpoint[Ruling, Run]              = "POST /v1/runs/{run}/discard"

	ListEnvironments Endpoint[None, EnvironmentList]             = "GET /v1/environments"
	SetEnvironment   Endpoint[Configuration, deploy.Environment] = "PUT /v1/environments/{environment}/settings"
	ListNodes        Endpoint[Filter, NodeList]                  = "GET /v1/nodes"
	LabelNode        Endpoint[Labelling, None]                   = "PATCH /v1/nodes/{node}/labels"

	ListPolicies  Endpoint[None, PolicyList]   = "GET /v1/policies"
	InstallPolicy Endpoint[Installation, None] = "PUT /v1/policies/{policy}"
	RemovePolicy  Endpoint[PolicyRef, None]    = "DELETE /v1/policies/{policy}"

	ListTokens  Endpoint[None, TokenList]      = "GET /v1/tokens"
	CreateToken Endpoint[TokenOrder, NewToken] = "POST /v1/tokens"
	RevokeToken Endpoint[TokenRef, None]       = "DELETE /v1/tokens/{token}"

	GetGit     Endpoint[None, gitfollow.Status]      = "GET /v1/git"
	FollowGit  Endpoint[GitSetup, gitfollow.Receipt] = "PUT /v1/git"
	ForgetGit  Endpoint[Why, None]                   = "DELETE /v1/git"
	LookAtGit  Endpoint[None, None]                  = "POST /v1/git/look"
	GitWebhook Endpoint[None, HookAnswer]            = "POST /v1/git/webhook"

	ListDecisions Endpoint[Listing, DecisionList] = "GET /v1/decisions"
	StreamEvents  Endpoint[Filter, deploy.Event]  = "GET /v1/events"
	Describe      Endpoint[None, Description]     = "GET /v1/openapi.json"
)

// None is a request or an answer with nothing in it.
type None struct{}

// Upload opens a body that is not JSON. A client may do so more than once.
type Upload func() io.ReadCloser

// Why is in each request that decides something, and has no body for it.
type Why struct {
	Reason string `query:"reason" doc:"Why, for the record."`
}

// Filter narrows a list.
type Filter struct {
	Environment string `query:"environment" doc:"Only this environment."`
}

// Listing asks for the newest of a list.
type Listing struct {
	Filter
	Limit int `query:"limit" doc:"How many, up to 1000. Default: 50."`
}

// RunListing asks for the newest runs.
type RunListing struct {
	Listing
	Commit string `query:"commit" doc:"Only the runs of this commit, among the newest 1000."`
}

// Session tells callers who they are, and how to reach the other voters.
type Session struct {
	Caller access.Grant `json:"caller"`
	Node   string       `json:"node"`
	// Voters has the HOST:PORT of the API on each voter that is alive, and CA, as PEM, what their certificates are under.
	Voters []string `json:"voters"`
	CA     string   `json:"ca"`
	// Rights has the environments in which the caller has each of its rights, where none means all. Deploys is clear on a lone node.
	Rights  map[access.Right]access.Scope `json:"rights"`
	Deploys bool                          `json:"deploys"`
	// CSRF is for a browser, which sends it as X-CSRF-Token with every change.
	CSRF string `json:"csrf,omitempty"`
}

// Pace overrides how a revision spreads.
type Pace struct {
	Bake    *deploy.Span   `query:"bake" doc:"How long each wave must stay healthy."`
	Waves   []string       `query:"waves" doc:"The size of each wave, as in 1,25%. The last repeats."`
	Timeout fleet.Duration `query:"timeout" doc:"How long a wave may take to converge."`
	Silence fleet.Duration `query:"silence" doc:"How long a node that has taken the revision may be out of contact."`
}

// Over gives a rollout with what the pace sets in place of its own.
func (p Pace) Over(rollout deploy.Rollout) deploy.Rollout {
	if p.Bake != nil {
		rollout.Bake = p.Bake
	}
	if len(p.Waves) > 0 {
		rollout.Waves = p.Waves
	}
	if p.Timeout != 0 {
		rollout.Timeout = p.Timeout
	}
	if p.Silence != 0 {
		rollout.Silence = p.Silence
	}
	return rollout
}

// Intent is what any new run is given.
type Intent struct {
	Environment string `path:"environment"`
	Message     string `query:"message" doc:"What the run is for. It is also the reason on record."`
	Key         string `query:"key" doc:"Makes the request safe to repeat: a second from the same name, with the same key and program, gives the first one's run."`
	Pace
}

func (i Intent) isRepeatable() bool { return i.Key != "" }

// Retreat asks for a rollback.
type Retreat struct {
	Intent
	From int `query:"from" doc:"Refuse unless this is the run that was applied last."`
}

// Submission asks for a run.
type Submission struct {
	Intent
	Commit   string `query:"commit" doc:"The commit that the program comes from."`
	Approve  bool   `query:"approve" doc:"Approve the run in advance. That takes the role approver too."`
	PlanOnly bool   `query:"plan_only" doc:"End the run once its policies have been checked."`
	Archive  Upload `doc:"A tar.gz with main.tend at its top, and any signatures beside it as tend.sig."`
}

// Run is a run as it stands.
type Run struct {
	deploy.Run
	// Tag changes whenever the run does.
	Tag string `json:"tag"`
}

// Submitted is a new run.
type Submitted struct {
	Run
	// Notes say what was left out of the archive.
	Notes []string `json:"notes,omitempty"`
}

// RunRef names a run.
type RunRef struct {
	Run int `path:"run"`
}

// RunQuery asks for a run, now or once it has moved.
type RunQuery struct {
	RunRef
	Wait deploy.Span `query:"wait" doc:"Wait up to this long, at most 10m, for the run to end or to need a decision."`
	Tag  string      `query:"tag" doc:"With wait: wait instead for any change from the answer that had this tag."`
}

// Ruling decides a run.
type Ruling struct {
	RunRef
	Body Grounds
}

// Grounds are the reason for a ruling. An override needs one.
type Grounds struct {
	Reason string `json:"reason,omitempty"`
}

// Configuration replaces an environment's settings.
type Configuration struct {
	Environment string `path:"environment"`
	Why
	Body deploy.Settings
}

// Labelling changes some of a node's labels. An empty value takes one away.
type Labelling struct {
	Node string `path:"node"`
	Why
	Body map[string]string
}

// PolicyRef names a policy.
type PolicyRef struct {
	Policy string `path:"policy"`
	Why
}

// Installation adds or replaces a policy.
type Installation struct {
	PolicyRef
	Body PolicyTerms
}

// PolicyTerms are what the installer of a policy says.
type PolicyTerms struct {
	Level deploy.Level `json:"level"`
	// Environments is empty for all.
	Environments access.Scope `json:"environments,omitempty"`
	Source       string       `json:"source"`
}

// TokenOrder asks for a token.
type TokenOrder struct {
	Why
	Body TokenTerms
}

// TokenTerms say what a token is for. With no TTL it lasts 30 days.
type TokenTerms struct {
	Name         string         `json:"name"`
	Roles        []access.Role  `json:"roles"`
	Environments access.Scope   `json:"environments,omitempty"`
	TTL          fleet.Duration `json:"ttl,omitempty"`
}

// NewToken has a token's text, which is given only once.
type NewToken struct {
	access.Token
	Text string `json:"token"`
}

// TokenRef names a token by its ID.
type TokenRef struct {
	Token string `path:"token"`
	Why
}

// The lists.
type (
	RunList struct {
		Runs []deploy.Run `json:"runs"`
	}
	EnvironmentList struct {
		Environments []deploy.Environment `json:"environments"`
	}
	NodeList struct {
		Nodes []deploy.Node `json:"nodes"`
	}
	PolicyList struct {
		Policies []deploy.Policy `json:"policies"`
	}
	TokenList struct {
		Tokens []access.Token `json:"tokens"`
	}
	DecisionList struct {
		Decisions []deploy.Decision `json:"decisions"`
	}
)
