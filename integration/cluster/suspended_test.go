package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A sole voter that is suspended is still the raft leader when it wakes, and ends every lease that has run out meanwhile.
func TestASuspendedStoreCostsOnlyTheExportsOfTheDead(t *testing.T) {
	t.Parallel()
	// leaseLife is that of an export with the shortest grace.
	const leaseLife = 4 * time.Second
	l := newLab(t)
	collector := l.found("collector")
	collector.load(`collect file "${vars.root}/in/*" {}`)
	l.program = fmt.Sprintf(`export file "%s/${host.name}" { content = "up" }`, collector.path("in"))
	l.join("live", "--export-grace", "1s")
	token := collector.token("--no-vote")
	dead := l.add("dead", "--export-grace", "1s").start("--join", token)
	collector.awaitContent("in/live", "up")
	collector.awaitContent("in/dead", "up")

	collector.freeze()
	dead.kill()
	time.Sleep(leaseLife + time.Second)
	collector.thaw()
	collector.awaitGone("in/dead")
	collector.awaitContent("in/live", "up")
	if touched := strings.Count(collector.log(), collector.path("in/live")); touched != 1 {
		t.Errorf("the live node's file was changed %d times, want only its creation", touched)
	}
}
