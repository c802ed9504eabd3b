package guard

import (
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"tend/internal/cluster/store"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const ownLease, otherLease = 7<<32 | 5, 8<<32 | 5

func client() store.Node { return store.Node{Name: "web", Serial: 7, Role: fleet.Client} }
func voter() store.Node  { return store.Node{Name: "one", Serial: 1, Role: fleet.Voter, RaftID: 9} }

func keyOf(node string) []byte {
	return []byte(store.Own{Class: "export", Subject: "file", Node: node, Name: "x"}.Key())
}

func confided(node string) string {
	return store.Own{Class: fleet.Confided, Subject: "summary", Node: node}.Key()
}

func put(r *pb.PutRequest) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: r}}
}

func nested(ops ...*pb.RequestOp) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: &pb.TxnRequest{Failure: ops}}}
}

func span(from, to string) *pb.RangeRequest {
	return &pb.RangeRequest{Key: []byte(from), RangeEnd: []byte(to)}
}

func prefix(text string) *pb.RangeRequest { return span(text, clientv3.GetPrefixRangeEnd(text)) }

func watch(r *pb.RangeRequest) *pb.WatchRequest {
	return &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: r.Key, RangeEnd: r.RangeEnd}}}
}

func TestWhatAClientMaySend(t *testing.T) {
	own, other := keyOf("web"), keyOf("db")
	for name, request := range map[string]proto.Message{
		"read a record":         span(store.NodeKey("db"), ""),
		"list what is public":   prefix(store.PublicPrefix),
		"list everyone's seats": prefix(store.ClassPrefix(store.SeatClass)),
		"read its own summary":  span(confided("web"), ""),
		"watch its own rings":   watch(prefix(confided("web"))),
		"watch a class":         watch(prefix(store.ClassPrefix("export"))),
		"cancel a watch":        &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{}}},
		"put":                   &pb.PutRequest{Key: own, Lease: ownLease, PrevKv: true},
		"put, keeping a lease":  &pb.PutRequest{Key: own, IgnoreLease: true},
		"delete":                &pb.DeleteRangeRequest{Key: own, PrevKv: true},
		"compare another's key": &pb.TxnRequest{Compare: []*pb.Compare{{Key: other}}, Success: []*pb.RequestOp{nested(put(&pb.PutRequest{Key: own}))}},
		"grant":                 &pb.LeaseGrantRequest{ID: ownLease},
		"renew":                 &pb.LeaseKeepAliveRequest{ID: ownLease},
		"ask about a lease":     &pb.LeaseTimeToLiveRequest{ID: ownLease, Keys: true},
		"revoke":                &pb.LeaseRevokeRequest{ID: ownLease},
	} {
		if err := Request(client(), request); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	readPrivate := &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: span(store.AuthorityKey, "")}}
	deleteOther := &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: other}}}
	for name, request := range map[string]proto.Message{
		"read the CA":                  span(store.AuthorityKey, ""),
		"list everyone's keys":         prefix(store.OwnPrefix),
		"read another's summary":       span(confided("web2"), ""),
		"read on from its own summary": span(confided("web"), confided("zebra")),
		"read up to the summaries":     span(store.AliveKey("web"), confided("db")),
		"watch the reports on deploys": watch(prefix(store.SubjectPrefix(deploy.ReportClass, "staging"))),
		"list all":                     prefix(store.Root),
		"read across the private part": span(store.OwnPrefix, store.PublicPrefix),
		"read to no end":               span(store.OwnPrefix, "\x00"),
		"read just past the end":       span(store.OwnPrefix, clientv3.GetPrefixRangeEnd(store.OwnPrefix)+"\x00"),
		"watch the CA":                 watch(span(store.AuthorityKey, "")),
		"watch to no end":              watch(span(store.OwnPrefix, "\x00")),
		"watch no key":                 watch(span("", "")),
		"an empty watch request":       &pb.WatchRequest{},
		"put another's key":            &pb.PutRequest{Key: other},
		"put under a longer name":      &pb.PutRequest{Key: keyOf("web2")},
		"put under another spelling":   &pb.PutRequest{Key: []byte(strings.Replace(string(own), "web", "%77eb", 1))},
		"put its own record":           &pb.PutRequest{Key: []byte(store.NodeKey("web"))},
		"read the CA by a put":         &pb.PutRequest{Key: []byte(store.AuthorityKey), PrevKv: true, IgnoreValue: true},
		"attach to another's lease":    &pb.PutRequest{Key: own, Lease: otherLease},
		"delete another's key":         &pb.DeleteRangeRequest{Key: other},
		"delete from its own key on":   &pb.DeleteRangeRequest{Key: own, RangeEnd: []byte{0}},
		"compare the CA":               &pb.TxnRequest{Compare: []*pb.Compare{{Key: []byte(store.AuthorityKey)}}},
		"compare to no end":            &pb.TxnRequest{Compare: []*pb.Compare{{Key: own, RangeEnd: []byte{0}}}},
		"read the CA in a txn":         &pb.TxnRequest{Failure: []*pb.RequestOp{readPrivate}},
		"put deep in a txn":            &pb.TxnRequest{Success: []*pb.RequestOp{nested(nested(put(&pb.PutRequest{Key: other})))}},
		"delete deep in a txn":         &pb.TxnRequest{Success: []*pb.RequestOp{nested(deleteOther)}},
		"an empty operation":           &pb.TxnRequest{Success: []*pb.RequestOp{{}}},
		"let etcd number a lease":      &pb.LeaseGrantRequest{},
		"grant another's lease":        &pb.LeaseGrantRequest{ID: otherLease},
		"renew another's lease":        &pb.LeaseKeepAliveRequest{ID: otherLease},
		"ask about another's lease":    &pb.LeaseTimeToLiveRequest{ID: otherLease},
		"revoke another's lease":       &pb.LeaseRevokeRequest{ID: otherLease},
		"compact":                      &pb.CompactionRequest{},
		"nothing":                      nil,
	} {
		if Request(client(), request) == nil {
			t.Errorf("a client may %s", name)
		}
		if err := Request(voter(), request); err != nil {
			t.Errorf("a voter may not %s: %v", name, err)
		}
	}
}

