package cluster

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func errOf[T any](_ T, err error) error { return err }

func ownKey(class, node string) string {
	return store.Own{Class: class, Subject: "s", Node: node}.Key()
}

// watch gives the stream once the server has answered, and how it has.
func (l *lab) watch(client *clientv3.Client, prefix string) (pb.Watch_WatchClient, error) {
	stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(l.ctx)
	if err != nil {
		return nil, err
	}
	create := &pb.WatchCreateRequest{Key: []byte(prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(prefix))}
	// Recv reports what makes this fail.
	_ = stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}})
	return stream, errOf(stream.Recv())
}

func (l *lab) awaitCut(stream pb.Watch_WatchClient) {
	l.Helper()
	for {
		if _, err := stream.Recv(); status.Code(err) == codes.Unavailable {
			return
		} else if err != nil {
			l.Fatalf("the watch ended with %v", err)
		}
	}
}

// raftStatus gives the answer of a voter's raft port, or zero if the handshake fails.
func (p *peer) raftStatus(secure *tls.Config) int {
	transport := &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}
	request, err := http.NewRequestWithContext(p.ctx, http.MethodGet, "https://"+store.RaftAddress(p.config.Listen)+"/members", nil)
	p.check(err)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

// readAs reads a public key from a voter.
func (p *peer) readAs(secure *tls.Config) error {
	client, err := store.Dial(p.config.Listen, secure, p.member.conn.Timing())
	p.check(err)
	defer client.Close()
	return errOf(pb.NewKVClient(client.ActiveConnection()).Range(p.ctx, &pb.RangeRequest{Key: []byte(store.SettingsKey)}))
}

func (p *peer) authority() (authority pki.Authority) {
	p.Helper()
	response, err := p.clientOf(p).Get(p.ctx, store.AuthorityKey)
	p.check(err)
	p.check(json.Unmarshal(response.Kvs[0].Value, &authority))
	return authority
}

// issued gives credentials with a new key, that trust the voter's CA.
func (p *peer) issued(by pki.Authority, name string, raftID uint64, at time.Time) *pki.Credentials {
	p.Helper()
	key := pki.NewKey()
	public, err := key.Public()
	p.check(err)
	certificate, err := by.Issue(name, public, raftID, at)
	p.check(err)
	var credentials pki.Credentials
	p.check(credentials.Set(pki.Papers{Key: key, Certificate: certificate, Trust: p.dossier().Charter.Trust}))
	return &credentials
}

