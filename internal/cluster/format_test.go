package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func TestAClusterOfANewerFormatIsLeftAsItIs(t *testing.T) {
	l := newLab(t)
	a := l.found()
	b := a.admit("b", fleet.Terms{NoVote: true})
	client := a.clientOf(a)
	records := func() []byte {
		keys, _, err := store.List(l.ctx, client, store.PublicPrefix)
		l.check(err)
		var all []byte
		for _, key := range keys {
			all = fmt.Appendf(all, "%s %s\n", key.Key, key.Value)
		}
		return all
	}
	_, err := client.Put(l.ctx, store.EpochKey, `{"base": 0, "format": 2}`)
	l.check(err)
	for _, node := range []*peer{a, b} {
		l.await("the node to say why it is out of contact", func() bool {
			f := node.Footing()
			return !f.Connected && strings.Contains(f.Error, "the cluster has format 2")
		})
		if advice := fmt.Sprint(node.Footing().Warnings); strings.Contains(advice, "cluster recover") {
			t.Errorf("it advises %s", advice)
		}
	}

	before := records()
	soon, cancel := context.WithTimeout(l.ctx, a.member.conn.Timing().Election())
	defer cancel()
	if err := a.Admin().Relabel(soon, fleet.Relabelling{Name: "b", Labels: map[string]string{"zone": "x"}}); err == nil {
		t.Error("a record was rewritten")
	}
	if _, err := a.Admin().Recover(l.ctx, true); !errors.Is(err, store.ErrNewer) {
		t.Errorf("a recovery gives %v", err)
	}
	if _, err := Restore(l.ctx, l.config("restored"), a.backup(), true); !errors.Is(err, store.ErrNewer) {
		t.Errorf("a restore of its backup gives %v", err)
	}
	if after := records(); !bytes.Equal(before, after) {
		t.Errorf("the records were\n%s\nand are\n%s", before, after)
	}
}

func TestABackupOutlastsItsCA(t *testing.T) {
	l := newLab(t)
	config := l.config("a")
	expired, err := pki.NewAuthority(time.Now().Add(-11 * pki.Lifetime))
	l.check(err)
	_, err = foundWith(l.ctx, config, place{config.Listen, config.Listen}, expired)
	l.check(err)
	a := l.start(config)
	backup := a.backup()
	a.stop()

	restored := l.restore(backup)
	b := restored.admit("b", fleet.Terms{NoVote: true})
	l.await("the joiner to be in contact", func() bool { return b.Footing().Connected })
}
