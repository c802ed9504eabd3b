package cli

import (
	"errors"
	"fmt"
	"time"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

// targetFlags say what to pause or resume. With none it is all of this node.
type targetFlags struct {
	Kind        string `arg:"" optional:"" help:"A resource's kind. With no resource and no tag, all are meant."`
	Name        string `arg:"" optional:"" help:"The resource's name."`
	Tag         string `placeholder:"TAG" help:"The resources with this tag."`
	Node        string `xor:"where" placeholder:"NAME" help:"On this node, through the cluster, rather than on this host."`
	Environment string `name:"env" aliases:"environment" xor:"where" placeholder:"NAME" help:"On every node of this environment."`
	Fleet       bool   `xor:"where" help:"On every node."`
	Reason      string `placeholder:"TEXT" help:"Why, for others and for the record."`
}

func (f *targetFlags) target() (pause.Target, error) {
	target := pause.Target{Environment: f.Environment, Node: f.Node, Tag: f.Tag, Resource: spelt(f.Kind, f.Name)}
	if id := target.Resource; id.Kind == "" && id.Name != "" {
		return target, fmt.Errorf("give a resource as KIND NAME, as in: file %s", style.Printable(id.Name))
	} else if id.Kind != "" && id.Name == "" {
		return target, fmt.Errorf("give a resource as KIND NAME; for a tag or a node, use --tag %[1]s or --node %[1]s", style.Printable(f.Kind))
	}
	if f.Node == "" && f.Environment == "" && !f.Fleet {
		target.Node = api.Self
	}
	return target, nil
}

func (a *app) connectTarget(target pause.Target) (*remote, error) {
	if target.Node == api.Self {
		return a.connectLocal()
	}
	return a.connectFleet()
}

// connectWidest reaches a voter if it can, and otherwise this host's daemon.
func (a *app) connectWidest() (*remote, error) {
	r, err := a.connectFleet()
	if api.CodeOf(err) == api.NoVoter {
		return a.connectLocal()
	}
	return r, err
}

type pauseCommand struct {
	targetFlags
	For  string `placeholder:"DURATION" help:"End the pause after this long, such as 30m or 2d. By default it lasts until tend resume."`
	List bool   `help:"Pause nothing, and list the pauses in force."`
}

func (c *pauseCommand) Run(a *app) error {
	if c.List {
		return c.list(a)
	}
	target, err := c.target()
	if err != nil {
		return err
	}
	length, err := c.length()
	if err != nil {
		return err
	}
	r, err := a.connectTarget(target)
	if err != nil {
		return err
	}
	receipt, err := ask(r, api.CreatePause, api.Pausing{Body: api.PauseOrder{Target: target, Reason: c.Reason, For: fleet.Duration(length)}})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		pause.Receipt
	}{thisVersion(), receipt}, func(s style.Style) string { return show.Receipt(s, receipt) })
}

// length is zero for a pause that never expires.
func (c *pauseCommand) length() (time.Duration, error) {
	if c.For == "" || c.For == "never" {
		return 0, nil
	}
	length, err := history.ParseSpan(c.For)
	if err != nil || length <= 0 {
		return 0, errors.New("--for: expected a positive duration, such as 30m, 2h or 3d")
	}
	return length, nil
}

func (c *pauseCommand) list(a *app) error {
	if c.targetFlags != (targetFlags{}) || c.For != "" {
		return errors.New("--list takes no target, reason or duration")
	}
	r, err := a.connectWidest()
	if err != nil {
		return err
	}
	list, err := ask(r, api.ListPauses, api.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.PauseList
	}{thisVersion(), list}, func(s style.Style) string {
		text := report.PausesText(s, list.Pauses)
		if text == "" {
			text = "nothing is paused\n"
		}
		if list.Partial != "" {
			text += s.Warn("warning: ") + "this is only what reaches one node, since " + style.Printable(list.Partial) + "\n"
		}
		return text
	})
}
