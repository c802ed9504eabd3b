package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/insight"
	"tend/internal/model/report"
)

// mostCompliantListed keeps a small fleet in view, and a large one from burying its troubles.
const mostCompliantListed = 20

func fleetText(s style.Style, fleet insight.Fleet, all bool) string {
	listed := fleet.Nodes
	if compliant := fleet.Counts[insight.Compliant]; !all && compliant > mostCompliantListed {
		listed = slices.DeleteFunc(slices.Clone(listed), func(node insight.FleetNode) bool { return node.Standing == insight.Compliant })
	}
	var text string
	if len(listed) > 0 {
		text = table(listed, "NAME STANDING FOR ENVIRONMENT REVISION KEPT TROUBLE", func(node insight.FleetNode) []string {
			return []string{node.Name, string(node.Standing), ageText(node.Since), node.Environment, fmt.Sprintf("%.12s", node.Revision), keptText(node), node.Trouble}
		})
	}
	var parts []string
	for _, standing := range insight.Standings() {
		if count := fleet.Counts[standing]; count > 0 {
			parts = append(parts, paintOf(s, standing)(fmt.Sprint(count, " ", standing)))
		}
	}
	total := s.Bold(report.Plural(len(fleet.Nodes), "node"))
	if len(parts) > 0 {
		total += ": " + strings.Join(parts, ", ")
	}
	return text + total + "\n"
}

func paintOf(s style.Style, standing insight.Standing) func(string) string {
	switch standing {
	case insight.Stale, insight.Failing:
		return s.Bad
	case insight.Compliant:
		return s.Good
	}
	return s.Warn
}

func keptText(node insight.FleetNode) string {
	if node.Standing == insight.Stale {
		return ""
	}
	c := node.Summary
	return fmt.Sprintf("%d/%d", c.Kept, c.Kept+c.Drifted+c.Failed+c.Blocked+c.Held+c.Pending+c.Unknown)
}

func ageText(since time.Time) string {
	switch passed := max(time.Since(since), 0); {
	case since.IsZero():
		return ""
	case passed < 2*time.Minute:
		return fmt.Sprint(int(passed.Seconds()), "s")
	case passed < 2*time.Hour:
		return fmt.Sprint(int(passed.Minutes()), "m")
	case passed < 48*time.Hour:
		return fmt.Sprint(int(passed.Hours()), "h")
	default:
		return fmt.Sprint(int(passed.Hours()/24), "d")
	}
}
