package steward

import (
	"context"
	"slices"
	"strings"
	"time"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	// routinePatience is for a rotation that nobody has asked for, and that is in no hurry.
	routinePatience = fleet.Duration(30 * 24 * time.Hour)
	// forcedPatience is how many election timeouts a live client gets in a forced rotation. It may be the one that is compromised.
	forcedPatience = 20
)

// rotate starts a rotation when the CA is old, and ends a phase that the members have finished.
func (s *steward) rotate(ctx context.Context, o observation) error {
	rotation := o.charter.Rotation
	if rotation.Phase == "" {
		if !pki.IsOld(o.charter.Trust[0], time.Now()) {
			return nil
		}
		s.Log.Info("the CA expires within two years, so its rotation begins")
		return s.Registry.Rotate(ctx, fleet.RotationTerms{Patience: routinePatience})
	}
	progress := rotation.Progress(o.nodes, func(node store.Node) bool {
		return o.alive[store.AliveKey(node.Name)] || o.peers[node.Name] != nil && s.isUp(o.peers[node.Name])
	})
	if !s.mayAdvance(o, progress) {
		return nil
	}
	if err := s.Registry.Advance(ctx, rotation.Step()); err != nil {
		return err
	}
	if left := slices.Concat(progress.Waiting, progress.Absent); len(left) > 0 && rotation.Phase != fleet.Dropping {
		s.Log.Warn("the CA's rotation goes on without some members; start each with --join and a new token", "nodes", strings.Join(left, ","))
	}
	s.Log.Info("the CA's rotation has finished a phase", "phase", string(rotation.Phase))
	return nil
}

func (s *steward) mayAdvance(o observation, progress fleet.RotationProgress) bool {
	rotation := o.charter.Rotation
	switch {
	case slices.ContainsFunc(progress.Waiting, func(name string) bool { return o.peers[name] != nil }):
		return false
	case len(progress.Waiting) > 0:
		return rotation.Force && time.Since(rotation.Since) > forcedPatience*s.timing.Election()
	case len(progress.Absent) == 0 || rotation.Force:
		return true
	}
	// The time may have run out in an outage, from which the others are about to return.
	led := time.Since(s.seen[uint64(s.Etcd.MemberID())])
	return !progress.Until.IsZero() && time.Now().After(progress.Until) && led > min(time.Duration(rotation.Patience), startPatience*s.timing.Election())
}
