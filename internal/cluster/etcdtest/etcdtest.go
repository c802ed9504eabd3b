// Package etcdtest runs a plain etcd inside a test, on Unix sockets in a temporary folder.
package etcdtest

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"tend/internal/cluster/store"
)

// Server is an etcd of one member.
type Server struct {
	t      testing.TB
	folder string
	etcd   *embed.Etcd
}

// Timing is that of every Server.
func Timing() store.Timing { return store.Timing{Heartbeat: store.DefaultHeartbeat} }

// Start runs a Server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	folder, err := os.MkdirTemp("", "etcd") //nolint:usetesting // A test's own folder may be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, folder: folder}
	t.Cleanup(func() {
		s.Stop()
		os.RemoveAll(folder)
	})
	s.Resume()
	return s
}

func (s *Server) socket(name string) []url.URL {
	return []url.URL{{Scheme: "unix", Path: filepath.Join(s.folder, name)}}
}

// Endpoint gives the address for clients.
func (s *Server) Endpoint() string { return s.socket("client")[0].String() }

// Stop makes an outage.
func (s *Server) Stop() {
	if s.etcd != nil {
		s.etcd.Close()
		s.etcd = nil
	}
}

// Resume ends an outage.
func (s *Server) Resume() {
	s.t.Helper()
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync, config.EnableGRPCGateway = filepath.Join(s.folder, "data"), true, false
	config.ListenClientUrls, config.AdvertiseClientUrls = s.socket("client"), s.socket("client")
	config.ListenPeerUrls, config.AdvertisePeerUrls = s.socket("peer"), s.socket("peer")
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.TickMs, config.ElectionMs = uint(Timing().Heartbeat.Milliseconds()), uint(Timing().Election().Milliseconds())
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	var err error
	if s.etcd, err = embed.StartEtcd(config); err != nil {
		s.t.Fatal(err)
	}
	<-s.etcd.Server.ReadyNotify()
}

// Connect is for store.Config.
func Connect(endpoint string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
}

// Conn connects as a node, until the test ends.
func (s *Server) Conn(node string) *store.Conn {
	conn := store.Open(store.Config{Node: node, Endpoints: []string{s.Endpoint()}, Connect: Connect, Timing: Timing()})
	s.t.Cleanup(conn.Close)
	return conn
}
