package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	// successorKey holds the new CA until it signs.
	successorKey = store.PrivatePrefix + "successor"
	// defaultPatience outlasts a reboot.
	defaultPatience = fleet.Duration(10 * time.Minute)
)

// Rotate makes a new CA and has the nodes trust it. If a rotation is under way, it only changes the terms.
func (r *Registry) Rotate(ctx context.Context, terms fleet.RotationTerms) error {
	now := time.Now()
	if err := pki.CheckClock(now); err != nil {
		return fmt.Errorf("cannot replace the CA: %w", err)
	}
	successor, err := pki.NewAuthority(now)
	if err != nil {
		return err
	}
	key, err := successor.Key.Public()
	if err != nil {
		return err
	}
	return r.update(ctx, func(c *change) error {
		rotation, _ := read[store.Rotation](c, store.RotationKey)
		if rotation.Phase == "" {
			trust, _ := read[[]string](c, store.TrustKey)
			write(c, store.TrustKey, append(trust, successor.Certificate))
			write(c, successorKey, successor)
			rotation = store.Rotation{Phase: fleet.Trusting, CA: pki.Fingerprint(key)[:16], Since: time.Now().UTC()}
		}
		rotation.Patience, rotation.Force = cmp.Or(terms.Patience, rotation.Patience, defaultPatience), rotation.Force || terms.Force
		write(c, store.RotationKey, rotation)
		return nil
	})
}

// Advance ends a step of a rotation, unless it has ended already.
func (r *Registry) Advance(ctx context.Context, step string) error {
	return r.update(ctx, func(c *change) error {
		rotation, _ := read[store.Rotation](c, store.RotationKey)
		trust, _ := read[[]string](c, store.TrustKey)
		if rotation.Step() != step {
			return nil
		}
		switch rotation.Since = time.Now().UTC(); rotation.Phase {
		case fleet.Trusting:
			successor, _ := read[pki.Authority](c, successorKey)
			write(c, store.AuthorityKey, successor)
			c.delete(successorKey)
			slices.Reverse(trust)
			write(c, store.TrustKey, trust)
			// Tokens pin the old CA, which voters now stop showing.
			c.writes = append(c.writes, clientv3.OpDelete(tokensPrefix, clientv3.WithPrefix()))
			rotation.Phase = fleet.Renewing
		case fleet.Renewing:
			write(c, store.TrustKey, trust[:1])
			rotation.Phase = fleet.Dropping
		default:
			rotation = store.Rotation{}
		}
		write(c, store.RotationKey, rotation)
		return nil
	})
}

// Rotation says how far a rotation has got.
func (r *Registry) Rotation(ctx context.Context) (progress fleet.RotationProgress, err error) {
	var rotation store.Rotation
	if err := r.update(ctx, func(c *change) error {
		rotation, _ = read[store.Rotation](c, store.RotationKey)
		return nil
	}); err != nil {
		return progress, err
	}
	nodes, alive, err := r.census(ctx)
	return rotation.Progress(nodes, func(node store.Node) bool { return alive[store.AliveKey(node.Name)] }), err
}

// HasTurn reports whether every live voter or learner whose name comes before a node's has finished a step.
func (r *Registry) HasTurn(ctx context.Context, name, step string) (bool, error) {
	nodes, alive, err := r.census(ctx)
	return !slices.ContainsFunc(nodes, func(node store.Node) bool {
		return node.Name < name && node.RaftID != 0 && node.Rotated != step && alive[store.AliveKey(node.Name)]
	}), err
}
