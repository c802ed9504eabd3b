package seats

import (
	"testing"

	"tend/internal/cluster/etcdtest"
)

func TestATicketThatWasGivenUpNeverLeads(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a := newPeer(t, server, "a").stand(1)
	a.awaitLeading()
	b, c := newPeer(t, server, "b").stand(1), newPeer(t, server, "c").stand(1)

	// While the lock is held, b's ledger hears nothing: not of its own write either.
	b.change(func() {
		e := b.elections[vip]
		e.candidacy.Eligible = false
		b.review()
		e.candidacy.Eligible = true
		a.Close()
		c.awaitLeading()
		b.seatKeys.queues[vip] = b.seatKeys.queues[vip][1:]
		if b.review(); e.standing.Leading {
			t.Error("b leads beside c, having heard only that a has left")
		}
	})
	b.awaitLeaders("c")
	c.Close()
	b.awaitLeading()
}
