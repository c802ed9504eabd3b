package control

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

const (
	statusRoute  = "/v1/status"
	confirmRoute = "/v1/confirm"
)

// Daemon is what the socket gives access to.
type Daemon interface {
	// Status reports at once.
	Status() report.Report
	// AwaitConverged reports once the daemon has converged, or once ctx ends.
	AwaitConverged(ctx context.Context) report.Report
	// Confirm lets a held-back removal go ahead, and gives its size.
	Confirm() int
	// Admin gives the commands to the cluster.
	Admin() fleet.Admin
	// ServeAPI answers the routes of the REST API, for the Unix user with a name.
	ServeAPI(w http.ResponseWriter, r *http.Request, user string)
}

// Confirmation is the answer to a confirm.
type Confirmation struct {
	Version  int `json:"version"`
	Released int `json:"released"`
}

func routesOf(daemon Daemon) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+statusRoute, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("wait") {
			answerStatus(w, r, daemon.Status())
			return
		}
		wait, err := time.ParseDuration(r.URL.Query().Get("wait"))
		if err != nil {
			http.Error(w, "wait: "+err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), wait)
		defer cancel()
		answerStatus(w, r, daemon.AwaitConverged(ctx))
	})
	routes.HandleFunc("POST "+confirmRoute, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, Confirmation{Version: report.Version, Released: daemon.Confirm()})
	})
	serveCluster(routes, daemon.Admin())
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { daemon.ServeAPI(w, r, userOf(r)) })
	return routes
}

func answerStatus(w http.ResponseWriter, r *http.Request, status report.Report) {
	if r.URL.Query().Has("abridged") {
		status.Abridge()
	}
	answer(w, status)
}

func answer[T any](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	// Only a client that has gone away can make this fail.
	_ = json.NewEncoder(w).Encode(body)
}
