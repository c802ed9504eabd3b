package cli

import (
	"fmt"
	"time"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
)

type consoleCommand struct{}

func (*consoleCommand) Run(a *app) error {
	r, err := a.connectFleet()
	if err != nil {
		return err
	}
	link, err := ask(r, api.CreateLink, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.Link
		CA string `json:"ca"`
	}{thisVersion(), link, r.session.CA}, func(style.Style) string {
		return fmt.Sprintf(`The console is at %s
This link signs one browser in as %s, until %s:

  %s

Unless the node has an --api-cert for that address, the browser will not know its certificate.
Run tend api ca > tend-ca.pem, and import that file among the browser's certificate authorities.
`, style.Printable(link.URL), style.Printable(r.session.Caller.Who()), link.Expires.Local().Format(time.TimeOnly), style.Printable(link.Link))
	})
}

type listSessionsCommand struct{}

func (*listSessionsCommand) Run(a *app) error {
	list, err := callAboutAccess(a, api.ListSessions, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.SessionList
	}{thisVersion(), list}, func(style.Style) string { return show.Sessions(list.Sessions) })
}

type revokeSessionCommand struct {
	ID string `arg:"" name:"id" help:"The session's ID, from tend api session list."`
	reasonFlag
}

func (c *revokeSessionCommand) Run(a *app) error {
	_, err := callAboutAccess(a, api.RevokeSession, api.SessionRef{Session: c.ID, Why: c.why()})
	return printDone(a, err, "the session is revoked")
}
