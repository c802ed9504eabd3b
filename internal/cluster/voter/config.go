package voter

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/features"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/host/durable"
)

const (
	defaultStoreBytes = 2 << 30
	defaultNodeBytes  = 64 << 20
	// mostTxnOps is above etcd's default of 128, which callers keep to for the sake of an external etcd.
	mostTxnOps = 1024
	// mostStreams bounds the requests and watch streams that one connection has open.
	mostStreams = 1024
)

// FounderID gives the raft ID that etcd will choose for a founder.
func FounderID(name, address string, papers pki.Papers, epoch store.Epoch) uint64 {
	return uint64(membership.NewMember(name, types.URLs{store.RaftURL(address)}, clusterToken(papers, epoch), nil).ID)
}

// clusterToken gives each epoch of each cluster IDs of its own.
func clusterToken(papers pki.Papers, epoch store.Epoch) string {
	return papers.Trust[0] + strconv.FormatInt(epoch.Base, 10)
}

func (s *Server) pairFile() string  { return filepath.Join(s.config.Dir, "raft.pem") }
func (s *Server) trustFile() string { return filepath.Join(s.config.Dir, "trust.pem") }

// SavePapers writes the present credentials for etcd to dial its peers with.
// It reads the certificate for each handshake, but the trusted CAs only at its start.
func (s *Server) SavePapers() error {
	papers := s.config.Credentials.Papers()
	return cmp.Or(
		durable.MakeFolder(s.config.Dir),
		durable.Write(s.pairFile(), []byte(papers.Certificate+string(papers.Key)), 0o600),
		durable.Write(s.trustFile(), []byte(strings.Join(papers.Trust, "")), 0o600),
	)
}

func (s *Server) etcdConfig() config.ServerConfig {
	own := types.URLs{store.RaftURL(s.config.Address)}
	peers := types.URLsMap{}
	for _, peer := range s.config.Peers {
		peers[peer.Name] = types.URLs{store.RaftURL(peer.Address)}
	}
	peers[s.config.Name] = own
	timing, logger := s.config.Timing, s.logger()
	return config.ServerConfig{
		Name: s.config.Name, DataDir: s.config.Dir, Logger: logger,
		PeerURLs: own, ClientURLs: types.URLs{{Scheme: "https", Host: s.config.Address}},
		InitialPeerURLsMap: peers, InitialClusterToken: clusterToken(s.config.Credentials.Papers(), s.config.Epoch), NewCluster: s.config.Founding,
		PeerTLSInfo: transport.TLSInfo{CertFile: s.pairFile(), KeyFile: s.pairFile(), TrustedCAFile: s.trustFile(), ServerName: pki.VoterName},

		TickMs: uint(timing.Heartbeat.Milliseconds()), ElectionTicks: int(timing.Election() / timing.Heartbeat), InitialElectionTickAdvance: true, PreVote: true,
		// The steward checks each change against fresh probes. etcd's check would add five seconds to every step.
		StrictReconfigCheck: false, MaxLearners: 1,

		// Raft keeps this many entries in memory.
		SnapshotCount: 2000, SnapshotCatchUpEntries: 1000, MaxSnapFiles: 2, MaxWALFiles: 2,
		QuotaBackendBytes: cmp.Or(s.config.Limits.Store, defaultStoreBytes), BackendFreelistType: bolt.FreelistMapType,
		MaxTxnOps: mostTxnOps, MaxRequestBytes: store.MostRequestBytes, MaxConcurrentStreams: mostStreams,

		WarningApplyDuration: time.Second, WarningUnaryRequestDuration: time.Second, DowngradeCheckTime: time.Minute,
		V2Deprecation: config.V2DeprDefault, ServerFeatureGate: features.NewDefaultServerFeatureGate(s.config.Name, logger),
	}
}