func TestClientIsConfined(t *testing.T) {
	l := newLab(t)
	config := l.config("a")
	config.Init, config.limits.Node = true, 1<<20
	a := l.start(config)
	web := a.admit("web", fleet.Terms{NoVote: true, Labels: map[string]string{"role": "web"}})
	client, ctx := web.clientOf(a), l.ctx
	foreign, _, err := a.member.conn.Grant(ctx, 600)
	l.check(err)
	own, _, err := web.member.conn.Grant(ctx, 600)
	l.check(err)
	l.check(errOf(client.Put(ctx, ownKey("share", "web"), "1", clientv3.WithLease(own))))
	l.check(errOf(client.KeepAliveOnce(ctx, own)))
	l.check(errOf(l.watch(client, store.ClassPrefix("export"))))

	snapshot, err := pb.NewMaintenanceClient(client.ActiveConnection()).Snapshot(ctx, &pb.SnapshotRequest{})
	l.check(err)
	ranged, err := pb.NewKVClient(client.ActiveConnection()).RangeStream(ctx, &pb.RangeRequest{Key: []byte(store.AuthorityKey)})
	l.check(err)
	nested := clientv3.OpTxn(nil, []clientv3.Op{clientv3.OpGet(store.AuthorityKey)}, nil)
	for what, err := range map[string]error{
		"read the CA's key":         errOf(client.Get(ctx, store.AuthorityKey)),
		"read it in a txn":          errOf(client.Txn(ctx).Then(nested).Commit()),
		"read it as a stream":       errOf(ranged.Recv()),
		"read on from its own key":  errOf(client.Get(ctx, ownKey("share", "web"), clientv3.WithFromKey())),
		"watch the private part":    errOf(l.watch(client, store.PrivatePrefix)),
		"take a snapshot":           errOf(snapshot.Recv()),
		"write another's key":       errOf(client.Put(ctx, ownKey("share", "a"), "1")),
		"delete another's key":      errOf(client.Delete(ctx, store.AliveKey("a"))),
		"raise its labels":          errOf(client.Put(ctx, store.NodeKey("web"), "{}")),
		"have them raised":          web.member.registry.Relabel(ctx, fleet.Relabelling{Name: "web", Labels: map[string]string{"role": "db"}}),
		"make a token":              errOf(web.member.registry.Invite(ctx, fleet.TokenOrder{TTL: fleet.Never})),
		"join as another":           errOf(desk.Join.Ask(ctx, client.ActiveConnection(), desk.Application{Name: "other"})),
		"end another's lease":       errOf(client.Revoke(ctx, foreign)),
		"renew another's lease":     errOf(client.KeepAliveOnce(ctx, foreign)),
		"look at another's lease":   errOf(client.TimeToLive(ctx, foreign)),
		"attach to another's lease": errOf(client.Put(ctx, ownKey("share", "web"), "1", clientv3.WithLease(foreign))),
		"add a member":              errOf(client.MemberAdd(ctx, []string{"https://" + store.RaftAddress(web.config.Listen)})),
		"compact":                   errOf(client.Compact(ctx, 1)),
		"turn etcd's auth on":       errOf(client.AuthEnable(ctx)),
	} {
		if status.Code(err) != codes.PermissionDenied {
			t.Errorf("an attempt to %s gives %v", what, err)
		}
	}
	if _, err := client.Put(ctx, ownKey("export", "web"), strings.Repeat("x", 1<<20)); err == nil || !strings.Contains(err.Error(), "quota") {
		t.Errorf("a write beyond the quota gives %v", err)
	}
	if _, err := desk.Describe.Do(ctx, web.member.conn, desk.Description{Address: "no such/host:1"}); err == nil {
		t.Error("a bad address is recorded")
	}
	if got := a.raftStatus(web.member.credentials.Client()); got != 0 {
		t.Errorf("the raft port answers a client with %d", got)
	}
	if got := a.raftStatus(a.member.credentials.Client()); got != http.StatusOK {
		t.Errorf("the raft port answers a voter with %d", got)
	}
}

func TestStrangersAreRefused(t *testing.T) {
	l := newLab(t)
	a := l.found()
	authority, raftID, now := a.authority(), a.dossier().Node.RaftID, time.Now()
	foreign, err := pki.NewAuthority(now)
	l.check(err)
	text, _ := a.token(fleet.Terms{})()
	token, err := pki.ParseToken(text)
	l.check(err)
	nameless := a.member.credentials.Client()
	nameless.GetClientCertificate = nil
	l.check(a.readAs(a.member.credentials.Client()))

	for who, c := range map[string]struct {
		secure *tls.Config
		api    codes.Code
		raft   int
	}{
		"no certificate":              {nameless, codes.Unavailable, 0},
		"another CA's":                {a.issued(foreign, "a", raftID, now).Client(), codes.Unavailable, 0},
		"an expired one":              {a.issued(authority, "a", raftID, now.Add(-2*pki.Lifetime)).Client(), codes.Unavailable, 0},
		"a token":                     {token.Client(func() {}), codes.PermissionDenied, 0},
		"a voter's name, another key": {a.issued(authority, "a", raftID, now).Client(), codes.PermissionDenied, http.StatusUnauthorized},
		"a voter that never was":      {a.issued(authority, "x", 99, now).Client(), codes.PermissionDenied, http.StatusUnauthorized},
	} {
		if err := a.readAs(c.secure); status.Code(err) != c.api {
			t.Errorf("%s reads with %v", who, err)
		}
		if got := a.raftStatus(c.secure); got != c.raft {
			t.Errorf("%s gets %d from the raft port, want %d", who, got, c.raft)
		}
	}
}

