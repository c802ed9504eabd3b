package show

import (
	"fmt"
	"strconv"
	"strings"

	"tend/internal/model/deploy"
)

func runNumber(id int) string {
	if id == 0 {
		return ""
	}
	return strconv.Itoa(id)
}

// NodeCondition says in a few words how a node stands with deploys.
func NodeCondition(node deploy.Node) string {
	switch r := node.Report; {
	case !node.Alive:
		return "not alive"
	case r == nil:
		return "does not follow deploys"
	case r.Refusal != nil:
		return fmt.Sprintf("refused run %d: %s", r.Refusal.Run, r.Refusal.Reason)
	case len(r.Troubles) > 0 && r.Troubles[0].Resource.Kind != "":
		return fmt.Sprintf("in trouble: %s: %s", r.Troubles[0].Resource, r.Troubles[0].Message)
	case len(r.Troubles) > 0:
		return "in trouble: " + r.Troubles[0].Message
	case r.Run == 0:
		return "nothing deployed"
	case !r.Settled:
		return "converging"
	}
	return "converged"
}

// Environments is a table of them.
func Environments(environments []deploy.Environment) string {
	return table(environments, "NAME REVISION RUN ACTIVE ROLLOUT WINDOWS", func(e deploy.Environment) []string {
		var windows []string
		for _, w := range e.Windows {
			windows = append(windows, strings.TrimSpace(commas(w.Days)+" "+w.From+"-"+w.To+" "+w.Zone))
		}
		return []string{e.Name, shortRevision(e.Stable.Revision), runNumber(e.Stable.Run), runNumber(e.Active), rolloutText(e.Rollout), strings.Join(windows, "; ")}
	})
}

// Nodes is a table of what each runs.
func Nodes(nodes []deploy.Node) string {
	return table(nodes, "NAME ENVIRONMENT REVISION RUN LABELS CONDITION", func(node deploy.Node) []string {
		var r deploy.Report
		if node.Report != nil {
			r = *node.Report
		}
		return []string{node.Name, node.Environment, shortRevision(r.Revision), runNumber(r.Run), labelsText(node.Labels), NodeCondition(node)}
	})
}

// Policies is a table of those that are installed.
func Policies(policies []deploy.Policy) string {
	return table(policies, "NAME LEVEL ENVIRONMENTS INSTALLED BY", func(p deploy.Policy) []string {
		return []string{p.Name, string(p.Level), Scope(p.Environments), Time(p.At), p.By}
	})
}
