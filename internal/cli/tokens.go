package cli

import (
	"cmp"
	"errors"
	"maps"

	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/install"
	"tend/internal/cli/show"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

type tokenCommand struct {
	TTL      fleet.Duration    `name:"ttl" default:"24h" placeholder:"DURATION" help:"How long the token lasts, or never (default: ${default})."`
	Uses     *int              `placeholder:"N" help:"How many nodes may join with it. The default, 0, is any number."`
	Label    map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"Fix the joiner's labels: the cluster vouches for these and no others. Repeats."`
	NoVote   bool              `help:"Bar the joiner from ever voting, and so from the CA's key and others' data."`
	Approval bool              `help:"Make the joiner wait for tend cluster approve."`
	Env      string            `placeholder:"NAME" help:"Fix the joiner's environment, which is one of its labels."`

	CloudInit bool   `group:"Bootstrap" help:"Print user-data with which a new machine joins. The token is then for a node that never votes, and by default for one only."`
	Package   string `group:"Bootstrap" and:"package" placeholder:"URL" help:"The .deb or .rpm that the machine installs, unless its image has tend."`
	SHA256    string `group:"Bootstrap" and:"package" name:"sha256" placeholder:"HEX" help:"The hash of --package."`
}

func (c *tokenCommand) terms() (fleet.Terms, error) {
	terms := fleet.Terms{Labels: map[string]string{}, NoVote: c.NoVote, Approval: c.Approval}
	maps.Copy(terms.Labels, c.Label)
	environment := c.Label[deploy.EnvironmentLabel]
	if c.Env != "" && environment != "" && environment != c.Env {
		return terms, errors.New("--env and --label name different environments")
	}
	if environment = cmp.Or(c.Env, environment); c.CloudInit {
		// Every process on the machine can read its user-data, so the token leaves its holder no choice.
		environment, terms.NoVote, terms.Uses = cmp.Or(environment, deploy.DefaultEnvironment), true, 1
	} else if c.Package != "" {
		return terms, errors.New("--package needs --cloud-init")
	}
	if environment != "" {
		terms.Labels[deploy.EnvironmentLabel] = environment
	}
	if c.Uses != nil {
		terms.Uses = *c.Uses
	}
	return terms, nil
}

func (c *tokenCommand) Run(a *app) error {
	from := install.Package{URL: c.Package, SHA256: c.SHA256}
	terms, err := c.terms()
	if err = cmp.Or(err, from.Validate()); err != nil {
		return err
	}
	invitation, err := send(a, control.Invite, fleet.TokenOrder{TTL: c.TTL, Terms: terms})
	var userData string
	if err == nil && c.CloudInit {
		userData, err = install.UserData(invitation.Text, from)
	}
	if err != nil {
		return err
	}
	shelter(a.stdout)
	a.doubtEnvironments(terms.Labels[deploy.EnvironmentLabel])
	return printResult(a, struct {
		versioned
		fleet.Invitation
		UserData string `json:"user_data,omitempty"`
	}{thisVersion(), invitation, userData}, func(style.Style) string { return cmp.Or(userData, invitation.Text+"\n") })
}

type tokensCommand struct{}

func (*tokensCommand) Run(a *app) error {
	tokens, err := send(a, control.Tokens, control.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		Tokens []fleet.Token `json:"tokens"`
	}{thisVersion(), tokens}, func(style.Style) string { return show.JoinTokens(tokens) })
}

type revokeCommand struct {
	ID string `arg:"" name:"id" help:"The token's ID, which is also the second part of the token."`
}

func (c *revokeCommand) Run(a *app) error {
	_, err := send(a, control.Revoke, c.ID)
	return printDone(a, err, "the token is revoked")
}

type requestsCommand struct{}

func (*requestsCommand) Run(a *app) error {
	applicants, err := send(a, control.Applicants, control.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		Requests []fleet.Applicant `json:"requests"`
	}{thisVersion(), applicants}, func(style.Style) string { return show.Applicants(applicants) })
}

type approveCommand struct {
	Name string `arg:"" help:"The node."`
}

func (c *approveCommand) Run(a *app) error {
	_, err := send(a, control.Approve, c.Name)
	return printDone(a, err, c.Name+" is admitted")
}

type denyCommand struct {
	Name string `arg:"" help:"The node."`
}

func (c *denyCommand) Run(a *app) error {
	_, err := send(a, control.Deny, c.Name)
	return printDone(a, err, c.Name+" is turned away")
}
