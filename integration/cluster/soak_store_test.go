//go:build system

package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/store"
)

// decisionsSort is the one sort of key that is meant to grow, until its limit.
const decisionsSort = "private/deploy/decisions"

// holdings has what the store holds now, for each sort of key. Unlike its file, that has no past changes and no free room.
type holdings map[string]holding

type holding struct{ keys, bytes int }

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
		held[sort] = holding{held[sort].keys + 1, held[sort].bytes + len(entry.Key) + len(entry.Value)}
	}
	return held
}

func (h holdings) String() string {
	var others holding
	for sort, held := range h {
		if sort != decisionsSort {
			others.keys, others.bytes = others.keys+held.keys, others.bytes+held.bytes
		}
	}
	return fmt.Sprintf("the decisions are %+v, and all other keys %+v", h[decisionsSort], others)
}

// compare allows each sort fewer new keys than there are swaps, and a tenth more for those that are kept for a time.
func (h holdings) compare(late holdings) error {
	var rises []error
	for _, sort := range slices.Sorted(maps.Keys(late)) {
		was, is := h[sort], late[sort]
		if sort != decisionsSort && (is.keys > was.keys+was.keys/10+5 || is.bytes > was.bytes+was.bytes/10+2000) {
			rises = append(rises, fmt.Errorf("in the store, %s rose from %+v to %+v", sort, was, is))
		}
	}
	return errors.Join(rises...)
}
