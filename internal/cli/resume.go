package cli

import (
	"errors"
	"fmt"
	"strings"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/model/pause"
	"tend/internal/model/report"
)

type resumeCommand struct {
	targetFlags
	ID   string `name:"id" placeholder:"ID" help:"The pause with this id, whatever it covers."`
	Here bool   `help:"With --id, on a node that is cut off: lift one of the cluster's pauses on this node alone, until it is in contact again."`
}

// resumption is what tend resume prints.
type resumption struct {
	Version int       `json:"version"`
	Resumed pause.Set `json:"resumed"`
	// Remaining are still in force.
	Remaining pause.Set `json:"remaining"`
}

func (c *resumeCommand) Run(a *app) error {
	if c.Here && c.ID == "" {
		return errors.New("--here needs --id; tend status shows the ids")
	}
	target, err := c.target()
	if err != nil {
		return err
	}
	r, pauses, err := c.survey(a, target)
	if err != nil {
		return err
	}
	if kind := a.kinds.Kind(target.Resource.Kind); kind != nil {
		if name, err := kind.Canonical(target.Resource.Name); err == nil {
			target.Resource.Name = name
		}
	}
	matches := func(p pause.Pause) bool { return p.ID == c.ID || c.ID == "" && isPauseOf(p, target, r) }
	done := resumption{report.Version, pauses.Where(matches), pauses.Where(func(p pause.Pause) bool { return !matches(p) })}
	if len(done.Resumed) == 0 && len(pauses) > 0 {
		return errors.New("no pause is of just that; name one of these, or its id with --id\n" + strings.TrimSuffix(report.PausesText(style.For(a.stderr), pauses), "\n"))
	}
	for _, p := range done.Resumed {
		ref := api.PauseRef{Pause: p.ID, Reason: c.Reason}
		if c.Here || p.Local && target.Node == api.Self && c.ID == "" {
			ref.Node = api.Self
		} else if p.Local {
			ref.Node = p.Node
		}
		if _, err := ask(r, api.EndPause, ref); err != nil {
			if code := api.CodeOf(err); !p.Local && !c.Here && (code == api.NoVoter || code == api.Unavailable) {
				err = fmt.Errorf("%w\nOn a node that is cut off, tend resume --id %s --here lifts it until the node is in contact again", err, style.Printable(p.ID))
			}
			return err
		}
		if c.Here && !p.Local {
			fmt.Fprintln(a.stderr, "The cluster keeps the pause, and this node will take it again once it is in contact.")
		}
	}
	return printResult(a, done, done.text)
}

// survey lists the pauses that the command may mean.
func (c *resumeCommand) survey(a *app, target pause.Target) (r *remote, pauses pause.Set, err error) {
	switch {
	case c.ID == "":
		r, err = a.connectTarget(target)
	case c.targetFlags != targetFlags{Reason: c.Reason}:
		err = errors.New("--id takes no other target")
	case c.Here:
		r, err = a.connectLocal()
	default:
		r, err = a.connectWidest()
	}
	if err != nil {
		return nil, nil, err
	}
	if c.Here || c.ID == "" && target.Node == api.Self {
		// The node's status has just those that reach it, and needs no quorum.
		status, err := ask(r, api.NodeStatus, api.StatusQuery{NodeRef: api.NodeRef{Node: api.Self}, Brief: true})
		return r, status.Pauses, err
	}
	list, err := ask(r, api.ListPauses, api.None{})
	if err == nil && list.Partial != "" && len(list.Pauses) == 0 {
		err = errors.New("the cluster's pauses are not known, since " + style.Printable(list.Partial))
	}
	return r, list.Pauses, err
}

// isPauseOf takes only a pause of just that target: to resume one thing must not end a wider pause, or someone's narrower one.
func isPauseOf(p pause.Pause, target pause.Target, r *remote) bool {
	switch lone := r.session.CA == ""; {
	case p.Tag != target.Tag || p.Resource != target.Resource:
		return false
	case target.Node == api.Self:
		return p.Node != ""
	case target.Node != "":
		return p.Node == target.Node
	default:
		// A lone node keeps the pauses of its fleet and environment itself.
		return (lone || p.Node == "") && p.Environment == target.Environment
	}
}

func (r resumption) text(s style.Style) string {
	if len(r.Resumed) == 0 {
		return "nothing is paused\n"
	}
	var out strings.Builder
	for _, p := range r.Resumed {
		out.WriteString(s.Good("resumed ") + " " + s.Bold(style.Printable(p.String())) + "\n")
	}
	if len(r.Remaining) > 0 {
		out.WriteString("still in force:\n" + report.PausesText(s, r.Remaining))
	}
	return out.String()
}
