package show

import (
	"fmt"
	"strings"

	"tend/internal/base/style"
	"tend/internal/deploy/gitfollow"
)

// Repository names the control repository and its deploy key.
func Repository(status gitfollow.Status) string {
	return fmt.Sprintf("repository: %s\ndeploy key: %s\n", style.Printable(status.URL), status.PublicKey)
}

// GitStatus has a line for each branch, and then what is wrong.
func GitStatus(s style.Style, status gitfollow.Status) string {
	looked := "not yet"
	if !status.LookedAt.IsZero() {
		looked = Time(status.LookedAt)
	}
	return Repository(status) + "last look:  " + looked + "\n\n" + branchesText(status) + gitTroublesText(s, status)
}

func branchesText(status gitfollow.Status) string {
	return table(status.Branches, "BRANCH ENVIRONMENT AUTO-APPROVE STATE TIP SUBMITTED RUN", func(b gitfollow.Branch) []string {
		p := status.Environments[b.Environment]
		return []string{b.Name, b.Environment, yesNo(b.AutoApprove), string(p.State), fmt.Sprintf("%.12s", p.Tip), fmt.Sprintf("%.12s", p.Commit), runNumber(p.Run)}
	})
}

func gitTroublesText(s style.Style, status gitfollow.Status) string {
	var out strings.Builder
	add := func(label, text string) {
		for line := range strings.Lines(text) {
			fmt.Fprintln(&out, label, style.Printable(strings.TrimSuffix(line, "\n")))
			label = " "
		}
	}
	add(s.Bad("error:"), status.Error)
	for _, b := range status.Branches {
		p, label := status.Environments[b.Environment], b.Environment+":"
		add(s.Bad(label), p.Problem)
		if p.Forced {
			add(s.Warn(label), fmt.Sprintf("run %d is of a forced push, and so was not approved automatically", p.Run))
		}
		for _, note := range p.Notes {
			add(s.Warn(label), note)
		}
	}
	return out.String()
}
