package cli

import (
	"errors"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/fleet"
)

type apiCommand struct {
	Token struct {
		Create createTokenCommand `cmd:"" help:"Make a token, and print it alone on standard output."`
		List   listTokensCommand  `cmd:"" help:"List the tokens."`
		Revoke revokeTokenCommand `cmd:"" help:"End a token, with its streams, its sessions and the tokens that it has made."`
	} `cmd:"" help:"Make, list and revoke the API's tokens."`
	Session struct {
		List   listSessionsCommand  `cmd:"" help:"List the sessions of browsers that are signed in."`
		Revoke revokeSessionCommand `cmd:"" help:"End a session, and the streams that it has open."`
	} `cmd:"" help:"List and revoke the console's sessions."`
	CA     caCommand     `cmd:"" name:"ca" help:"Print the CA that the API's certificates are under."`
	Whoami whoamiCommand `cmd:"" help:"Tell who the API takes you for."`
}

// callAboutAccess also reaches a lone node, which has tokens and sessions of its own.
func callAboutAccess[In, Out any](a *app, endpoint api.Endpoint[In, Out], in In) (out Out, err error) {
	r, err := a.connectFleet()
	if err != nil {
		return out, err
	}
	return ask(r, endpoint, in)
}

type reasonFlag struct {
	Reason string `placeholder:"TEXT" help:"Why, for the record."`
}

func (f reasonFlag) why() api.Why { return api.Why{Reason: f.Reason} }

type createTokenCommand struct {
	Holder string         `arg:"" name:"name" help:"Who or what it is for. Decisions are recorded under this name."`
	Role   []access.Role  `required:"" placeholder:"ROLE" help:"viewer, deployer, approver, policy-admin or admin. Repeats."`
	Env    []string       `placeholder:"NAME" help:"An environment that it is for. Repeats. Default: all."`
	TTL    fleet.Duration `name:"ttl" placeholder:"DURATION" help:"How long it lasts, or never. Default: 720h."`
	reasonFlag
}

func (c *createTokenCommand) Run(a *app) error {
	token, err := callAboutAccess(a, api.CreateToken, api.TokenOrder{Why: c.why(), Body: api.TokenTerms{Name: c.Holder, Roles: c.Role, Environments: c.Env, TTL: c.TTL}})
	if err != nil {
		return err
	}
	shelter(a.stdout)
	a.doubtEnvironments(c.Env...)
	return printResult(a, struct {
		versioned
		api.NewToken
	}{thisVersion(), token}, func(style.Style) string { return style.Printable(token.Text) + "\n" })
}

type listTokensCommand struct{}

func (*listTokensCommand) Run(a *app) error {
	list, err := callAboutAccess(a, api.ListTokens, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.TokenList
	}{thisVersion(), list}, func(style.Style) string { return show.APITokens(list.Tokens) })
}

type revokeTokenCommand struct {
	ID string `arg:"" name:"id" help:"The token's ID, which is also the second part of the token."`
	reasonFlag
}

func (c *revokeTokenCommand) Run(a *app) error {
	_, err := callAboutAccess(a, api.RevokeToken, api.TokenRef{Token: c.ID, Why: c.why()})
	return printDone(a, err, "the token is revoked")
}

type caCommand struct {
	Pin bool `help:"Print the hash of its key, which tend login takes in its place."`
}

func (c *caCommand) Run(a *app) error {
	r, err := a.connectFleet()
	if err != nil {
		return err
	}
	if r.session.CA == "" {
		return errors.New("this node has no API port, and so no CA; start it with --console HOST:PORT, or in a cluster")
	}
	trust := api.Trust{CA: r.session.CA, Pin: api.Pins(r.session.CA)}
	return printResult(a, struct {
		versioned
		api.Trust
		Voters []string `json:"voters"`
	}{thisVersion(), trust, r.session.Voters}, func(style.Style) string {
		if c.Pin {
			return trust.Pin + "\n"
		}
		return show.Indented("", trust.CA)
	})
}

type whoamiCommand struct{}

func (*whoamiCommand) Run(a *app) error {
	r, err := a.connectFleet()
	if err != nil {
		return err
	}
	return r.printSession()
}
