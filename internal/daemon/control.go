package daemon

import (
	"net/http"
	"runtime"
	"slices"

	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

const idleWarning = "there is nothing to do: set program or join-file in the config file, and restart"

// Status reports at once.
func (d *daemon) Status() report.Report {
	d.memory.Stir()
	unsettled := d.HasMail() || d.sources.IsPending() || d.busy.Load()
	r := d.Report()
	if d.agent != nil {
		deployment, busy := d.agent.Status()
		r.Deployment, unsettled = &deployment, unsettled || busy
		r.Warnings = slices.Concat(r.Warnings, d.agent.Warnings())
	}
	r.Converged = r.Converged && !unsettled
	if r.Cluster = d.node.Footing(); r.Cluster != nil {
		r.Cluster.Warnings = append(r.Cluster.Warnings, d.office.Warnings()...)
	}
	r.Warnings = slices.Concat(r.Warnings, d.Hub.Warnings(), d.history.Warnings(), d.pauses.Warnings(), d.feeds.Warnings(), d.office.ConsoleWarnings())
	if d.idle {
		r.Warnings = append(r.Warnings, idleWarning)
	}
	watches := d.Hub.Stats()

	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	r.Daemon, r.Diagnostics = new(d.facts), d.diagnostics.Flat()
	r.Daemon.Goroutines, r.Daemon.Watches, r.Daemon.Polled = runtime.NumGoroutine(), watches.Watches, watches.Polled
	return r
}

// Confirm lets a held-back removal go ahead.
func (d *daemon) Confirm() int {
	released := d.Engine.Confirm()
	if released > 0 {
		d.Log.Info("mass removal confirmed", "resources", released)
		d.history.Record(history.Event{Type: history.Decision, Action: "confirm", Subject: "the removal of " + report.Plural(released, "resource")})
	}
	return released
}

// Admin gives the commands to the cluster.
func (d *daemon) Admin() fleet.Admin { return d.node.Admin() }

// ServeAPI answers on the control socket.
func (d *daemon) ServeAPI(w http.ResponseWriter, r *http.Request, user string) {
	d.office.ServeLocal(w, r, user)
}
