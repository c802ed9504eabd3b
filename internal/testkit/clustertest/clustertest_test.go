package clustertest

import (
	"testing"

	"tend/internal/model/fleet"
)

func TestTheStoreKeepsEachNodeToItsOwnKeys(t *testing.T) {
	node := Found(t)
	voter, client := node.Store(), Join(t, node, "web", nil).Store()
	changes := make(chan []fleet.Entry, 4)
	go voter.Follow(t.Context(), voter.OwnKey("test", "s", ""), func(entries []fleet.Entry, _ bool) { changes <- entries })
	<-changes

	key := client.OwnKey("test", "s", "web")
	for i, want := range []bool{true, false} {
		if landed, err := client.Commit(t.Context(), []fleet.Guard{{Key: key}}, fleet.Write{Key: key, Value: []byte("1")}); landed != want || err != nil {
			t.Errorf("commit %d: %v, %v", i, landed, err)
		}
	}
	if put := (<-changes)[0]; voter.Owner(put.Key) != "web" || string(put.Value) != "1" {
		t.Errorf("followed %+v", put)
	}
	if _, err := client.Commit(t.Context(), nil, fleet.Write{Key: key}); err != nil || (<-changes)[0].Version != 0 {
		t.Errorf("the deletion was not followed: %v", err)
	}
	if _, err := client.Commit(t.Context(), nil, fleet.Write{Key: fleet.Public + "x", Value: []byte("1")}); err == nil {
		t.Error("a client wrote a public key")
	}
	if _, err := client.Keys(t.Context(), fleet.Private); err == nil {
		t.Error("a client listed the private keys")
	}
}
