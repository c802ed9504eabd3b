//go:build system

package cluster

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/store"
	"tend/internal/model/deploy"
)

// growing has the sorts of key that take more than a soak to reach their limits: 20,000 decisions,
// a ring of samples of the fleet, and the tokens of the last week.
var growing = []string{"private/deploy/decisions", "private/timeline", "private/tokens"}

// keptRollbacks is how many an environment lists, in records that each step of a run writes again.
const keptRollbacks = 100

// age fills that list, as long use would, on a node that is alone. A restore then gives it a store that this burst has not stretched.
func (n *node) age() {
	n.Helper()
	n.awaitReports(func(deploy.Report) bool { return true })
	n.wantRun(n.deploy(markProgram), deploy.Applied, "")
	for range keptRollbacks {
		n.wantRun(n.deploy(markProgram+"\n# later"), deploy.Applied, "")
		n.tend("rollback", "--yes")
	}
	n.tend("cluster", "backup", n.path("backup"))
	n.stop()
	n.tend("cluster", "restore", n.path("backup"))
	for _, former := range n.glob("state/cluster.before-*") {
		n.check(os.RemoveAll(former))
	}
	n.start()
}

// holdings has what the store holds now, for each sort of key. Unlike its file, that has no past changes and no free room.
type holdings map[string]holding

type holding struct{ keys, bytes int }

func (h holding) plus(more holding) holding { return holding{h.keys + more.keys, h.bytes + more.bytes} }

// sortOf leaves out the parts of a key that vary: all after a node's class, or after a folder of the deploys.
func sortOf(key string) string {
	parts := strings.Split(strings.TrimPrefix(key, store.Root), "/")
	if parts[0] != "own" && parts[1] == "deploy" {
		return strings.Join(parts[:3], "/")
	}
	return strings.Join(parts[:2], "/")
}

func (n *node) holdings() holdings {
	n.Helper()
	backup, err := archive.Open(strings.NewReader(n.tend("cluster", "backup", "-")), nil)
	n.check(err)
	held := holdings{}
	for entry, err := range backup.Entries() {
		n.check(err)
		sort := sortOf(entry.Key)
		held[sort] = held[sort].plus(holding{1, len(entry.Key) + len(entry.Value)})
	}
	return held
}

func (h holdings) String() string {
	sums := map[bool]holding{}
	for sort, held := range h {
		grows := slices.Contains(growing, sort)
		sums[grows] = sums[grows].plus(held)
	}
	return fmt.Sprintf("%q are %+v, and all other keys %+v", growing, sums[true], sums[false])
}

// compare allows each sort fewer new keys than there are swaps, and a tenth more for those that are kept for a time.
func (h holdings) compare(late holdings) error {
	var rises []error
	for _, sort := range slices.Sorted(maps.Keys(late)) {
		was, is := h[sort], late[sort]
		if !slices.Contains(growing, sort) && (is.keys > was.keys+was.keys/10+5 || is.bytes > was.bytes+was.bytes/10+2000) {
			rises = append(rises, fmt.Errorf("in the store, %s rose from %+v to %+v", sort, was, is))
		}
	}
	return errors.Join(rises...)
}
