package daemon

import (
	"context"

	"tend/internal/api"
)

func (d *daemon) signInConfig() api.SignInConfig { return api.SignInConfig{} }

// ConsoleOptions are for the console and its sign-in.
type ConsoleOptions struct{}

// openConsole is called once d.office exists.
func (d *daemon) openConsole(context.Context) (stop func(), err error) { return func() {}, nil }
