package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/login"
)

// The variables that stand in for a login.
const (
	addressVariable = "TEND_ADDRESS"
	tokenVariable   = "TEND_TOKEN"
	caVariable      = "TEND_CA"
	pinVariable     = "TEND_PIN"
)

// remote is a command's way to the API.
type remote struct {
	*app
	client  api.Client
	session api.Session
}

// connect is for the commands that need a cluster.
func (a *app) connect() (*remote, error) {
	r, err := a.connectFleet()
	if err == nil && r.session.CA == "" {
		err = &api.Error{Code: api.NoVoter, Message: api.NoCluster}
	}
	return r, err
}

// connectNode reaches this host's daemon, whatever its role, unless another node is named. ref names the node in requests.
func (a *app) connectNode(name string) (r *remote, ref api.NodeRef, err error) {
	if name == "" || name == api.Self {
		r, err = a.connectLocal()
		return r, api.NodeRef{Node: api.Self}, err
	}
	r, err = a.connectFleet()
	return r, api.NodeRef{Node: name}, err
}

// connectLocal asks nothing yet, so the remote has no session.
func (a *app) connectLocal() (*remote, error) {
	dir, err := a.stateDir()
	if err != nil {
		return nil, err
	}
	r := &remote{app: a}
	r.client.Add(api.Door{Name: "the state folder " + dir, URL: control.URL, Transport: control.Client{StateDir: dir}.Transport(), Local: true})
	return r, nil
}

// connectFleet reaches a voter, or a lone node as a fleet of one. It uses the variables if they
// are set, or else a state folder that is named, or else the login, or else this host's daemon.
func (a *app) connectFleet() (*remote, error) {
	l, stored, err := a.chooseLogin()
	if err != nil {
		return nil, err
	}
	r := &remote{app: a}
	if l != nil {
		if err := r.greet(l); err != nil {
			return nil, err
		}
		if l.Learn(r.session) && stored {
			// It only helps later commands, which can do without.
			_ = l.Save()
		}
		return r, l.Open(&r.client)
	}
	if r, err = a.connectLocal(); err != nil {
		return nil, err
	}
	if r.session, err = api.GetSession.Call(a.ctx, &r.client, api.None{}); errors.Is(err, control.ErrNotRunning) {
		return nil, fmt.Errorf("%w; run this on a voter, or reach one with tend login", err)
	}
	return r, presentable(err)
}

func (a *app) chooseLogin() (l *login.Login, stored bool, err error) {
	address, token := os.Getenv(addressVariable), os.Getenv(tokenVariable)
	switch {
	case address != "" && token != "":
		l, err = login.New(address, token, os.Getenv(caVariable), os.Getenv(pinVariable))
		return l, false, err
	case address != "":
		return nil, false, fmt.Errorf("%s is set, and %s is not", addressVariable, tokenVariable)
	case a.StateDir == "":
		l, err = login.Read()
	}
	if token == "" || err != nil {
		return l, true, err
	} else if l == nil {
		// Going on as the socket's admin would give the caller more than the token does.
		return nil, false, fmt.Errorf("%s is set, and %s is not", tokenVariable, addressVariable)
	}
	l.Token = token
	return l, false, nil
}

func (r *remote) greet(l *login.Login) (err error) {
	if err := l.Open(&r.client); err != nil {
		return err
	}
	if r.session, err = api.GetSession.Call(r.ctx, &r.client, api.None{}); errors.Is(err, api.ErrStranger) {
		err = fmt.Errorf("%w\nOn a voter, tend api ca prints the cluster's CA; give it to tend login with --ca, or in %s\n"+
			"A voter's API is on the port of its --listen plus 2", err, caVariable)
	}
	return presentable(err)
}

// ask makes one request.
func ask[In, Out any](r *remote, endpoint api.Endpoint[In, Out], in In) (Out, error) {
	out, err := endpoint.Call(r.ctx, &r.client, in)
	if errors.Is(err, control.ErrNotRunning) {
		err = r.suggestNode(err)
	}
	return out, presentable(err)
}

// suggestNode is for a command that finds no node on this host. Someone who is logged in meant another.
func (a *app) suggestNode(err error) error {
	if l, _, _ := a.chooseLogin(); l != nil {
		return fmt.Errorf("%w; to reach a node through your login, give --node NAME", err)
	}
	return err
}

// call is for a command that makes just one.
func call[In, Out any](a *app, endpoint api.Endpoint[In, Out], in In) (out Out, err error) {
	r, err := a.connect()
	if err != nil {
		return out, err
	}
	return ask(r, endpoint, in)
}

// remoteError may quote a node or a submitter.
type remoteError struct{ error }

func presentable(err error) error {
	if err == nil {
		return nil
	}
	return remoteError{err}
}

func (e remoteError) Unwrap() error { return e.error }

func (e remoteError) Error() string {
	lines := strings.Split(e.error.Error(), "\n")
	if refusal, ok := errors.AsType[*api.Error](e.error); ok && refusal.Code == api.Faulty {
		lines = []string{e.error.Error()}
		for _, fault := range refusal.Diagnostics[min(1, len(refusal.Diagnostics)):] {
			lines = append(lines, fault.String())
		}
	}
	for i, line := range lines {
		lines[i] = style.Printable(line)
	}
	return strings.Join(lines, "\n  ")
}
