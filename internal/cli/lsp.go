package cli

import (
	"runtime"

	"tend/internal/daemon/program"
	"tend/internal/lang"
)

const lspBallast = 32 << 20

type lspCommand struct {
	Stdio bool `hidden:"" help:"Changes nothing. Some editors always pass it."`
}

func (*lspCommand) Run(a *app) error {
	// Standard output is the protocol's, even after an error.
	a.printed = true
	// Each edit makes garbage of the whole program. This spaces the collections out, and takes no memory since it is never touched.
	defer runtime.KeepAlive(make([]byte, lspBallast))
	return lang.ServeEditor(a.ctx, a.kinds, program.StaticFaults, a.stdin, a.stdout)
}
