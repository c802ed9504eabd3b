package cli

import (
	"context"
	"fmt"
	"time"

	"tend/internal/api"
	"tend/internal/base/style"
)

// doubtLimit keeps a warning from holding up a command when the voter has no quorum.
const doubtLimit = 2 * time.Second

// doubtEnvironments warns of names that may be misspelt. It is for the commands that have a use for an
// environment that is yet to come, such as waiting for its first node. The API refuses the others.
func (a *app) doubtEnvironments(names ...string) {
	if len(names) == 0 || names[0] == "" {
		return
	}
	brief := *a
	var cancel context.CancelFunc
	brief.ctx, cancel = context.WithTimeout(a.ctx, doubtLimit)
	defer cancel()
	known, err := call(&brief, api.ListEnvironments, api.None{})
	if err != nil {
		return // The command itself says what matters of that.
	}
	for _, name := range names {
		if err := known.Check(name); err != nil {
			fmt.Fprintln(a.stderr, style.For(a.stderr).Warn("warning:"), presentable(err))
		}
	}
}
