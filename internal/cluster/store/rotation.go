package store

import (
	"time"

	"tend/internal/model/fleet"
)

// Rotation is the replacement of the CA that is under way. It is zero when none is.
type Rotation struct {
	Phase fleet.Phase `json:"phase,omitempty"`
	// CA is the fingerprint of the new one's key.
	CA string `json:"ca,omitempty"`
	// Since is when the phase began.
	Since time.Time `json:"since,omitzero"`
	fleet.RotationTerms
}

// Step names this phase of this rotation. See Node.Rotated.
func (r Rotation) Step() string { return r.CA + " " + string(r.Phase) }

// Progress says who has yet to finish the phase.
func (r Rotation) Progress(nodes []Node, isLive func(Node) bool) (progress fleet.RotationProgress) {
	if progress.Phase = r.Phase; r.Phase == "" {
		return progress
	}
	for _, node := range nodes {
		switch {
		case node.Rotated == r.Step():
		case isLive(node):
			progress.Waiting = append(progress.Waiting, node.Name)
		case r.Phase != fleet.Dropping:
			// In the last phase, one that is off has all that it needs, or is locked out already.
			progress.Absent = append(progress.Absent, node.Name)
		}
	}
	if r.Force {
		progress.Until = r.Since
	} else if r.Patience != fleet.Never {
		progress.Until = r.Since.Add(time.Duration(r.Patience))
	}
	return progress
}
