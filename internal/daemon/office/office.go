// Package office is a daemon's API and console. While the node votes, it also has the API's port, and takes its turns at coordinating.
package office

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"tend/internal/api"
	"tend/internal/base/routine"
	"tend/internal/cluster"
	"tend/internal/daemon/program"
	"tend/internal/deploy/gitfollow"
	"tend/internal/deploy/revision"
	"tend/internal/deploy/runs"
	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/observe/history"
	"tend/internal/observe/overview"
	"tend/internal/policy"
)

// portInterval is how often the API's port is tried while it cannot be opened.
const portInterval = 2 * time.Second

// Config is what an office needs of its daemon.
type Config struct {
	Name, StateDir string
	Kinds          *schema.Set
	Node           *cluster.Node
	// Certificate and Key, if set, are the PEM files of the operator's own certificate.
	Certificate, Key string
	Console          ConsoleOptions
	Overview         *overview.Overview
	Pauses           api.PauseConfig
	Record           func(history.Event)
	Log              *slog.Logger
}

// Office is safe for concurrent use, once its console is open.
type Office struct {
	Config
	runs         *runs.Service
	server       *api.Server
	certificates *api.Certificates
	stop         func()
	portErr      atomic.Pointer[error]
}

// Open follows the node's vote until Close is called.
func Open(with Config) (*Office, error) {
	o := &Office{Config: with, stop: func() {}}
	o.certificates = &api.Certificates{Cluster: o.Node.Certifier(api.Alias), File: o.Certificate, KeyFile: o.Key}
	if _, err := o.certificates.Own(); err != nil {
		return nil, err
	}
	config := api.Config{
		Node: o.Name, Lone: !o.Node.IsMember(), NoVoter: o.whereToGo, Voters: o.voters, Fleet: o.Overview,
		Tokens: o.tokens(), Pauses: o.Pauses, SignIn: o.signInConfig(), Log: o.Log,
	}
	if config.Lone {
		o.server = api.New(config)
		return o, nil
	}
	o.furnish(&config)
	o.server = api.New(config)
	o.stop = routine.Start(context.Background(), o.attend)
	return o, nil
}

// Close gives up the port and the turn at coordinating.
func (o *Office) Close() { o.stop() }

// ServeLocal answers a user of the control socket.
func (o *Office) ServeLocal(w http.ResponseWriter, r *http.Request, user string) {
	o.server.ServeLocal(w, r, user)
}

// Decide records a decision of the cluster's. It is for voters.
func (o *Office) Decide(ctx context.Context, decision deploy.Decision) error {
	return o.runs.Record(ctx, decision)
}

// recordDecision keeps a decision of the cluster's in the history of the one voter that made it, so that each feed has it once.
func (o *Office) recordDecision(decision deploy.Decision) {
	subject := decision.Subject
	if decision.Environment != "" && subject != "environment "+decision.Environment {
		subject += " in " + decision.Environment
	}
	o.Record(history.Event{Type: history.Decision, Cause: "cluster", Action: decision.Action, Subject: subject, By: decision.By, Reason: decision.Reason})
}

// furnish adds what deploys need.
func (o *Office) furnish(config *api.Config) {
	store, name, kinds, log := o.Node.Store(), o.Name, o.Kinds, o.Log
	shelf := revision.NewShelf(store)
	var git *gitfollow.Follower
	o.runs = runs.New(runs.Config{
		Node: name, Store: store, Roster: o.Node.Link().Roster, Shelf: shelf, Log: log, Tell: o.recordDecision,
		Snapshot: func(ctx context.Context) error {
			_, err := o.Node.Admin().Snapshot(ctx, "deploy")
			return err
		},
		Alongside: func(ctx context.Context) { git.Follow(ctx) },
	})
	intake := api.NewIntake(o.runs, shelf, filepath.Join(o.StateDir, durable.TempName("intake")), func(ctx context.Context, dir string) error {
		return program.CheckForFleet(ctx, kinds, dir, dir)
	})
	git = gitfollow.New(gitfollow.Config{Store: store, Dir: filepath.Join(o.StateDir, "git"), Submit: intake.Submit, Log: log})
	config.Runs, config.Git, config.Intake, config.Relabel = o.runs, git, intake, o.Node.Admin().Relabel
	config.CheckPolicy = func(name, source string) diag.List { return policy.Check(kinds, name, source) }
}

func (o *Office) voters() (addresses []string, ca string) {
	post, _ := o.Node.Post()
	for _, voter := range post.Voters {
		addresses = append(addresses, voter.Address)
	}
	return addresses, post.CA
}

func (o *Office) attend(ctx context.Context) {
	for ctx.Err() == nil {
		post, changed := o.Node.Post()
		if post.Listen != "" {
			o.serve(ctx, post.Listen)
			continue
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// serve returns when the node has lost its vote, or ctx has ended.
func (o *Office) serve(ctx context.Context, address string) {
	defer routine.Start(ctx, o.runs.Coordinate, o.Overview.Attend, func(ctx context.Context) { o.listen(ctx, address) })()
	for post, changed := o.Node.Post(); post.Listen == address && ctx.Err() == nil; post, changed = o.Node.Post() {
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (o *Office) listen(ctx context.Context, address string) {
	defer o.portErr.Store(nil)
	for ctx.Err() == nil {
		stop, err := o.server.Listen(address, o.certificates)
		if err == nil {
			o.portErr.Store(nil)
			<-ctx.Done()
			stop()
			return
		}
		if o.portErr.Swap(&err) == nil {
			o.Log.Warn("cannot open the API's port; all else goes on", "error", err)
		}
		routine.Sleep(ctx, portInterval)
	}
}

// Warnings are for the node's status.
func (o *Office) Warnings() (warnings []string) {
	if err := o.portErr.Load(); err != nil {
		warnings = append(warnings, "cannot open the API's port: "+(*err).Error())
	}
	if _, err := o.certificates.Own(); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

// whereToGo gives "" on a voter.
func (o *Office) whereToGo() string {
	post, _ := o.Node.Post()
	if post.Listen != "" {
		return ""
	}
	switch footing := o.Node.Footing(); {
	case footing == nil || footing.Departed != "":
		return api.NoCluster
	case footing.External:
		return "deploys need voters, which guard the policies and tokens; a cluster on an external etcd has none"
	}
	var voters []string
	for _, voter := range post.Voters {
		voters = append(voters, voter.Name+" ("+voter.Address+")")
	}
	return o.Name + " is not a voter; run the command on one, or use tend login with its address: " + strings.Join(voters, ", ")
}
