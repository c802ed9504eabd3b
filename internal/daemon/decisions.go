package daemon

import (
	"tend/internal/model/deploy"
	"tend/internal/observe/history"
)

// recordDecision keeps a decision of the cluster's in the history of the one voter that made it, so that each feed has it once.
func (d *daemon) recordDecision(decision deploy.Decision) {
	subject := decision.Subject
	if decision.Environment != "" && subject != "environment "+decision.Environment {
		subject += " in " + decision.Environment
	}
	d.record(history.Event{Type: history.Decision, Cause: "cluster", Action: decision.Action, Subject: subject, By: decision.By, Reason: decision.Reason})
}
