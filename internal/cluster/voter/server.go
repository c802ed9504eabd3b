// Package voter runs a member of the embedded etcd, behind listeners of our own.
package voter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"google.golang.org/grpc"

	"tend/internal/base/routine"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

// Config describes a member.
type Config struct {
	Name string
	// Dir holds its copy of the store.
	Dir string
	// Listen is where it serves nodes, with raft on the next port. Address is how others reach that.
	Listen, Address string
	// Founding is set to start a new store. Otherwise a member with no data joins Peers, which include it.
	Founding    bool
	Epoch       store.Epoch
	Peers       []store.Peer
	Credentials *pki.Credentials
	Timing      store.Timing
	Limits      Limits
	// Desk and Lines have the calls and the streams to serve beside etcd's.
	Desk  []grpc.MethodDesc
	Lines []grpc.StreamDesc
	Log   *slog.Logger
}

// Limits are in bytes. Zero stands for the default.
type Limits struct {
	Store int64
	// Node is what each client may keep.
	Node int
}

// The failures that a node can do something about.
var (
	ErrDamaged  = errors.New("this node's copy of the store is damaged or cannot be written")
	ErrPorts    = errors.New("cannot open a voter's ports")
	ErrNoRoom   = errors.New("too little disk space to vote")
	ErrExpelled = errors.New("this node has been taken out of raft")
)

// Server is a running member.
type Server struct {
	config Config
	etcd   *etcdserver.EtcdServer
	api    *grpc.Server
	raft   *http.Server
	// hasEtcd is closed once etcd is set, for what etcd itself calls.
	hasEtcd chan struct{}
	// ctx ends, with the reason, when the member stops or fails.
	ctx  context.Context
	fail context.CancelCauseFunc
	// maimed is set once a fatal error has ended one of etcd's goroutines.
	maimed atomic.Bool
}

// Start opens the ports and the data. It does not wait for a quorum, but a member with no data must reach a peer.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	var listeners [2]net.Listener
	for i, address := range []string{config.Listen, store.RaftAddress(config.Listen)} {
		if listeners[i], err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrPorts, err)
		}
		defer func() {
			if err != nil {
				listeners[i].Close()
			}
		}()
	}
	s := &Server{config: config, hasEtcd: make(chan struct{})}
	s.ctx, s.fail = context.WithCancelCause(context.Background())
	if err := s.open(ctx); err != nil {
		s.fail(err)
		return nil, err
	}
	s.serveRaft(listeners[1])
	s.serveAPI(listeners[0])
	s.etcd.GoAttach(func() {
		<-s.etcd.StoppingNotify()
		s.fail(ErrExpelled)
		s.closePorts()
	})
	if routine.IsClosed(s.etcd.StoppingNotify()) {
		// It may have stopped before anything could be attached.
		s.fail(ErrExpelled)
	}
	return s, nil
}

// Attend runs work until the member stops. etcd closes its data, which it would be fatal to read afterwards, only once work has returned.
func (s *Server) Attend(work func(context.Context)) { s.etcd.GoAttach(func() { work(s.ctx) }) }

// closePorts also waits for the requests under way. A build has none.
func (s *Server) closePorts() {
	if s.api != nil {
		// Raft's port goes first: after a fatal error a request may never end, and the next member needs both.
		s.raft.Close()
		s.api.Stop()
	}
}

// open runs etcd's start in a goroutine of its own, which a fatal error may end or leave waiting.
func (s *Server) open(ctx context.Context) error {
	if err := checkData(s.config.Dir); err != nil {
		return err
	}
	if err := cmp.Or(checkRoom(s.config.Dir), s.SavePapers()); err != nil {
		return err
	}
	opened, ended := make(chan *etcdserver.EtcdServer), make(chan struct{})
	go func() {
		defer close(ended)
		defer func() {
			if fault := recover(); fault != nil {
				s.fail(fmt.Errorf("%w: %v", ErrDamaged, fault))
			}
		}()
		existed := HasData(s.config.Dir)
		etcd, err := etcdserver.NewServer(s.etcdConfig())
		if err != nil {
			if existed {
				err = fmt.Errorf("%w: %w", ErrDamaged, err)
			}
			s.fail(err)
			return
		}
		etcd.Start()
		select {
		case opened <- etcd:
		case <-s.ctx.Done():
			etcd.HardStop()
		}
	}()
	select {
	case s.etcd = <-opened:
		close(s.hasEtcd)
		return nil
	case <-s.ctx.Done():
		return s.Err()
	case <-ctx.Done():
		// The caller may go on to use the folder. Only a member that waits for its peers takes longer than this.
		s.fail(ctx.Err())
		within(3*time.Second, func() { <-ended })
		return ctx.Err()
	}
}

// Etcd gives the member itself, with no guard before it.
func (s *Server) Etcd() *etcdserver.EtcdServer { return s.etcd }

// Done is closed when the member has failed, or has been stopped.
func (s *Server) Done() <-chan struct{} { return s.ctx.Done() }

// Err says why Done is closed.
func (s *Server) Err() error { return context.Cause(s.ctx) }

// Stop hands raft's leadership over if it can do so quickly, and closes the ports and the data.
func (s *Server) Stop() {
	if s.ctx.Err() == nil {
		within(s.config.Timing.Election(), func() {
			if err := s.etcd.TryTransferLeadershipOnShutdown(); err != nil {
				s.config.Log.Debug("raft's leadership was not handed over", "error", err)
			}
		})
	}
	s.fail(errors.New("stopped"))
	limit := 10 * time.Second
	if errors.Is(s.Err(), ErrDamaged) {
		// After a fatal error etcd may never stop, nor a request end. What is left of it must neither lead raft nor write.
		limit = time.Second
		within(limit, s.etcd.PauseSending)
		go s.etcd.HardStop()
	}
	stopped := within(limit, func() {
		s.closePorts()
		s.etcd.HardStop()
	})
	if !stopped && s.maimed.Load() {
		go s.dismantle()
	}
}

func within(limit time.Duration, work func()) (finished bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
