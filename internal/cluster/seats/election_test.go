package seats

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

func TestASeatIsKeptUntilItIsVacated(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a, b := newPeer(t, server, "a").stand(1), newPeer(t, server, "b").stand(1)
	first := a.awaitLeading()
	b.awaitLeaders("a")
	if first.Clear || b.Standing(vip).Term != 0 {
		t.Errorf("a newcomer knows nothing of earlier leaders, and a standby has no term: %+v, %+v", first, b.Standing(vip))
	}
	b.await("past its own start", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.seatKeys.clearAt(vip) < b.now()
	})

	a.Stand(vip, fleet.Candidacy{Seats: 1})
	if got := a.Standing(vip); got.Leading || !got.Leaving {
		t.Fatalf("a leader that is not eligible stands as %+v", got)
	}
	a.change(func() {
		if keys := a.seatKeys; len(keys.writing) > 0 || keys.queues[vip].front()[0].node != "a" {
			t.Error("a gives up its ticket before it has withdrawn")
		}
	})
	a.Vacate(vip)
	if second := b.awaitLeading(); second.Term <= first.Term || !second.Clear {
		t.Errorf("after %+v and a clean handover comes %+v", first, second)
	}
	a.stand(1).awaitLeaders("b")
}

func TestADeadLeaderIsSucceededAndItsRestartGoesToTheBack(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a, b := newPeer(t, server, "a").stand(1), newPeer(t, server, "b").stand(1)
	first := a.awaitLeading()
	provenUntil := sinceBoot() + a.Standing(vip).Left
	a.die()
	restarted := newPeer(t, server, "a").stand(1)
	if restarted.Standing(vip).Leading {
		t.Error("a new process resumed the old one's seat")
	}
	second := b.awaitLeading()
	if second.Term <= first.Term || sinceBoot() < provenUntil || second.Clear {
		t.Errorf("after %+v comes %+v", first, second)
	}
	restarted.awaitLeaders("b")
	b.await("clear", func() bool { return b.Standing(vip).Clear })
	if sinceBoot() < provenUntil+fleet.Linger {
		t.Error("b is clear while an address may linger on a")
	}
}

func TestALeaderThatWasSuspendedKnowsAtOnce(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a := newPeer(t, server, "a").stand(1)
	a.awaitLeading()
	// With the lock held, no alarm or renewal can come between.
	a.mu.Lock()
	a.alarm.Stop()
	a.config.Conn.Close()
	a.suspended.Add(int64(time.Minute))
	a.mu.Unlock()
	if got := a.Standing(vip); got.Leading || got.Left != 0 || got.Term != 0 {
		t.Errorf("after a minute's sleep it stands as %+v", got)
	}
}

func TestNobodyLeadsWithoutTheStore(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a := newPeer(t, server, "a").stand(1)
	first := a.awaitLeading()
	told := make(chan struct{}, 1)
	defer a.Watch(func() {
		if !a.elections[vip].standing.Leading && len(told) == 0 {
			told <- struct{}{}
		}
	})()
	server.Stop()
	select {
	case <-told:
	case <-time.After(30 * time.Second):
		t.Fatal("the watcher was not told")
	}
	b := newPeer(t, server, "b")
	b.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
	if got := b.Standing(vip); got.Leading || !got.Unproven {
		t.Errorf("a node that starts in an outage stands as %+v", got)
	}
	<-b.Retire()
	server.Resume()
	if again := a.awaitLeading(); again.Term < first.Term {
		t.Errorf("term %d follows %d", again.Term, first.Term)
	}
}

func TestTheSmallerNumberOfSeatsAppliesAndUnseatsNobody(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a, b := newPeer(t, server, "a").stand(2), newPeer(t, server, "b").stand(2)
	greedy, modest := newPeer(t, server, "c").stand(5), newPeer(t, server, "d").stand(1)
	for _, p := range []*peer{a, b, greedy, modest} {
		p.awaitLeaders("a", "b")
	}
	a.stand(3)
	b.stand(3)
	greedy.awaitLeaders("a", "b", "c")
	a.stand(1)
	b.awaitLeaders("a")
}

func TestANewEpochVoidsSeatsAndRaisesTerms(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a := newPeer(t, server, "a").stand(1)
	a.awaitLeading()
	if _, err := clientOf(t, server).Put(context.Background(), store.EpochKey, `{"base": 1000000}`); err != nil {
		t.Fatal(err)
	}
	a.await("leading in the new epoch", func() bool { return a.Standing(vip).Term > 1000000 })
	if a.Standing(vip).Clear {
		t.Error("nothing is known of the last epoch's leaders, yet it is clear")
	}
}

