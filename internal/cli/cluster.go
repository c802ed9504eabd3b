package cli

import (
	"errors"
	"fmt"
	"strings"

	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/cluster"
	"tend/internal/host/state"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

type clusterCommand struct {
	Members  membersCommand  `cmd:"" help:"List the members."`
	Token    tokenCommand    `cmd:"" help:"Print a new join token."`
	Tokens   tokensCommand   `cmd:"" help:"List the tokens."`
	Revoke   revokeCommand   `cmd:"" help:"End a token."`
	Requests requestsCommand `cmd:"" help:"List the nodes that wait for approval."`
	Approve  approveCommand  `cmd:"" help:"Admit a node that waits for approval."`
	Deny     denyCommand     `cmd:"" help:"Turn away a node that waits for approval."`
	Label    labelCommand    `cmd:"" help:"Change the labels that the cluster vouches for."`
	Set      setCommand      `cmd:"" help:"Change the cluster's settings, and print them."`
	Leave    leaveCommand    `cmd:"" help:"Take this node out of its cluster."`
	Remove   removeCommand   `cmd:"" help:"Take a node out of the cluster, and lock it out."`
	Unlock   unlockCommand   `cmd:"" help:"Free the cluster-wide locks of a node that is down."`
	Backup   backupCommand   `cmd:"" help:"Write all that a rebuild of the cluster needs."`
	Snapshot snapshotCommand `cmd:"" help:"Take a snapshot now, on this voter's disk."`
	Restore  restoreCommand  `cmd:"" help:"Rebuild the cluster from a backup, with this node as its only voter."`
	Recover  recoverCommand  `cmd:"" help:"Go on after the loss of the quorum, with this voter as the only one."`
	RotateCA rotateCommand   `cmd:"" name:"rotate-ca" help:"Replace the cluster's CA, or follow the rotation that is under way."`
}

func send[In, Out any](a *app, order control.Order[In, Out], in In) (out Out, err error) {
	dir, err := a.stateDir()
	if err != nil {
		return out, err
	}
	return order.Send(a.ctx, control.Client{StateDir: dir}, in)
}

type membersCommand struct{}

func (*membersCommand) Run(a *app) error {
	census, err := send(a, control.Members, control.None{})
	if err != nil {
		return err
	}
	if census.Stale {
		a.warn("no voter with a quorum answers, so this list may be out of date; a voter counts as alive if it answers this node")
	}
	return printResult(a, struct {
		versioned
		fleet.Census
	}{thisVersion(), census}, func(style.Style) string { return show.Members(census) })
}

type labelCommand struct {
	Name   string   `arg:"" help:"The node."`
	Labels []string `arg:"" help:"KEY=VALUE, or KEY= to take a label away."`
}

func (c *labelCommand) labels() (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range c.Labels {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		labels[key] = value
	}
	return labels, nil
}

func (c *labelCommand) Run(a *app) error {
	labels, err := c.labels()
	if err == nil {
		a.doubtEnvironments(labels[deploy.EnvironmentLabel])
		_, err = send(a, control.Relabel, fleet.Relabelling{Name: c.Name, Labels: labels})
	}
	return printDone(a, err, c.Name+" is relabelled")
}

type setCommand struct{ settingFlags }

func (c *setCommand) Run(a *app) error {
	settings, err := c.settings()
	if err == nil {
		settings, err = send(a, control.Configure, settings)
	}
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		fleet.Settings
	}{thisVersion(), settings}, func(style.Style) string {
		return fmt.Sprintf("voters %d\nvoter-grace %s\nexport-grace %s\nheartbeat %s\nsnapshot-every %s\nsnapshots-kept %d\n",
			settings.Voters, settings.VoterGrace, settings.ExportGrace, settings.Heartbeat, settings.SnapshotEvery, settings.SnapshotsKept)
	})
}

type leaveCommand struct{}

func (*leaveCommand) Run(a *app) error {
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	_, err = send(a, control.Leave, control.None{})
	if errors.Is(err, control.ErrNotRunning) {
		if forgotten, err := forget(dir); forgotten {
			return printDone(a, err, "this node is in no cluster now")
		}
	}
	return printDone(a, err, "this node has left the cluster. From its next start it runs alone: it undoes what it collected, and leads its own elections.\n"+
		"Drop --cluster-init, --join, --listen and --etcd from its flags first, or it founds or joins a cluster again.")
}

// forget takes the folder's lock, since a daemon that is still joining does not answer.
func forget(dir string) (forgotten bool, err error) {
	if (cluster.Config{}).Alone(dir) {
		return false, nil
	}
	lock, err := state.Reserve(dir)
	if err != nil {
		return true, err
	}
	defer lock.Close()
	return cluster.Forget(dir)
}

type removeCommand struct {
	Name string `arg:"" help:"The node."`
}

func (c *removeCommand) Run(a *app) error {
	_, err := send(a, control.Remove, c.Name)
	return printDone(a, err, c.Name+" is removed")
}

type unlockCommand struct {
	Name string `arg:"" help:"The node that holds them."`
}

func (c *unlockCommand) Run(a *app) error {
	freed, err := send(a, control.Unlock, c.Name)
	return printDone(a, err, c.Name+" no longer holds "+style.Printable(strings.Join(freed, ", ")))
}
