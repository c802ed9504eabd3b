package summary

import (
	"fmt"

	"tend/internal/model/report"
	"tend/internal/observe/insight"
)

// finding is a reason why a node is not compliant.
type finding struct {
	standing        insight.Standing
	trouble, detail string
}

// findings lists, among those of one standing, causes before their effects.
func findings(r Glance) []finding {
	var all []finding
	add := func(standing insight.Standing, trouble, detail string) {
		all = append(all, finding{standing, trouble, detail})
	}
	first := func(standing insight.Standing, words string, is func(*report.Resource) bool) {
		for i := range r.Resources {
			if entry := &r.Resources[i]; is(entry) {
				add(standing, fmt.Sprint(entry.ID, " ", words), entry.Error)
				return
			}
		}
	}
	with := func(outcome report.Outcome) func(*report.Resource) bool {
		return func(entry *report.Resource) bool { return entry.Outcome == outcome }
	}

	first(insight.Failing, "fails", with(report.Failed))
	if len(r.Diagnostics) > 0 {
		add(insight.Failing, "the last edit was rejected", r.Diagnostics[0].String())
	}
	if r.Deployment != nil && r.Deployment.Note != "" {
		add(insight.Failing, "it does not run its environment's revision", r.Deployment.Note)
	}
	if r.HeldBack > 0 {
		add(insight.Failing, "the removal of "+report.Plural(r.HeldBack, "resource")+" waits for confirmation", "")
	}
	for _, hold := range r.Holds {
		if hold.Pending {
			add(insight.Converging, "a statement waits for an input", hold.String())
		} else {
			add(insight.Failing, "a statement is held", hold.String())
		}
	}
	first(insight.Failing, "is blocked", with(report.Blocked))
	first(insight.Drifted, "has drifted", with(report.Drifted))
	first(insight.Drifted, "is audited, and cannot be checked", func(entry *report.Resource) bool { return entry.Outcome == report.Unknown && !entry.Paused })
	first(insight.Drifted, "keeps changing back", func(entry *report.Resource) bool { return entry.Flapping })
	if len(r.Pauses) > 0 {
		add(insight.Paused, "paused by "+r.Pauses[0].By+": "+r.Pauses[0].Reason, "")
	}
	if r.Deploying {
		add(insight.Converging, "it is taking up its environment's revision", "")
	}
	first(insight.Converging, "is held", with(report.Held))
	first(insight.Converging, "is pending", with(report.Pending))
	if r.Dormant {
		add(insight.Unmanaged, "nothing has been deployed to it", "")
	}
	return all
}
