package voter

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"tend/internal/base/routine"
	"tend/internal/cluster/pki"
)

func (s *Server) serveRaft(listener net.Listener) {
	secure := s.config.Credentials.Server("http/1.1")
	general := secure.GetConfigForClient
	secure.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config, err := general(hello)
		if err == nil {
			config.VerifyConnection = func(state tls.ConnectionState) error { return state.PeerCertificates[0].VerifyHostname(pki.VoterName) }
		}
		return config, err
	}
	peers := etcdhttp.NewPeerHandler(s.etcd.Logger(), s.etcd)
	s.raft = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// etcd stops when it hears 410, so that is only for what is certain.
			switch holder := pki.HolderOf(r.TLS.PeerCertificates[0]); {
			case s.etcd.IsIDRemoved(holder.RaftID):
				http.Error(w, "no longer a voter or a learner", http.StatusGone)
			case !s.isPeer(r.Context(), holder):
				http.Error(w, "not a voter or a learner", http.StatusUnauthorized)
			default:
				peers.ServeHTTP(w, r)
			}
		}),
		ReadHeaderTimeout: 4 * s.config.Timing.Request(), IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelDebug),
	}
	go func() { s.fail(s.raft.Serve(tls.NewListener(impatientListener{listener}, secure))) }()
}

// isPeer reports whether a certificate is that of a present voter or learner.
func (s *Server) isPeer(ctx context.Context, holder pki.Holder) bool {
	id := types.ID(holder.RaftID)
	if !routine.IsClosed(s.etcd.ReadyNotify()) {
		// It has yet to catch up, and can go only by the certificate.
		return true
	}
	member := s.etcd.Cluster().Member(id)
	if member == nil {
		// A member that has fallen behind must be able to hear of newer ones from them.
		return s.etcd.Leader() == 0 || s.etcd.Leader() == id
	}
	node, err := s.lookup(ctx, member.Name, false)
	return err == nil && node.Key == pki.Fingerprint(holder.Key)
}

// impatientListener limits each write, as etcd's own does: a stream to a peer that has frozen must end, not block.
type impatientListener struct{ net.Listener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(rafthttp.DefaultConnWriteTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