func TestMethods(t *testing.T) {
	for method, want := range map[string][2]bool{
		pb.KV_Txn_FullMethodName:                 {true, true},
		pb.KV_Compact_FullMethodName:             {false, true},
		pb.Lease_LeaseLeases_FullMethodName:      {false, true},
		pb.Maintenance_Snapshot_FullMethodName:   {false, true},
		pb.Maintenance_MoveLeader_FullMethodName: {false, false},
		pb.Cluster_MemberAdd_FullMethodName:      {false, false},
		pb.Auth_AuthEnable_FullMethodName:        {false, false},
		"/etcdserverpb.KV/NotYetInvented":        {false, false},
	} {
		if got := [2]bool{Method(client(), method) == nil, Method(voter(), method) == nil}; got != want {
			t.Errorf("%s is allowed to a client and a voter: %v, want %v", method, got, want)
		}
	}
}

func TestQuotaRefusesOnlyGrowth(t *testing.T) {
	usage, value := NewUsage(10000), make([]byte, 6000)
	first, second := keyOf("web"), append(keyOf("web"), '2')
	more := &pb.TxnRequest{Success: []*pb.RequestOp{nested(put(&pb.PutRequest{Key: second, Value: value}))}}
	usage.Note(keyOf("db"), value, false)
	if err := usage.admit(client(), more); err != nil {
		t.Errorf("another's keys count: %v", err)
	}
	usage.Note(first, value, false)
	if usage.admit(client(), more) == nil {
		t.Error("the quota can be exceeded")
	}
	usage.Note(second, value, false)
	for _, request := range []*pb.PutRequest{{Key: first, Value: value}, {Key: []byte(store.AliveKey("web")), Value: []byte("{}")}} {
		if err := usage.admit(client(), request); err != nil {
			t.Errorf("%s: %v", request.Key, err)
		}
	}
	usage.Note(first, nil, true)
	usage.Note(second, nil, true)
	if err := usage.admit(client(), more); err != nil {
		t.Errorf("deleted keys count: %v", err)
	}
}
