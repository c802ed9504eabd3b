package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"tend/internal/api/access"
	"tend/internal/api/console"
	"tend/internal/deploy/gitfollow"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/fleet"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
)

const (
	// requestLimit is how long a request may take, which is mostly the wait for a quorum.
	requestLimit = 15 * time.Second
	uploadLimit  = 15 * time.Minute
	longestWait  = 10 * time.Minute
	// writeLimit is how long a client may take to read an answer, or one event.
	writeLimit = 30 * time.Second
)

// Config is what a daemon gives the API. A lone node gives no Runs, Git, Intake, CheckPolicy or Relabel.
type Config struct {
	Node string
	// Lone is set for a node that is in no cluster.
	Lone bool
	// NoVoter says where to go instead, or gives "" while the node votes.
	NoVoter     func() string
	Fleet       insight.Overseer
	Runs        deploy.Service
	Git         *gitfollow.Follower
	Tokens      access.Tokens
	Intake      *Intake
	CheckPolicy func(name, source string) diag.List
	Relabel     func(context.Context, fleet.Relabelling) error
	// Voters gives the fields of a Session with that name, and CA.
	Voters func() (addresses []string, ca string)
	Log    *slog.Logger
	Pauses PauseConfig
	SignIn SignInConfig
}

// Server answers the API's requests. It does nothing between them.
type Server struct {
	Config
	// mux is made for the first request, which most daemons never get.
	mux func() *http.ServeMux
	// uploads and watchers hold a token for each that is under way.
	uploads, watchers chan struct{}
}

// New makes a server.
func New(config Config) *Server {
	s := &Server{Config: config, uploads: make(chan struct{}, mostUploads), watchers: make(chan struct{}, mostWatchers)}
	if config.Runs != nil {
		s.Runs = &sharedWatch{Service: config.Runs}
	}
	s.mux = sync.OnceValue(s.makeMux)
	return s
}

func (s *Server) makeMux() *http.ServeMux {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range s.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) })
		method, path, _ := strings.Cut(route.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			Refuse(w, refuse(WrongMethod, "%s takes %s", path, strings.Join(allowed, " or ")))
		})
	}
	pages := console.Handler()
	mux.Handle("GET /{$}", pages)
	mux.Handle("GET /assets/", pages)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		Refuse(w, refuse(NotFound, "there is no such route; /v1/openapi.json lists them"))
	})
	return mux
}

// ServeHTTP knows its callers by their tokens.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	allow(w, requestLimit)
	s.mux().ServeHTTP(w, r)
}

type localUser struct{}

// ServeLocal is for the user of the control socket, who is an admin.
func (s *Server) ServeLocal(w http.ResponseWriter, r *http.Request, user string) {
	s.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), localUser{}, user)))
}

// allow gives the connection its deadlines, or with zero takes them away.
func allow(w http.ResponseWriter, limit time.Duration) {
	var read, write time.Time
	if limit > 0 {
		read, write = time.Now().Add(limit+time.Second), time.Now().Add(limit+writeLimit)
	}
	// They fail only on a connection that is closed.
	connection := http.NewResponseController(w)
	_, _ = connection.SetReadDeadline(read), connection.SetWriteDeadline(write)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, route route) {
	caller, err := s.admit(r, route)
	if err == nil && r.ContentLength > route.mostBytes {
		err = tooLarge(route.mostBytes)
	}
	if err == nil {
		ctx := r.Context()
		if route.limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, route.limit)
			defer cancel()
		}
		allow(w, route.limit)
		r = r.WithContext(ctx)
		r.Body = http.MaxBytesReader(w, r.Body, route.mostBytes)
		err = route.serve(w, r, caller)
	}
	if err == nil {
		return
	}
	refusal := classify(err)
	switch refusal.Code {
	case Internal:
		s.Log.Warn("a request to the API has failed", "route", route.pattern, "error", err)
	case Forbidden:
		s.Log.Info("a request to the API was refused", "route", route.pattern, "by", caller.Who(), "from", r.RemoteAddr)
	}
	Refuse(w, refusal)
}

// admit is passed by every request, before its body is read.
func (s *Server) admit(r *http.Request, route route) (caller access.Grant, err error) {
	if err := s.serves(route.venue); err != nil || route.reach == public {
		return caller, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestLimit)
	defer cancel()
	if caller, err = s.identify(ctx, r); err != nil {
		return caller, err
	}
	caller = caller.For(route.right)
	if err := need(caller, route.right); err != nil || len(caller.Environments) == 0 {
		return caller, err
	}
	switch route.reach {
	case narrowed:
		return caller, nil
	case itsEnvironment:
		return caller, within(caller, r.PathValue("environment"))
	case itsRun:
		id, _ := strconv.Atoi(r.PathValue("run"))
		run, err := s.Runs.Run(ctx, id)
		if errors.Is(err, deploy.ErrNotFound) || err == nil && !caller.Environments.Has(run.Environment) {
			return caller, outside(caller, "has no such run")
		}
		return caller, err
	}
	return caller, outside(caller, "this takes one for all environments")
}

// serves refuses what this daemon is not the place for.
func (s *Server) serves(venue venue) error {
	if venue == anyDaemon || venue == votersOrAlone && s.Lone {
		return nil
	}
	if whereToGo := s.NoVoter(); whereToGo != "" {
		return &Error{Code: NoVoter, Message: whereToGo}
	}
	return nil
}

// enter takes one of a limited number of places.
func enter(places chan struct{}, what string) (leave func(), err error) {
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	default:
		return nil, refuse(Busy, "this voter has %d %s, which is its limit; try another, or later", cap(places), what)
	}
}

// record notes a decision that the service has not made itself.
func (s *Server) record(ctx context.Context, caller access.Grant, decision deploy.Decision) error {
	if s.Lone {
		s.SignIn.Record(history.Event{Type: history.Decision, Action: decision.Action, Subject: decision.Subject, By: caller.Who(), Reason: decision.Reason})
		return nil
	}
	decision.At, decision.By = time.Now().UTC(), caller.Who()
	if err := s.Runs.Record(ctx, decision); err != nil {
		s.Log.Warn("a decision could not be recorded", "by", decision.By, "action", decision.Action, "subject", decision.Subject, "error", err)
		return fmt.Errorf("it is done, but could not be recorded: %w", err)
	}
	return nil
}