func TestClientCannotPoseAsVoter(t *testing.T) {
	l := newLab(t)
	a := l.found()
	for raftID, believed := range map[uint64]bool{0: false, 5: true} {
		listener, err := tls.Listen("tcp", l.config("").Listen, a.issued(a.authority(), "web", raftID, time.Now()).Server("h2"))
		l.check(err)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_ = conn.(*tls.Conn).HandshakeContext(l.ctx)
				conn.Close()
			}
		}()
		conn, err := (&tls.Dialer{Config: a.member.credentials.Client()}).DialContext(l.ctx, "tcp", listener.Addr().String())
		if err == nil {
			conn.Close()
		}
		if listener.Close(); (err == nil) != believed {
			t.Errorf("a server with the raft ID %d gives %v", raftID, err)
		}
	}
}

func TestRemovedNodeIsLockedOut(t *testing.T) {
	l := newLab(t)
	a := l.found()
	web := a.admit("web", fleet.Terms{})
	client, admin := web.clientOf(a), a.clientOf(a)
	lease, _, err := web.member.conn.Grant(l.ctx, 600)
	l.check(err)
	for class, lease := range map[string]clientv3.LeaseID{"export": lease, "seat": lease, "lock": clientv3.NoLease} {
		l.check(errOf(client.Put(l.ctx, ownKey(class, "web"), "1", clientv3.WithLease(lease))))
	}
	stream, err := l.watch(client, store.ClassPrefix("export"))
	l.check(err)

	l.check(a.Admin().Remove(l.ctx, "web"))
	l.awaitCut(stream)
	for class, want := range map[string]int64{"export": 0, "seat": 1, "lock": 0} {
		if response, err := admin.Get(l.ctx, ownKey(class, "web")); err != nil || response.Count != want {
			t.Errorf("its %s is left as %v: %v", class, response, err)
		}
	}
	// Another node of the same name does not let the old key back in.
	for range 2 {
		if _, err := client.Put(l.ctx, ownKey("export", "web"), "1"); !errors.Is(err, store.ErrRemoved) {
			t.Errorf("a write gives %v", err)
		}
		if _, err := desk.Renew.Ask(l.ctx, client.ActiveConnection(), struct{}{}); !errors.Is(err, store.ErrRemoved) {
			t.Errorf("a renewal gives %v", err)
		}
		if _, found, _ := a.member.registry.Node(l.ctx, "web"); !found {
			a.admit("web", fleet.Terms{})
		}
	}
}

func TestDemotedVoterLosesItsRights(t *testing.T) {
	l := newLab(t)
	a := l.found()
	b, c := a.admit("b", fleet.Terms{}), a.admit("c", fleet.Terms{})
	b.awaitVote()
	c.awaitVote()
	kept := map[*peer]*pki.Credentials{}
	streams := map[[2]*peer]pb.Watch_WatchClient{}
	nodes := []*peer{a, b, c}
	for _, node := range nodes {
		kept[node] = &pki.Credentials{}
		l.check(kept[node].Set(node.member.credentials.Papers()))
		for _, voter := range nodes {
			l.await("a voter's watch", func() bool {
				stream, err := l.watch(node.clientOf(voter), store.PrivatePrefix)
				streams[[2]*peer{node, voter}] = stream
				return err == nil
			})
		}
	}
	l.check(errOf(a.Admin().Configure(l.ctx, fleet.Settings{Voters: 1})))
	var last *peer
	l.await("one voter", func() bool {
		nodes := slices.DeleteFunc(slices.Clone(nodes), func(p *peer) bool { return p.member.credentials.Holder().RaftID == 0 })
		last = nodes[0]
		return len(nodes) == 1
	})
	for _, node := range slices.DeleteFunc(nodes, func(p *peer) bool { return p == last }) {
		l.awaitCut(streams[[2]*peer{node, last}])
		if got := last.raftStatus(kept[node].Client()); got != http.StatusGone {
			t.Errorf("its old certificate gets %d from the raft port", got)
		}
		client, err := store.Dial(last.config.Listen, kept[node].Client(), last.member.conn.Timing())
		l.check(err)
		if _, err := client.Get(l.ctx, store.AuthorityKey); status.Code(err) != codes.PermissionDenied {
			t.Errorf("its old certificate reads the CA's key with %v", err)
		}
		client.Close()
	}
}
