package cli

import (
	"strconv"
	"time"

	"tend/internal/control"
	"tend/internal/fleet"
	"tend/internal/style"
)

type tokenCommand struct {
	TTL      fleet.Duration    `name:"ttl" default:"24h" placeholder:"DURATION" help:"How long the token lasts, or never (default: ${default})."`
	Uses     int               `placeholder:"N" help:"How many nodes may join with it. Default: any number."`
	Label    map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"Fix the joiner's labels: the cluster vouches for these and no others. Repeats."`
	NoVote   bool              `help:"Bar the joiner from ever voting, and so from the CA's key and others' data."`
	Approval bool              `help:"Make the joiner wait for tend cluster approve."`
}

func (c *tokenCommand) Run(a *app) error {
	invitation, err := send(a, control.Invite, fleet.TokenOrder{
		TTL: c.TTL, Terms: fleet.Terms{Uses: c.Uses, Labels: c.Label, NoVote: c.NoVote, Approval: c.Approval},
	})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		fleet.Invitation
	}{thisVersion(), invitation}, func(style.Style) string { return invitation.Text + "\n" })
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
	}{thisVersion(), tokens}, func(style.Style) string {
		return table(tokens, "ID EXPIRES USED VOTE APPROVAL LABELS", func(token fleet.Token) []string {
			expires, used := token.Expires.Local().Format(time.DateTime), strconv.Itoa(token.Used)
			if token.Expires.IsZero() {
				expires = "never"
			} else if time.Now().After(token.Expires) {
				expires = "expired"
			}
			if token.Uses > 0 {
				used += " of " + strconv.Itoa(token.Uses)
			}
			return []string{token.ID, expires, used, yesNo(!token.NoVote), yesNo(token.Approval), labelsText(token.Labels)}
		})
	})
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
	}{thisVersion(), applicants}, func(style.Style) string {
		return table(applicants, "NAME KEY FROM SINCE TOKEN LABELS", func(r fleet.Applicant) []string {
			return []string{r.Name, r.Key[:min(len(r.Key), 16)], r.From, r.Since.Local().Format(time.DateTime), r.Token, labelsText(r.Labels)}
		})
	})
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
