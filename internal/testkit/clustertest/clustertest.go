// Package clustertest runs real nodes of a cluster inside a test.
package clustertest

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"

	"tend/internal/cluster"
	"tend/internal/model/fleet"
)

// Found starts a cluster of one voter, named "voter", on a loopback address of its own, until the test ends.
func Found(t testing.TB) *cluster.Node {
	t.Helper()
	address := fmt.Sprintf("127.%d.%d.%d:7100", 1+rand.N(254), rand.N(256), 1+rand.N(254))
	return start(t, cluster.Config{Name: "voter", Init: true, Listen: address})
}

// Join adds a client.
func Join(t testing.TB, voter *cluster.Node, name string, labels map[string]string) *cluster.Node {
	t.Helper()
	invitation, err := voter.Admin().Invite(t.Context(), fleet.TokenOrder{Terms: fleet.Terms{Labels: labels, NoVote: true}, TTL: fleet.Never})
	if err != nil {
		t.Fatal(err)
	}
	return start(t, cluster.Config{Name: name, Token: func() (string, error) { return invitation.Text, nil }})
}

func start(t testing.TB, config cluster.Config) *cluster.Node {
	t.Helper()
	config.StateDir, config.Lasting, config.Log = t.TempDir(), true, slog.New(slog.DiscardHandler)
	node, err := cluster.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	return node
}
