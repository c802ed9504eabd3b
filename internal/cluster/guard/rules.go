// Package guard decides what each node may ask of the store. What is not allowed here is refused.
package guard

import (
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"tend/internal/cluster/store"
)

// trusted reports whether a node holds a copy of the store, so that there is nothing to keep from it.
func trusted(node store.Node) bool { return node.RaftID != 0 }

// Method says whether a node may call one of etcd's methods. Nobody may change etcd's members or its auth from outside.
func Method(node store.Node, method string) error {
	switch method {
	case pb.KV_Range_FullMethodName, pb.KV_Put_FullMethodName, pb.KV_DeleteRange_FullMethodName, pb.KV_Txn_FullMethodName,
		pb.Watch_Watch_FullMethodName, pb.Lease_LeaseGrant_FullMethodName, pb.Lease_LeaseRevoke_FullMethodName,
		pb.Lease_LeaseKeepAlive_FullMethodName, pb.Lease_LeaseTimeToLive_FullMethodName:
		return nil
	case pb.KV_Compact_FullMethodName, pb.Lease_LeaseLeases_FullMethodName, pb.Maintenance_Status_FullMethodName,
		pb.Maintenance_Defragment_FullMethodName, pb.Maintenance_Alarm_FullMethodName, pb.Maintenance_Snapshot_FullMethodName:
		if trusted(node) {
			return nil
		}
	}
	return refuse(node, "call %s", method)
}

// Request says whether a node may send a message, to a method that it may call.
func Request(node store.Node, request proto.Message) error {
	if trusted(node) {
		return nil
	}
	switch r := request.(type) {
	case *pb.RangeRequest:
		return mayRead(node, r.GetKey(), r.GetRangeEnd())
	case *pb.PutRequest:
		if r.GetLease() != 0 {
			if err := mayUseLease(node, r.GetLease()); err != nil {
				return err
			}
		}
		return mayWrite(node, r.GetKey())
	case *pb.DeleteRangeRequest:
		if len(r.GetRangeEnd()) > 0 {
			return refuse(node, "delete a range of keys")
		}
		return mayWrite(node, r.GetKey())
	case *pb.TxnRequest:
		return mayTransact(node, r)
	case *pb.WatchRequest:
		if r.GetCancelRequest() != nil || r.GetProgressRequest() != nil {
			return nil
		}
		return mayRead(node, r.GetCreateRequest().GetKey(), r.GetCreateRequest().GetRangeEnd())
	case *pb.LeaseGrantRequest:
		return mayUseLease(node, r.GetID())
	case *pb.LeaseRevokeRequest:
		return mayUseLease(node, r.GetID())
	case *pb.LeaseKeepAliveRequest:
		return mayUseLease(node, r.GetID())
	case *pb.LeaseTimeToLiveRequest:
		return mayUseLease(node, r.GetID())
	}
	return refuse(node, "send a %T", request)
}

func mayTransact(node store.Node, txn *pb.TxnRequest) error {
	for _, compare := range txn.GetCompare() {
		if err := mayRead(node, compare.GetKey(), compare.GetRangeEnd()); err != nil {
			return err
		}
	}
	for _, branch := range [][]*pb.RequestOp{txn.GetSuccess(), txn.GetFailure()} {
		for _, op := range branch {
			if err := Request(node, requestOf(op)); err != nil {
				return err
			}
		}
	}
	return nil
}

func requestOf(op *pb.RequestOp) proto.Message {
	switch request := op.GetRequest().(type) {
	case *pb.RequestOp_RequestRange:
		return request.RequestRange
	case *pb.RequestOp_RequestPut:
		return request.RequestPut
	case *pb.RequestOp_RequestDeleteRange:
		return request.RequestDeleteRange
	case *pb.RequestOp_RequestTxn:
		return request.RequestTxn
	}
	return op
}

// mayRead wants the end after the key, since an end of one zero byte means that there is none.
func mayRead(node store.Node, key, end []byte) error {
	from, to := string(key), string(end)
	within := func(prefix string) bool {
		return strings.HasPrefix(from, prefix) && (to == "" || from <= to && to <= clientv3.GetPrefixRangeEnd(prefix))
	}
	if own, ok := store.ParseOwn(from); ok && own.Node == node.Name && within(store.Own{Class: own.Class, Subject: own.Subject, Node: own.Node}.Key()) {
		return nil
	}
	if within(store.PublicPrefix) || within(store.OwnPrefix) && !store.IsConfidential(from, to) {
		return nil
	}
	return refuse(node, "read from %.200q to %.200q", from, to)
}

func mayWrite(node store.Node, key []byte) error {
	if own, ok := store.ParseOwn(string(key)); !ok || own.Node != node.Name {
		return refuse(node, "write %.200q", key)
	}
	return nil
}

func mayUseLease(node store.Node, lease int64) error {
	if node.Serial <= 0 || store.LeaseOwner(lease) != node.Serial {
		return refuse(node, "use the lease %x, which is not its own", lease)
	}
	return nil
}

func refuse(node store.Node, format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, "the %s %s may not %s", node.Role, node.Name, fmt.Sprintf(format, args...))
}
