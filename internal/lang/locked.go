package lang

import (
	"context"

	"tend/internal/host/gitrepo"
	"tend/internal/lang/modules"
)

// RestoreModules runs git to fetch what the lock file in an absolute folder pins, and its cache lacks. It pins nothing.
func RestoreModules(ctx context.Context, dir string, access gitrepo.Access) error {
	return modules.Open(dir).Restore(ctx, access)
}
