package pauses

import (
	"context"
	"time"

	"tend/internal/cluster"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
)

// Home is the node that the pauses are for.
type Home struct {
	Name, StateDir string
	Node           *cluster.Node
	// Alone is set if the node neither is in a cluster nor is to join one.
	Alone bool
}

// book is the pauses that reach a node.
type book struct{ own, heard pause.Set }

func (h Home) read() book {
	b := book{own: ownFile(h.StateDir, h.Name).load()}
	if !h.Alone {
		b.heard = heardFile(h.StateDir).load()
	}
	return b
}

func (b book) inForce() pause.Set { return pause.Join(b.own, b.heard).Unexpired(time.Now()) }

// Recall gives the pauses for a single pass. It goes by what the node last heard if the cluster does not answer.
func (h Home) Recall(ctx context.Context) pause.Set {
	b := h.read()
	if h.Node.IsMember() {
		ctx, cancel := context.WithTimeout(ctx, hearingPatience)
		defer cancel()
		if all, err := (pause.Register{Store: h.Node.Store()}).InForce(ctx); err == nil {
			b.heard = h.reaching(all)
		}
	}
	return b.inForce()
}

func (h Home) reaching(pauses pause.Set) pause.Set {
	labels, _ := h.Node.Labels()
	environment := deploy.EnvironmentOf(labels)
	return pauses.Where(func(p pause.Pause) bool { return p.Reaches(h.Name, environment) })
}
