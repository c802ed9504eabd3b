package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/host/durable"
	"tend/internal/model/report"
)

// The variables that stand in for a login.
const (
	addressVariable = "TEND_ADDRESS"
	tokenVariable   = "TEND_TOKEN"
	caVariable      = "TEND_CA"
	pinVariable     = "TEND_PIN"
)

// login is the way to a cluster's API from anywhere.
type login struct {
	Version   int      `json:"version"`
	Addresses []string `json:"addresses"`
	Token     string   `json:"token"`
	api.Trust
	// Voters and ClusterCA are as a voter last told them.
	Voters    []string `json:"voters,omitempty"`
	ClusterCA string   `json:"cluster_ca,omitempty"`
}

func loginPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tend", "login.json"), err
}

// readLogin gives nil if there is none.
func readLogin() (*login, error) {
	path, err := loginPath()
	if err != nil {
		return nil, nil //nolint:nilerr // A user without a home has no login.
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l := &login{}
	if json.Unmarshal(text, l) != nil || l.Version != report.Version || len(l.Addresses) == 0 {
		return nil, fmt.Errorf("%s is damaged; run tend login again, or tend logout", path)
	}
	return l, nil
}

func (l *login) save() error {
	path, err := loginPath()
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(l, "", "  ")
	if err == nil {
		err = durable.MakeFolder(filepath.Dir(path))
	}
	if err == nil {
		err = durable.Write(path, append(text, '\n'), 0o600)
	}
	return err
}

func newLogin(addresses, token, caFile, pin string) (*login, error) {
	l := &login{Version: report.Version, Addresses: strings.Split(addresses, ","), Token: strings.TrimSpace(token), Trust: api.Trust{Pin: pin}}
	if strings.HasPrefix(caFile, "-----BEGIN") {
		l.CA = caFile
	} else if caFile != "" {
		text, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA: %w", err)
		}
		if l.CA = string(text); len(text) == 0 {
			return nil, fmt.Errorf("the CA's file %s is empty", caFile)
		}
	}
	return l, nil
}

// open gives a client the login's doors: first those that it names, and then the voters that it has heard of.
func (l *login) open(client *api.Client) error {
	for i, address := range slices.Concat(l.Addresses, l.Voters) {
		trust, name := l.Trust, ""
		if i >= len(l.Addresses) {
			trust, name = api.Trust{CA: l.ClusterCA}, api.Alias
		}
		door, err := trust.Door(address, name, l.Token)
		if err != nil {
			return err
		}
		client.Add(door)
	}
	return nil
}

// learn reports whether a voter has told anything new. A login that trusts the cluster's CA follows its rotation.
func (l *login) learn(session api.Session) bool {
	if slices.Equal(l.Voters, session.Voters) && l.ClusterCA == session.CA {
		return false
	}
	pins := api.Pins(session.CA)
	if slices.ContainsFunc(strings.Split(pins, ","), func(pin string) bool { return strings.Contains(api.Pins(l.CA)+l.Pin, pin) }) {
		l.Trust = api.Trust{Pin: pins}
	}
	l.Voters, l.ClusterCA = session.Voters, session.CA
	return true
}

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
		if l.learn(r.session) && stored {
			// It only helps later commands, which can do without.
			_ = l.save()
		}
		return r, l.open(&r.client)
	}
	if r, err = a.connectLocal(); err != nil {
		return nil, err
	}
	if r.session, err = api.GetSession.Call(a.ctx, &r.client, api.None{}); errors.Is(err, control.ErrNotRunning) {
		return nil, fmt.Errorf("%w; run this on a voter, or reach one with tend login", err)
	}
	return r, presentable(err)
}

func (a *app) chooseLogin() (l *login, stored bool, err error) {
	address, token := os.Getenv(addressVariable), os.Getenv(tokenVariable)
	switch {
	case address != "" && token != "":
		l, err = newLogin(address, token, os.Getenv(caVariable), os.Getenv(pinVariable))
		return l, false, err
	case address != "":
		return nil, false, fmt.Errorf("%s is set, and %s is not", addressVariable, tokenVariable)
	case a.StateDir == "":
		l, err = readLogin()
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

func (r *remote) greet(l *login) (err error) {
	if err := l.open(&r.client); err != nil {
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
