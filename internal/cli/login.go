package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/login"
	"tend/internal/cli/show"
)

type loginCommand struct {
	Address   string `arg:"" help:"HOST:PORT of the API on a voter, which is the cluster's port plus 2, or a lone node's --console. Several may be given, with commas."`
	CA        string `name:"ca" env:"TEND_CA" placeholder:"FILE" help:"The CA to trust, from tend api ca. Default: the system's."`
	Pin       string `env:"TEND_PIN" placeholder:"sha256:HEX" help:"In place of --ca, from tend api ca --pin."`
	TokenFile string `placeholder:"FILE" help:"The token. Default: TEND_TOKEN, or else standard input."`
}

func (c *loginCommand) token(a *app) (token []byte, err error) {
	switch fd, isTerminal := a.terminal(); {
	case c.TokenFile != "":
		return os.ReadFile(c.TokenFile)
	case os.Getenv(tokenVariable) != "":
		return []byte(os.Getenv(tokenVariable)), nil
	case isTerminal:
		return a.askUnseen(fd, "Token: ")
	}
	return io.ReadAll(io.LimitReader(a.stdin, 4096))
}

func (c *loginCommand) Run(a *app) error {
	token, err := c.token(a)
	if err != nil {
		return fmt.Errorf("cannot read the token: %w", err)
	}
	l, err := login.New(c.Address, string(token), c.CA, c.Pin)
	if err != nil {
		return err
	} else if l.Token == "" {
		return errors.New("no token is given; on a voter or a lone node, tend api token create makes one")
	}
	r := &remote{app: a}
	if err := r.greet(l); err != nil {
		return err
	}
	l.Learn(r.session)
	if err := l.Save(); err != nil {
		return fmt.Errorf("cannot store the login: %w", err)
	}
	if a.StateDir != "" {
		a.warn("a command that is given a state folder uses that folder's daemon, not the login")
	}
	return r.printSession()
}

func (r *remote) printSession() error {
	return printResult(r.app, struct {
		versioned
		api.Session
	}{thisVersion(), r.session}, func(style.Style) string { return show.Caller(r.session) })
}

type logoutCommand struct {
	Revoke bool `help:"Revoke the token too."`
}

func (c *logoutCommand) Run(a *app) error {
	if c.Revoke {
		if err := revokeLogin(a); err != nil {
			return err
		}
	}
	err := login.Forget()
	if errors.Is(err, fs.ErrNotExist) {
		return printDone(a, nil, "there is no login")
	}
	return printDone(a, err, "the login is forgotten")
}

func revokeLogin(a *app) error {
	l, err := login.Read()
	if l == nil {
		return err
	}
	r := &remote{app: a}
	if err = l.Open(&r.client); err == nil {
		_, err = ask(r, api.EndSession, api.Why{Reason: "logout"})
	}
	if api.CodeOf(err) == api.Unauthenticated {
		return nil
	}
	return err
}
