package cli

import "tend/internal/daemon"

type consoleFlags struct{}

func (f *consoleFlags) fill(*app, *daemon.Options) error { return nil }

type consoleCommands struct{}
