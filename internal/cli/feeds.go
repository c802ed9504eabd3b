package cli

import "tend/internal/daemon"

type feedFlags struct{}

func (f *feedFlags) fill(*app, *daemon.Options) error { return nil }
