package lang

import (
	"context"

	"tend/internal/gitrepo"
	"tend/lang/internal/modules"
)

// RestoreModules runs git to fetch what the lock file in an absolute folder pins, and its cache lacks. It pins nothing.
func RestoreModules(ctx context.Context, dir string, access gitrepo.Access) error {
	return modules.Open(dir).Restore(ctx, access)
}
