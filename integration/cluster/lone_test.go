package cluster

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestALoneNodeKeepsNothingForACluster(t *testing.T) {
	t.Parallel()
	n := newLab(t).add("solo")
	n.address = ""
	n.start()
	n.load(`file "${vars.root}/out" { content = host.name }`)
	n.awaitContent("out", "solo")
	n.restart()
	n.converged()
	n.stop()
	if _, err := os.Stat(n.path("state/known")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the state folder has a cache of the cluster: %v", err)
	}
}
