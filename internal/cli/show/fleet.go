package show

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/report"
	"tend/internal/observe/insight"
)

// mostCompliantListed keeps a small fleet in view, and a large one from burying its troubles.
const mostCompliantListed = 20

// Fleet lists the nodes, or in a large fleet only those in trouble unless all is set, and sums them up.
func Fleet(s style.Style, fleet insight.Fleet, all bool) string {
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

// Inventory gives a group of facts, such as os, a column for each that any node has.
func Inventory(nodes []insight.FleetNode, show []string) string {
	found := map[string]bool{}
	for _, node := range nodes {
		for name := range node.Facts {
			found[name] = true
		}
	}
	var columns []string
	for _, name := range show {
		under := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(other string) bool { return !strings.HasPrefix(other, name+".") })
		if len(under) == 0 || found[name] {
			columns = append(columns, name)
		}
		columns = append(columns, under...)
	}
	heading := "NAME STANDING"
	for _, name := range columns {
		heading += " " + style.Printable(strings.ToUpper(strings.Join(strings.Fields(name), "_")))
	}
	return table(nodes, heading, func(node insight.FleetNode) []string {
		cells := []string{node.Name, string(node.Standing)}
		for _, name := range columns {
			cells = append(cells, node.Facts[name])
		}
		return cells
	})
}
