package daemon

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/api"
	"tend/internal/cluster"
	"tend/internal/deploy/gitfollow"
	"tend/internal/deploy/revision"
	"tend/internal/deploy/runs"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/observe/overview"
	"tend/internal/policy"
)

// portInterval is how often the API's port is tried while it cannot be opened.
const portInterval = 2 * time.Second

// office is the daemon's API. While the node votes, it also has the API's port, and takes its turns at coordinating.
type office struct {
	options      Options
	node         *cluster.Node
	runs         *runs.Service
	overview     *overview.Overview
	server       *api.Server
	certificates *api.Certificates
	close        func()
	portErr      atomic.Pointer[error]
}

// openOffice follows the node's vote until close is called.
func (d *daemon) openOffice() (*office, error) {
	options, node := *d.Options, d.node
	o := &office{options: options, node: node, overview: d.newOverview(), close: func() {}}
	o.certificates = &api.Certificates{Cluster: node.Certifier(api.Alias), File: options.APICertificate, KeyFile: options.APIKey}
	if _, err := o.certificates.Own(); err != nil {
		return o, err
	}
	config := api.Config{
		Node: options.Name, Lone: !node.IsMember(), NoVoter: o.whereToGo, Voters: o.voters, Fleet: o.overview,
		Tokens: d.tokens(), Pauses: d.pauseConfig(), SignIn: d.signInConfig(), Log: options.Log,
	}
	if config.Lone {
		o.server = api.New(config)
		return o, nil
	}
	o.furnish(&config, d.recordDecision)
	o.server = api.New(config)
	ctx, cancel := context.WithCancel(context.Background())
	var attending sync.WaitGroup
	attending.Go(func() { o.attend(ctx) })
	o.close = func() {
		cancel()
		attending.Wait()
	}
	return o, nil
}

// furnish adds what deploys need.
func (o *office) furnish(config *api.Config, tell func(deploy.Decision)) {
	store, name, kinds, log := o.node.Store(), o.options.Name, o.options.Kinds, o.options.Log
	shelf := revision.NewShelf(store)
	var git *gitfollow.Follower
	o.runs = runs.New(runs.Config{
		Node: name, Store: store, Roster: o.node.Link().Roster, Shelf: shelf, Log: log, Tell: tell,
		Snapshot: func(ctx context.Context) error {
			_, err := o.node.Admin().Snapshot(ctx, "deploy")
			return err
		},
		Alongside: func(ctx context.Context) { git.Follow(ctx) },
	})
	intake := api.NewIntake(o.runs, shelf, filepath.Join(o.options.StateDir, "intake"), func(ctx context.Context, dir string) error {
		return CheckForFleet(ctx, kinds, dir, dir)
	})
	git = gitfollow.New(gitfollow.Config{Store: store, Dir: filepath.Join(o.options.StateDir, "git"), Submit: intake.Submit, Log: log})
	config.Runs, config.Git, config.Intake, config.Relabel = o.runs, git, intake, o.node.Admin().Relabel
	config.CheckPolicy = func(name, source string) diag.List { return policy.Check(kinds, name, source) }
}

func (o *office) voters() (addresses []string, ca string) {
	post, _ := o.node.Post()
	for _, voter := range post.Voters {
		addresses = append(addresses, voter.Address)
	}
	return addresses, post.CA
}

// CheckForFleet is Check for a program that any node may get. If confine is set, no file outside that folder is read.
func CheckForFleet(ctx context.Context, kinds *schema.Set, path, confine string) error {
	return Check(ctx, Options{Path: path, Config: lang.Config{Kinds: kinds, Anonymous: true, Confine: confine}})
}

func (o *office) attend(ctx context.Context) {
	for ctx.Err() == nil {
		post, changed := o.node.Post()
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
func (o *office) serve(ctx context.Context, address string) {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	work.Go(func() { o.runs.Coordinate(ctx) })
	work.Go(func() { o.overview.Attend(ctx) })
	work.Go(func() { o.listen(ctx, address) })
	for post, changed := o.node.Post(); post.Listen == address && ctx.Err() == nil; post, changed = o.node.Post() {
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (o *office) listen(ctx context.Context, address string) {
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
			o.options.Log.Warn("cannot open the API's port; all else goes on", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(portInterval):
		}
	}
}

// warnings are for the node's status.
func (o *office) warnings() (warnings []string) {
	if err := o.portErr.Load(); err != nil {
		warnings = append(warnings, "cannot open the API's port: "+(*err).Error())
	}
	if _, err := o.certificates.Own(); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

// ServeAPI answers on the control socket.
func (d *daemon) ServeAPI(w http.ResponseWriter, r *http.Request, user string) {
	d.office.server.ServeLocal(w, r, user)
}

// whereToGo gives "" on a voter.
func (o *office) whereToGo() string {
	post, _ := o.node.Post()
	if post.Listen != "" {
		return ""
	}
	switch footing := o.node.Footing(); {
	case footing == nil || footing.Departed != "":
		return api.NoCluster
	case footing.External:
		return "deploys need voters, which guard the policies and tokens; a cluster on an external etcd has none"
	}
	var voters []string
	for _, voter := range post.Voters {
		voters = append(voters, voter.Name+" ("+voter.Address+")")
	}
	return o.options.Name + " is not a voter; run the command on one, or use tend login with its address: " + strings.Join(voters, ", ")
}
