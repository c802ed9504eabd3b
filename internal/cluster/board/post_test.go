package board

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func client(t *testing.T, server *etcdtest.Server) *clientv3.Client {
	c, err := etcdtest.Connect(server.Endpoint())
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// tap is a node's link to the store, which a test can watch and cut.
type tap struct {
	*store.Conn
	// intercept, if set, stands in for each unary call.
	intercept atomic.Pointer[func(request any, call func() error) error]
}

func newTap(t *testing.T, node string, endpoint string) *tap {
	link := &tap{}
	interceptor := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		call := func() error { return invoke(ctx, method, request, reply, conn, options...) }
		if intercept := link.intercept.Load(); intercept != nil {
			return (*intercept)(request, call)
		}
		return call()
	}
	link.Conn = store.Open(store.Config{Node: node, Endpoints: []string{endpoint}, Timing: etcdtest.Timing(), Connect: func(endpoint string) (*clientv3.Client, error) {
		return clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(interceptor)}})
	}})
	t.Cleanup(link.Close)
	return link
}

func (link *tap) set(intercept func(request any, call func() error) error) {
	link.intercept.Store(&intercept)
}

func TestLargeBatchesLandAndBadPostingsFailAlone(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "web", etcdtest.Start(t).Conn("web"))
	text := func(length int) string { return `"` + strings.Repeat("x", length-2) + `"` }
	postings := []fleet.Posting{posting("/large", text(fleet.MostBytes+1), 0), posting(text(mostKeyBytes), "1", 0), posting("/bad", `1,"x":2`, 0)}
	refusals, want := []string{"1048577 bytes, and the limit is 1048576", "name of this export is too long", "not JSON"}, bodies{}
	for i := range 300 {
		name, body := fmt.Sprint("/", i), fmt.Sprint(i)
		if i >= 297 {
			body = text(fleet.MostBytes)
		}
		postings, want["web "+name] = append(postings, posting(name, `"superseded"`, 0), posting(name, body, 0)), body
	}
	for i := range 70 {
		postings = append(postings, fleet.Posting{Address: fleet.Address{Topic: fleet.Topic{Class: fleet.Shares, Subject: fmt.Sprint(i)}}, Body: []byte("1")})
	}
	v := p.view(files)
	for i, err := range p.Post(t.Context(), postings) {
		if i >= len(refusals) {
			check(t, err)
		} else if err == nil || !strings.Contains(err.Error(), refusals[i]) {
			t.Errorf("posting %d gave %v, want %q", i, err, refusals[i])
		}
	}
	v.expect(want)
}

func TestAnAttemptThatWasGivenUpCannotLandAfterALaterPost(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	link := newTap(t, "web", server.Endpoint())
	p := newPeer(t, "web", link.Conn)
	p.post(posting("/other", "0", 0))

	var delayed *pb.TxnRequest
	ctx, giveUp := context.WithCancel(t.Context())
	link.set(func(request any, call func() error) error {
		if txn, ok := request.(*pb.TxnRequest); ok && delayed == nil {
			delayed = txn
			giveUp()
		}
		return call()
	})
	if p.Post(ctx, []fleet.Posting{posting("/a", "1", 0)})[0] == nil {
		t.Fatal("the attempt was not given up")
	}
	// It may yet land, so there is something to withdraw.
	p.expectPosted(posting("/a", "", 0), false, true)
	p.post(posting("/a", "", 0))
	p.expectPosted(posting("/a", "", 0), true, false)

	response, err := pb.NewKVClient(client(t, server).ActiveConnection()).Txn(t.Context(), delayed)
	if check(t, err); response.Succeeded {
		t.Error("the old attempt landed")
	}
}

func TestAChangeCostsInProportionToItself(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	link := newTap(t, "lb", server.Endpoint())
	web, lb := newPeer(t, "web", server.Conn("web")), newPeer(t, "lb", link.Conn)
	var postings []fleet.Posting
	want := bodies{}
	for i := range 1500 {
		postings, want[fmt.Sprint("web /", i)] = append(postings, posting(fmt.Sprint("/", i), "0", 0)), "0"
	}
	web.post(postings...)
	old := lb.view(files)
	old.await(want)
	check(t, lb.save())
	lb.cache.saving.Lock()
	defer lb.cache.saving.Unlock()

	link.set(func(request any, call func() error) error {
		if list, ok := request.(*pb.RangeRequest); ok && strings.HasPrefix(string(list.Key), topicPrefix(files)) {
			t.Error("the topic was listed again")
		}
		return call()
	})
	// As in a reload.
	v := lb.view(files)
	old.Close()
	web.post(posting("/7", "1", 0))
	want["web /7"] = "1"
	v.await(want)
	if taken, _ := v.counts(); taken != len(postings)+1 {
		t.Errorf("%d notices were taken, want all once and then one", taken)
	}
	if rows := lb.takeUnsaved(false); len(rows) != 2 {
		t.Errorf("%d rows are to be saved, want the entry and the head", len(rows))
	}
	lb.locked(func() {
		if len(lb.tables) != 1 {
			t.Errorf("the collector has %d tables, but has followed one topic and not read the roster", len(lb.tables))
		}
	})()
}

func TestWhatOthersWriteCannotBreakAFollower(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd := client(t, server)
	for key, value := range map[string]string{"odd/binary": "\xff\n\x00", "odd/empty": "", "no-name": "1", "odd/" + strings.Repeat("x", 40_000): "1"} {
		_, err := etcd.Put(t.Context(), topicPrefix(files)+key, value)
		check(t, err)
	}
	p := newPeer(t, "lb", server.Conn("lb"))
	want := bodies{"odd binary": "null", "odd empty": "null"}
	p.view(files).await(want)
	p.close()
	p.plan(unreachable(t, "lb")).view(files).expect(want)
}
