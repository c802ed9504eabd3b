package cluster

import (
	"testing"

	"tend/internal/model/fleet"
)

const leadsTheVoters = "this node now leads the voters"

func TestACleanStopHandsRaftOver(t *testing.T) {
	t.Parallel()
	l := newLab(t, "--heartbeat", "200ms")
	nodes := l.form("a", "b", "c")
	nodes[2].kill()
	nodes[0].awaitFooting("a voter down", func(f fleet.Footing) bool { return f.VotersAlive == 2 })
	// Once a has gone there is no quorum, so b can come to lead in no other way.
	nodes[0].stop()
	nodes[1].awaitLog(leadsTheVoters)
}
