package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/deploy"
)

type environmentsCommand struct{}

func (*environmentsCommand) Run(a *app) error {
	list, err := call(a, api.ListEnvironments, api.None{})
	if err != nil {
		return err
	}
	return printEnvironments(a, list)
}

func printEnvironments(a *app, list api.EnvironmentList) error {
	return printResult(a, struct {
		versioned
		api.EnvironmentList
	}{thisVersion(), list}, func(style.Style) string { return show.Environments(list.Environments) })
}

type setEnvCommand struct {
	Environment string `arg:"" help:"The environment."`
	paceFlags
	Window []string `sep:"none" placeholder:"WINDOW" help:"When a wave may begin, as in 'mon-fri 22:00-04:00 Europe/Oslo'. The days default to all, and the zone to UTC. Repeats, and replaces the present ones; 'always' removes them."`
	Reset  bool     `help:"Start from the defaults, not from the present settings."`
	reasonFlag
}

func parseWindow(text string) (w deploy.Window, err error) {
	words := strings.Fields(text)
	if len(words) > 0 && !strings.Contains(words[0], ":") {
		w.Days, words = strings.Split(words[0], ","), words[1:]
	}
	if len(words) == 2 {
		w.Zone, words = words[1], words[:1]
	}
	if len(words) != 1 || !strings.Contains(words[0], "-") {
		return w, fmt.Errorf("--window: %q is not [DAYS] HH:MM-HH:MM [ZONE]", text)
	}
	w.From, w.To, _ = strings.Cut(words[0], "-")
	return w, nil
}

func (c *setEnvCommand) Run(a *app) error {
	var windows []deploy.Window
	for _, text := range c.Window {
		if text == "always" && len(c.Window) == 1 {
			break
		}
		window, err := parseWindow(text)
		if err != nil {
			return err
		}
		windows = append(windows, window)
	}
	r, err := a.connect()
	if err != nil {
		return err
	}
	list, err := ask(r, api.ListEnvironments, api.None{})
	if err != nil {
		return err
	}
	var settings deploy.Settings
	for _, environment := range list.Environments {
		if environment.Name == c.Environment && !c.Reset {
			settings = environment.Settings
		}
	}
	if settings.Rollout = api.Pace(c.paceFlags).Over(settings.Rollout); len(c.Window) > 0 {
		settings.Windows = windows
	}
	environment, err := ask(r, api.SetEnvironment, api.Configuration{Environment: c.Environment, Why: c.why(), Body: settings})
	if err != nil {
		return err
	}
	if list.Check(c.Environment) != nil {
		fmt.Fprintln(a.stderr, style.For(a.stderr).Warn("note:"), c.Environment, "is a new environment, with no node yet")
	}
	return printEnvironments(a, api.EnvironmentList{Environments: []deploy.Environment{environment}})
}

type nodesCommand struct{ filterFlag }

func (c *nodesCommand) Run(a *app) error {
	a.doubtEnvironments(c.Env)
	list, err := call(a, api.ListNodes, c.filter())
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.NodeList
	}{thisVersion(), list}, func(style.Style) string { return show.Nodes(list.Nodes) })
}

type labelNodeCommand struct {
	labelCommand
	reasonFlag
}

func (c *labelNodeCommand) Run(a *app) error {
	labels, err := c.labels()
	if err == nil {
		a.doubtEnvironments(labels[deploy.EnvironmentLabel])
		_, err = call(a, api.LabelNode, api.Labelling{Node: c.Name, Why: c.why(), Body: labels})
	}
	return printDone(a, err, c.Name+" is relabelled")
}

type eventsCommand struct{ filterFlag }

func (c *eventsCommand) Run(a *app) error {
	a.doubtEnvironments(c.Env)
	r, err := a.connect()
	if err != nil {
		return err
	}
	a.printed = true
	s := style.For(a.stdout)
	err = r.client.Events(a.ctx, c.filter(), func(event deploy.Event) {
		switch {
		case a.JSON:
			// A reader that has gone ends the process.
			_ = json.NewEncoder(a.stdout).Encode(struct {
				versioned
				deploy.Event
			}{thisVersion(), event})
		case event.Run != nil:
			fmt.Fprintf(a.stdout, "%s  run %d: %s\n", show.Time(event.At), event.Run.ID, show.RunState(s, *event.Run))
		case event.Node != nil:
			fmt.Fprintf(a.stdout, "%s  %s\n", show.Time(event.At), style.Printable(event.Node.Name+": "+show.NodeCondition(*event.Node)))
		}
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return presentable(err)
}