func TestALeaderOfAnEarlierRaftTermIsEvictedOnceItsProofHasEnded(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	// The first raft term with a leader is 2.
	plant(t, server, store.Own{Class: seatClass, Subject: vip, Node: "dead"}, `{"room": 1, "raft_term": 1, "proof_ms": 700}`, 3600)
	began := sinceBoot()
	newPeer(t, server, "b").stand(1).awaitLeading()
	if took := sinceBoot() - began; took < 700*time.Millisecond {
		t.Errorf("evicted after %s, while its proof may have lasted", took)
	}
}

func TestOnlyTheRenewalsThatATicketNamesProveIt(t *testing.T) {
	t.Parallel()
	l := lease{proofs: map[uint64]instant{4: 10, 5: 20}}
	if got := []instant{l.provenUntil(3), l.provenUntil(4), l.provenUntil(5)}; !slices.Equal(got, []instant{0, 10, 20}) {
		t.Errorf("proven until %v", got)
	}
}

func TestStrangeKeysAndOnlookers(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	plant(t, server, store.Own{Class: seatClass, Subject: vip, Node: "eternal"}, `{"room": 1}`, 0)
	plant(t, server, store.Own{Class: seatClass, Subject: vip, Node: "garbled"}, `{"room": "x`, 3600)
	onlookers := []*peer{
		newPeer(t, server, "plan", func(c *Config) { c.ReadOnly = true }),
		newPeer(t, server, "apply", func(c *Config) { c.Lasting = false }),
		newPeer(t, server, "audited"),
	}
	for _, p := range onlookers {
		p.Stand(vip, fleet.Candidacy{Seats: 9, Eligible: true, Audited: p.config.Node == "audited"})
		p.awaitLeaders("garbled")
	}
	a := newPeer(t, server, "a").stand(9)
	for _, p := range append(onlookers, a) {
		p.awaitLeaders("garbled", "a")
	}
	beside := newPeer(t, server, "a", func(c *Config) { c.ReadOnly = true })
	beside.Stand(vip, fleet.Candidacy{Seats: 9, Eligible: true, Audited: true})
	if got, want := beside.awaitLeading().Term, a.awaitLeading().Term; got != want {
		t.Errorf("a plan beside the leader shows term %d, want %d", got, want)
	}
}

func TestAPlanThatCannotReadTheSeatsSaysSo(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	server.Stop()
	plan := newPeer(t, server, "plan", func(c *Config) { c.ReadOnly = true })
	plan.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
	if got := plan.Standing(vip); !got.Unproven || got.Leading {
		t.Errorf("it stands as %+v", got)
	}
	server.Resume()
	plan.await("in touch", func() bool { return !plan.Standing(vip).Unproven })
}

func TestALoneNodeLeadsAtOnceInRisingTerms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir() + "/seats"
	var last int64
	for range 2 {
		p := newPeer(t, nil, "solo", func(c *Config) { c.Dir = dir })
		for range 2 {
			p.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
			got := p.Standing(vip)
			if !got.Leading || !got.Clear || got.Term <= last {
				t.Fatalf("after term %d it stands as %+v", last, got)
			}
			last = got.Term
			p.Stand(vip, fleet.Candidacy{Seats: 1})
			p.Vacate(vip)
		}
		p.Close()
	}
}

func TestALoneNodesTermsRiseThroughALackOfDescriptors(t *testing.T) {
	if !testns.Process(t) {
		return
	}
	dir := t.TempDir()
	for want := range int64(3) {
		p := newPeer(t, nil, "solo", func(c *Config) { c.Dir = dir })
		end := scarcity.Starve(t, os.Getpid())
		p.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
		term := p.Standing(vip).Term
		end()
		if p.Close(); term != want+1 {
			t.Fatalf("term %d is followed by %d", want, term)
		}
	}
}

func TestAHandoverThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	p := newPeer(t, nil, "solo")
	p.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
	retired := p.Retire()
	if !p.Standing(vip).Leaving {
		t.Fatal("it is not leaving")
	}
	p.change(func() { p.suspended.Add(int64(fleet.HandoverLimit)) })
	<-retired
}

func TestAnElectionThatIsLeftIsForgotten(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	for _, p := range []*peer{newPeer(t, server, "member"), newPeer(t, nil, "lone")} {
		// This one keeps the lease alive, so no other ticket goes by itself.
		p.Stand(vip, fleet.Candidacy{Seats: 1, Eligible: true})
		p.awaitLeading()
		for i := range 20 {
			name := fmt.Sprint("passing", i)
			if p.Stand(name, fleet.Candidacy{Seats: 1, Eligible: true}); i%2 == 0 {
				// The others are left while their tickets are still being written.
				p.Await(t.Context(), name)
			}
			p.Stand(name, fleet.Candidacy{})
			p.Vacate(name)
		}
		p.await("rid of them", func() bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.elections) == 1 && len(p.seatKeys.queues) <= 1 && len(p.seatKeys.writing) == 0
		})
	}
}
