package control

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"tend/internal/base/routine"
)

// retryInterval paces the attempts at a socket that cannot be made.
const retryInterval = time.Second

// Server answers on a state folder's socket.
type Server struct {
	stateDir string
	log      *slog.Logger
	http     *http.Server
	ctx      context.Context
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu sync.Mutex
	// socket is nil while there is none.
	socket *listener
}

// Serve does not fail: a disk with no room for the socket must not end enforcement. It keeps trying.
func Serve(stateDir string, daemon Daemon, log *slog.Logger) *Server {
	s := &Server{stateDir: stateDir, log: log, http: &http.Server{
		Handler: routesOf(daemon), ConnContext: withPeer, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.keepOpen()
	return s
}

func (s *Server) keepOpen() {
	err := s.open()
	if err == nil {
		return
	}
	s.log.Error("cannot open the control socket, so commands will not reach this daemon; will keep trying", "error", err)
	s.workers.Go(func() {
		for routine.Sleep(s.ctx, retryInterval) {
			if s.open() == nil {
				s.log.Info("the control socket is open")
				return
			}
		}
	})
}

func (s *Server) open() error {
	socket, err := listen(s.stateDir)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.socket = socket
	// It retries what is temporary, and otherwise ends only when it or the socket is closed.
	s.workers.Go(func() { _ = s.http.Serve(socket) })
	return nil
}

// Review makes the socket again if it has been removed. It must not be called beside Close.
func (s *Server) Review() {
	s.mu.Lock()
	socket := s.socket
	lost := socket != nil && !socket.isInPlace()
	if lost {
		s.socket = nil
	}
	s.mu.Unlock()
	if lost {
		s.log.Warn("the control socket has been removed, and is made again")
		socket.Close()
		s.keepOpen()
	}
}

// Close ends all connections.
func (s *Server) Close() {
	s.cancel()
	s.http.Close()
	s.workers.Wait()
}
