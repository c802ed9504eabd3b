package cli

import "tend/internal/daemon"

type historyFlags struct{}

func (f *historyFlags) fill(*app, *daemon.Options) error { return nil }

type historyCommands struct{}
