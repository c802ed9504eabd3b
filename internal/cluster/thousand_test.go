package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"tend/internal/cluster"
	"tend/internal/model/fleet"
)

// crowd is many nodes in one process. Each is all of a daemon's part in the cluster, with no language or engine.
type crowd struct {
	*testing.B
	ctx    context.Context
	folder string
	token  string
}

func (c *crowd) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// start founds the cluster if there is no token yet.
func (c *crowd) start(name, listen string) (*cluster.Node, error) {
	config := cluster.Config{
		StateDir: filepath.Join(c.folder, name), Name: name, Listen: listen, Lasting: true, Init: c.token == "", Log: slog.New(slog.DiscardHandler),
	}
	if !config.Init {
		config.Token = func() (string, error) { return c.token, nil }
	}
	return cluster.Start(c.ctx, config)
}

func (c *crowd) startVoter(name, listen string) *cluster.Node {
	node, err := c.start(name, listen)
	c.check(err)
	c.Cleanup(func() { c.check(node.Close()) })
	return node
}

// until retries, as the engine would.
func (c *crowd) until(attempt func() error) error {
	for {
		if err := attempt(); err == nil || c.ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *crowd) post(node *cluster.Node, topic fleet.Topic, body string) error {
	return c.until(func() error {
		return node.Link().Board.Post(c.ctx, []fleet.Posting{{Address: fleet.Address{Topic: topic}, Body: []byte(body)}})[0]
	})
}

// follow gives a function that waits until so many nodes have posted just this body.
func (c *crowd) follow(node *cluster.Node, topic fleet.Topic) func(count int, body string) error {
	news, bodies := make(chan struct{}, 1), map[string]string{}
	follower := node.Link().Board.Follow(topic, func() {
		select {
		case news <- struct{}{}:
		default:
		}
	})
	return func(count int, body string) error {
		for {
			notices, _ := follower.Take()
			for _, notice := range notices {
				bodies[notice.Node] = string(notice.Body)
			}
			found := 0
			for _, has := range bodies {
				if has == body {
					found++
				}
			}
			if found == count {
				return nil
			}
			select {
			case <-news:
			case <-c.ctx.Done():
				return fmt.Errorf("%d of %d nodes have posted %s on %s", found, count, body, topic.Subject)
			}
		}
	}
}

func (c *crowd) awaitAlive(node *cluster.Node, role fleet.Role, count int) {
	c.check(c.until(func() error {
		members, _ := node.Link().Roster.Members()
		found := 0
		for _, member := range members {
			if member.Alive && member.Role == role {
				found++
			}
		}
		if found != count {
			return fmt.Errorf("%d of %d are alive as a %s", found, count, role)
		}
		return nil
	}))
}

func inParallel(count int, work func(i int) error) error {
	errs := make([]error, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { errs[i] = work(i) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// BenchmarkThousandClients has 1,000 clients join three voters at once, through TLS and the guard.
// Each exports one thing and follows one share. They have converged when each has that share, and a voter all their exports.
func BenchmarkThousandClients(b *testing.B) {
	const count = 1000
	backends, setting := fleet.Topic{Class: fleet.Exports, Subject: "file"}, fleet.Topic{Class: fleet.Shares, Subject: "setting"}
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	c, subnet := &crowd{B: b, ctx: ctx, folder: b.TempDir()}, fmt.Sprintf("127.0.%d.", 2+rand.N(254))
	founder := c.startVoter("voter1", subnet+"1:7400")
	invitation, err := founder.Admin().Invite(ctx, fleet.TokenOrder{TTL: fleet.Duration(time.Hour)})
	c.check(err)
	c.token = invitation.Text
	c.startVoter("voter2", subnet+"2:7400")
	c.startVoter("voter3", subnet+"3:7400")
	c.awaitAlive(founder, fleet.Voter, 3)
	c.check(c.post(founder, setting, "1"))
	awaitBackends, awaitSetting := c.follow(founder, backends), make([]func(int, string) error, count)
	clients := make([]*cluster.Node, count)
	b.Cleanup(func() {
		clients = slices.DeleteFunc(clients, func(node *cluster.Node) bool { return node == nil })
		c.check(inParallel(len(clients), func(i int) error { return clients[i].Close() }))
	})

	began := time.Now()
	c.check(inParallel(count, func(i int) (err error) {
		if clients[i], err = c.start(fmt.Sprint("client", i), ""); err != nil {
			return err
		}
		awaitSetting[i] = c.follow(clients[i], setting)
		return errors.Join(c.post(clients[i], backends, `"backend"`), awaitSetting[i](1, "1"))
	}))
	c.check(awaitBackends(count, `"backend"`))
	c.awaitAlive(founder, fleet.Client, count)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "converged-s")

	began = time.Now()
	c.check(c.post(founder, setting, "2"))
	c.check(inParallel(count, func(i int) error { return awaitSetting[i](1, "2") }))
	b.ReportMetric(time.Since(began).Seconds()*1000, "change-to-all-ms")
}
