package daemon

import (
	"context"

	"tend/internal/deploy"
	"tend/internal/policy"
)

// proposal is a revision to plan.
type proposal struct {
	// Folder is absolute, and has the revision's main.tend.
	Folder string
	// Trusted is set once the revision has passed policy and approval.
	Trusted bool
	// Policies may be nil.
	Policies *policy.Set
}

// preview says what a revision would change. It may be called from any goroutine, and disturbs nothing.
// The caller sets the plan's Run and Policies, and drops it if ctx has ended.
func (s *session) preview(ctx context.Context, revision proposal) deploy.NodePlan {
	return deploy.NodePlan{Version: deploy.Version, Error: "this node cannot plan a revision yet"}
}
