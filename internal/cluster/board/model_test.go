package board

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/cluster/etcdtest"
	"tend/internal/model/fleet"
)

// model is what the boards of a few nodes should show, beside the boards.
type model struct {
	t      *testing.T
	random *rand.Rand
	topics []fleet.Topic
	bodies map[fleet.Topic]bodies
	nodes  []*modelNode
}

type modelNode struct {
	*peer
	link   *tap
	views  map[fleet.Topic]*view
	posted map[fleet.Address]fleet.Posting
}

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) posting() fleet.Posting {
	p := posting(pick(m, "", "/a", "/a/b", "a b", "%2F"), pick(m, "", "", "1", "2", `{"a": "\n"}`), pick(m, 600, 900, fleet.Forever))
	p.Topic = pick(m, m.topics...)
	return p
}

func (m *model) post(n *modelNode) {
	postings := make([]fleet.Posting, 1+m.random.IntN(4))
	for i := range postings {
		p := m.posting()
		postings[i], n.posted[p.Address] = p, p
		if key := n.config.Self.Name + " " + p.Name; p.Body == nil {
			delete(m.bodies[p.Topic], key)
		} else {
			m.bodies[p.Topic][key] = string(p.Body)
		}
	}
	n.post(postings...)
	for _, p := range postings {
		last := n.posted[p.Address]
		n.expectPosted(last, true, last.Body != nil)
		if v := n.views[p.Topic]; v != nil {
			v.take()
			v.mu.Lock()
			got := v.bodies[n.config.Self.Name+" "+p.Name]
			if v.mu.Unlock(); got != string(last.Body) {
				m.t.Fatalf("just after posting %q, its node's follower has %q", last.Body, got)
			}
		}
	}
}

// loseAnswer lets the node's next transaction land, and tells it that it has not.
func loseAnswer(link *tap) {
	var lost atomic.Bool
	link.set(func(request any, call func() error) error {
		err := call()
		if _, ok := request.(*pb.TxnRequest); ok && !lost.Swap(true) {
			return status.Error(codes.Unavailable, "the answer was lost")
		}
		return err
	})
}

func (m *model) step(n *modelNode) {
	switch topic, choice := pick(m, m.topics...), m.random.IntN(20); {
	case choice < 8:
		m.post(n)
	case choice < 11:
		p := m.posting()
		has := n.posted[p.Address]
		sameGrace := p.Grace == has.Grace || p.Body == nil || n.isLone()
		n.expectPosted(p, string(p.Body) == string(has.Body) && sameGrace, has.Body != nil)
	case choice < 15:
		old := n.views[topic]
		if n.views[topic] = n.view(topic); old != nil {
			old.Close()
		}
	case choice < 16 && n.views[topic] != nil:
		n.views[topic].Close()
		delete(n.views, topic)
	case choice < 17 && n.link != nil:
		loseAnswer(n.link)
	case choice < 18:
		m.restart(n)
	default:
		m.settle(n)
	}
}

func (m *model) settle(n *modelNode) {
	for topic, v := range n.views {
		v.await(m.bodies[topic])
	}
}

// restart also checks that the node would have all that it followed, if it had no store.
func (m *model) restart(n *modelNode) {
	m.settle(n)
	n.close()
	cut := n.config.Conn
	if cut != nil {
		cut = unreachable(m.t, n.config.Self.Name)
	}
	static := n.plan(cut)
	for topic := range n.views {
		static.view(topic).expect(m.bodies[topic])
	}
	static.close()
	clear(n.views)
	n.open()
}

func TestBoardsAgreeWithAModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), bodies: map[fleet.Topic]bodies{}}
			m.topics = []fleet.Topic{files, {Class: fleet.Shares, Subject: "file"}, {Class: fleet.Shares, Subject: "file/a"}}
			for _, topic := range m.topics {
				m.bodies[topic] = bodies{}
			}
			if seed == 0 {
				m.nodes = []*modelNode{{peer: newPeer(t, "solo", nil)}}
			} else {
				server := etcdtest.Start(t)
				for _, name := range []string{"a", "a/b", "ab"} {
					link := newTap(t, name, server.Endpoint())
					m.nodes = append(m.nodes, &modelNode{peer: newPeer(t, name, link.Conn), link: link})
				}
			}
			for _, n := range m.nodes {
				n.views, n.posted = map[fleet.Topic]*view{}, map[fleet.Address]fleet.Posting{}
			}
			for range 300 {
				m.step(pick(m, m.nodes...))
			}
			for _, n := range m.nodes {
				m.restart(n)
			}
		})
	}
}
