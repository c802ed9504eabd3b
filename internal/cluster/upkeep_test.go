package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func (p *peer) put(key, value string) error {
	return p.member.conn.Do(p.ctx, func(ctx context.Context, session *store.Session) error {
		return errOf(session.Client.Put(ctx, key, value))
	})
}

func TestFullStoreRecovers(t *testing.T) {
	l := newLab(t)
	config := l.config("a")
	config.Init, config.limits.Store = true, 4<<20
	a := l.start(config)
	b, c := a.admit("b", fleet.Terms{}), a.admit("c", fleet.Terms{})
	b.awaitVote()
	c.awaitVote()
	value, written := strings.Repeat("x", 256<<10), 0
	for ; ; written++ {
		if err := a.put(ownKey("share", "a")+fmt.Sprint(written), value); errors.Is(err, rpctypes.ErrNoSpace) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	for i := range written + 1 {
		l.check(a.member.conn.Do(l.ctx, func(ctx context.Context, session *store.Session) error {
			return errOf(session.Client.Delete(ctx, ownKey("share", "a")+fmt.Sprint(i)))
		}))
	}
	l.await("the alarm to be cleared, with no write to help", func() bool { return len(a.member.server.Load().Etcd().Alarms()) == 0 })
	for _, voter := range []*peer{a, b, c} {
		client := a.clientOf(voter)
		l.await(voter.config.Name+" to shrink and take writes", func() bool {
			status, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(l.ctx, &pb.StatusRequest{})
			// The write comes first, since only a write has etcd count its free pages anew.
			return err == nil && errOf(client.Put(l.ctx, ownKey("share", "a"), "1")) == nil && status.DbSize < 2<<20
		})
	}
}

func TestTheStoreIsCompactedThoughNoLeaderLasts(t *testing.T) {
	l := newLab(t)
	var voters []*peer
	for i, name := range []string{"a", "b", "c"} {
		config := l.config(name)
		if config.Init, config.history = i == 0, 2*time.Second; i > 0 {
			config.Token = voters[0].token(fleet.Terms{})
		}
		voters = append(voters, l.start(config))
	}
	voters[1].awaitVote()
	voters[2].awaitVote()
	etcdOf := func(i int) *etcdserver.EtcdServer { return voters[i%3].member.server.Load().Etcd() }
	l.check(voters[0].put(ownKey("share", "a"), "1"))
	written := etcdOf(0).KV().Rev()
	l.await("a compaction", func() bool {
		for i := range voters {
			if etcd := etcdOf(i); etcd.Leader() == etcd.MemberID() {
				ctx, cancel := context.WithTimeout(l.ctx, time.Second)
				// One that fails is made again in the next turn.
				_ = etcd.MoveLeader(ctx, uint64(etcd.MemberID()), uint64(etcdOf(i+1).MemberID()))
				cancel()
				break
			}
		}
		return etcdOf(0).KV().FirstRev() >= written
	})
}

func TestTheStoreIsCompactedUnderALeaderThatKnowsNoChangeToBeOld(t *testing.T) {
	l := newLab(t)
	a := l.found()
	config := l.config("b")
	config.Token, config.history = a.token(fleet.Terms{}), time.Second
	b, c := l.start(config), a.admit("c", fleet.Terms{})
	b.awaitVote()
	c.awaitVote()
	l.check(a.put(ownKey("share", "a"), "1"))
	keys := a.member.server.Load().Etcd().KV()
	written := keys.Rev()
	l.await("a compaction", func() bool { return keys.FirstRev() >= written })
}

// Raft keeps too few entries for either node to catch up from its log.
func TestLearnerAndLaggardCatchUpFromSnapshots(t *testing.T) {
	l := newLab(t)
	a := l.found()
	churn := func() {
		var writers sync.WaitGroup
		for i := range 100 {
			writers.Go(func() {
				for range 35 {
					if err := a.put(ownKey("share", "a")+fmt.Sprint(i), "1"); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
	}
	churn()
	b, c := a.admit("b", fleet.Terms{}), a.admit("c", fleet.Terms{})
	b.awaitVote()
	c.awaitVote()
	c.stop()
	churn()
	// Its copy must come to know a node that joined meanwhile.
	d := a.admit("d", fleet.Terms{})
	c = l.start(c.config)
	l.await("c to serve d", func() bool { return c.readAs(d.member.credentials.Client()) == nil })
}

// backdate stops a node, and gives it the certificate that it would have got a while ago.
func (p *peer) backdate(authority pki.Authority, age time.Duration) {
	p.Helper()
	holder, d := p.member.credentials.Holder(), p.dossier()
	p.stop()
	var err error
	d.Certificate, err = authority.Issue(holder.Name, holder.Key, holder.RaftID, time.Now().Add(-age))
	p.check(err)
	p.check(p.member.home.save(d))
}

func (p *peer) awaitFreshCertificate() {
	p.Helper()
	p.await(p.config.Name+" to renew and connect", func() bool {
		saved, _ := p.member.home.load()
		holder, _ := pki.ParseHolder(saved.Certificate)
		return !holder.Due(time.Now()) && p.Footing().Connected
	})
}

func TestCertificatesRenew(t *testing.T) {
	l := newLab(t)
	a := l.found()
	b, c := a.admit("b", fleet.Terms{}), a.admit("c", fleet.Terms{})
	ageing, expired := a.admit("ageing", fleet.Terms{NoVote: true}), a.admit("expired", fleet.Terms{NoVote: true, Uses: 1})
	b.awaitVote()
	c.awaitVote()
	authority, before := a.authority(), expired.dossier().Node
	ageing.backdate(authority, pki.Lifetime/2)
	for _, node := range []*peer{expired, a, b, c} {
		node.backdate(authority, 2*pki.Lifetime)
	}

	// Voters that have all expired form a quorum again.
	a, b, c = l.start(a.config), l.start(b.config), l.start(c.config)
	for _, node := range []*peer{a, b, c, l.start(ageing.config)} {
		node.awaitFreshCertificate()
	}

	// A client needs a token that is still good, and says so.
	config := expired.config
	l.check(a.Admin().Revoke(l.ctx, before.Token))
	expired = l.start(config)
	l.await("a refusal", func() bool { return expired.Footing().Error != "" })
	if f := expired.Footing(); f.Connected || !strings.Contains(strings.Join(f.Warnings, " "), "certificate expired") {
		t.Errorf("with its revoked token, the expired node stands as %+v", f)
	}
	expired.stop()
	config.Token = a.token(fleet.Terms{Labels: map[string]string{"raised": "yes"}})
	expired = l.start(config)
	expired.awaitFreshCertificate()
	if after := expired.dossier().Node; after.Serial != before.Serial || !after.NoVote || len(after.Labels) > 0 {
		t.Errorf("its record has become %+v", after)
	}
}

func TestJoinerThatMissedTheAnswerFinishes(t *testing.T) {
	l := newLab(t)
	b := l.found().admit("b", fleet.Terms{Uses: 1})
	before := b.dossier()
	b.stop()
	l.check(b.member.home.save(dossier{Key: before.Key}))
	if after := l.start(b.config).dossier(); after.Node.Serial != before.Node.Serial {
		t.Errorf("it joined as %+v, and then as %+v", before.Node, after.Node)
	}
}

func TestUsesAndNamesAreNotRacedFor(t *testing.T) {
	l := newLab(t)
	a := l.found()
	b, c := a.admit("b", fleet.Terms{}), a.admit("c", fleet.Terms{})
	b.awaitVote()
	c.awaitVote()
	for _, race := range []struct {
		uses, want int
		name       func(int) string
	}{{4, 4, func(i int) string { return fmt.Sprint("n", i) }}, {0, 1, func(int) string { return "same" }}} {
		text, _ := a.token(fleet.Terms{Uses: race.uses})()
		var joiners sync.WaitGroup
		var serials sync.Map
		for i := range 12 {
			token, err := pki.ParseToken(text)
			l.check(err)
			token.Addresses = []string{[]*peer{a, b, c}[i%3].config.Listen}
			config := l.config(race.name(i))
			joiners.Go(func() {
				if d, err := apply(l.ctx, config, dossier{Key: pki.NewKey()}, token); err == nil {
					if _, twice := serials.LoadOrStore(d.Node.Serial, true); twice {
						t.Errorf("two nodes have the serial %d", d.Node.Serial)
					}
				}
			})
		}
		joiners.Wait()
		admitted := 0
		for range serials.Range {
			admitted++
		}
		if admitted != race.want {
			t.Errorf("%d were admitted, want %d", admitted, race.want)
		}
	}
}

func TestPlace(t *testing.T) {
	before := place{Listen: "192.0.2.1:1", Address: "node.example:2"}
	for _, c := range []struct {
		listen, advertise string
		want              place
		fault             string
	}{
		{"", "", before, ""},
		{"192.0.2.2:7400", "", place{"192.0.2.2:7400", "192.0.2.2:7400"}, ""},
		{":7400", "[2001:db8::1]:80", place{":7400", "[2001:db8::1]:80"}, ""},
		{"", "other.example:9", place{"192.0.2.1:1", "other.example:9"}, ""},
		{"7400", "", place{}, "not HOST:PORT"},
		{"192.0.2.2:0", "", place{}, "from 1 to 65533"},
		{"192.0.2.2:65534", "", place{}, "from 1 to 65533"},
		{":7400", "0.0.0.0:7400", place{}, "names no host"},
	} {
		got, err := Config{Listen: c.listen, Advertise: c.advertise}.place(before)
		if c.fault == "" && (err != nil || got != c.want) || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("--listen %q --advertise %q gives %+v, %v", c.listen, c.advertise, got, err)
		}
	}
}
