package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Post is a node's part in serving the API, which voters do on the port after raft's.
type Post struct {
	// Listen is empty unless the node votes.
	Listen string
	// Voters lists those that are alive, with the addresses of their API.
	Voters []fleet.Member
	// CA has the trusted certificates, as PEM. There are none with an external etcd.
	CA string
}

func apiAddress(address string) string { return store.RaftAddress(store.RaftAddress(address)) }

// Post gives the present one, and a channel that is closed when that may have changed.
func (n *Node) Post() (post Post, changed <-chan struct{}) {
	if n.member == nil {
		return post, nil
	}
	d, changed := n.member.current()
	if post.CA = strings.Join(d.Charter.Trust, ""); d.Node.Role == fleet.Voter && d.Node.RaftID != 0 {
		post.Listen = apiAddress(d.Listen)
	}
	for _, peer := range d.Charter.Directory.Voters() {
		if !peer.Down {
			post.Voters = append(post.Voters, fleet.Member{Name: peer.Name, Role: peer.Role, Alive: true, Address: apiAddress(peer.Address)})
		}
	}
	return post, changed
}

// Certifier gives a source of a voter's certificate for the API, for its advertised host and an alias. That issues
// one when it is first asked, when the last is due, and when the cluster has stopped trusting the last one's CA.
func (n *Node) Certifier(alias string) func(context.Context) (*tls.Certificate, error) {
	var (
		mu     sync.Mutex
		last   *tls.Certificate
		issuer string
	)
	return func(ctx context.Context) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		d, _ := n.member.current()
		if last != nil && slices.Contains(d.Charter.Trust, issuer) && !pki.HolderOf(last.Leaf).Due(time.Now()) {
			return last, nil
		}
		ctx, cancel := context.WithTimeout(ctx, 2*d.timing().Request())
		defer cancel()
		authority, err := n.authority(ctx)
		var fresh *tls.Certificate
		if host, _, _ := net.SplitHostPort(d.Address); err == nil {
			fresh, err = authority.IssueServer([]string{host, alias}, time.Now())
		}
		if err == nil {
			last, issuer = fresh, authority.Certificate
		} else if last == nil {
			return nil, fmt.Errorf("cannot issue the API's certificate: %w", err)
		}
		return last, nil
	}
}

func (n *Node) authority(ctx context.Context) (authority pki.Authority, err error) {
	entry, err := n.Store().Get(ctx, strings.TrimPrefix(store.AuthorityKey, store.Root))
	if err == nil {
		err = json.Unmarshal(entry.Value, &authority)
	}
	return authority, err
}
