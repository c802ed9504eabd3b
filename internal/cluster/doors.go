package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

// handshakeHeartbeat gives a joiner's handshakes half a minute, since it does not know the cluster's timing yet.
const handshakeHeartbeat = 500 * time.Millisecond

// door is a joiner's connection to one of a token's addresses. It is opened when it is first needed, and kept.
type door struct {
	address string
	client  *clientv3.Client
	// stranger is set after a handshake with another cluster, of which gRPC passes on only a text.
	stranger atomic.Bool
}

type doors struct {
	token  pki.Token
	timing store.Timing
	all    []*door
}

func doorsOf(token pki.Token, timing store.Timing) *doors {
	d := &doors{token: token, timing: timing}
	for _, address := range token.Addresses {
		d.all = append(d.all, &door{address: address})
	}
	return d
}

func (d *doors) close() {
	for _, door := range d.all {
		if door.client != nil {
			door.client.Close()
		}
	}
}

// ask tries each address in turn, and the next one early if one is slow.
func (d *doors) ask(ctx context.Context, application desk.Application, patience time.Duration) (desk.Admission, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	type answer struct {
		admission desk.Admission
		err       error
	}
	answers := make(chan answer, len(d.all))
	var failures []string
	for asked, strangers := 0, 0; ; {
		var slow <-chan time.Time
		var last *door
		if asked < len(d.all) {
			last, slow, asked = d.all[asked], time.After(d.timing.Election()), asked+1
			if err := d.open(last); err != nil {
				return desk.Admission{}, err
			}
			go func() {
				admission, err := last.ask(ctx, application)
				answers <- answer{admission, err}
			}()
		}
		a := hear(answers, slow, last, patience/2)
		if a == nil {
			continue
		}
		if _, refused := errors.AsType[desk.Refusal](a.err); refused || a.err == nil {
			return a.admission, a.err
		}
		if failures = append(failures, a.err.Error()); errors.Is(a.err, pki.ErrOtherCluster) {
			strangers++
		}
		slices.Sort(failures)
		switch {
		case len(failures) < len(d.all):
		case 2*strangers > len(d.all):
			// Some addresses are of nodes that do not vote yet, and so do not answer.
			return desk.Admission{}, desk.Refusal(strings.Join(failures, "; "))
		default:
			return desk.Admission{}, errors.New(strings.Join(failures, "; "))
		}
	}
}

// hear gives the next answer, or nil once the last door is slow. One that has let the
// joiner in gets longer: it is most likely busy with others, and voters would only contend.
func hear[Answer any](answers <-chan Answer, slow <-chan time.Time, last *door, longer time.Duration) *Answer {
	for extended := false; ; extended = true {
		select {
		case a := <-answers:
			return &a
		case <-slow:
			if extended || last.client.ActiveConnection().GetState() != connectivity.Ready {
				return nil
			}
			slow = time.After(longer)
		}
	}
}

func (d *doors) open(door *door) (err error) {
	if door.client != nil {
		door.client.ActiveConnection().ResetConnectBackoff()
		return nil
	}
	secure := d.token.Client(func() { door.stranger.Store(true) })
	door.client, err = store.Dial(door.address, secure, store.Timing{Heartbeat: max(d.timing.Heartbeat, handshakeHeartbeat)})
	return err
}

func (d *door) ask(ctx context.Context, application desk.Application) (desk.Admission, error) {
	admission, err := desk.Join.Ask(ctx, d.client.ActiveConnection(), application)
	if _, refused := errors.AsType[desk.Refusal](err); refused || err == nil {
		return admission, err
	}
	if d.stranger.Swap(false) {
		err = pki.ErrOtherCluster
	}
	return admission, store.At(d.address, err)
}
