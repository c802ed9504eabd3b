package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/model/fleet"
)

const patience = time.Minute

// lab runs nodes inside the test, on loopback addresses of its own.
type lab struct {
	*testing.T
	ctx    context.Context
	subnet string
	hosts  int
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	l := &lab{T: t, ctx: ctx}
	l.await("a subnet", func() bool {
		l.subnet = fmt.Sprintf("127.%d.%d.", 1+rand.N(254), rand.N(256))
		claim, err := net.Listen("tcp", l.subnet+"254:7400")
		if err == nil {
			t.Cleanup(func() { claim.Close() })
		}
		return err == nil
	})
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) await(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("gave up waiting for %s", what)
		}
	}
}

type peer struct {
	*Node
	*lab
	config Config
	stop   func()
}

func (l *lab) config(name string) Config {
	l.hosts++
	return Config{
		StateDir: l.TempDir(), Name: name, Lasting: true, Listen: fmt.Sprint(l.subnet, l.hosts, ":7400"),
		Log: slog.New(slog.NewTextHandler(l.Output(), nil)).With("at", name),
	}
}

func (l *lab) start(config Config) *peer {
	l.Helper()
	node, err := Start(l.ctx, config)
	l.check(err)
	p := &peer{node, l, config, sync.OnceFunc(func() { l.check(node.Close()) })}
	l.Cleanup(p.stop)
	return p
}

func (l *lab) found() *peer {
	l.Helper()
	config := l.config("a")
	config.Init = true
	return l.start(config)
}

func (p *peer) token(terms fleet.Terms) func() (string, error) {
	p.Helper()
	invitation, err := p.Admin().Invite(p.ctx, fleet.TokenOrder{Terms: terms, TTL: fleet.Never})
	p.check(err)
	return func() (string, error) { return invitation.Text, nil }
}

func (p *peer) admit(name string, terms fleet.Terms) *peer {
	p.Helper()
	config := p.lab.config(name)
	config.Token, config.limits = p.token(terms), p.config.limits
	return p.start(config)
}

func (p *peer) dossier() dossier {
	d, _ := p.member.current()
	return d
}

func (p *peer) awaitVote() {
	p.Helper()
	p.await(p.config.Name+" to vote", func() bool { return p.dossier().Node.Role == fleet.Voter })
}

// clientOf connects as the node, on a connection that the node does not close when it hears of a change.
func (p *peer) clientOf(voter *peer) *clientv3.Client {
	p.Helper()
	client, err := p.member.dial(voter.config.Listen, p.member.conn.Timing())
	p.check(err)
	p.Cleanup(func() { client.Close() })
	return client
}
