package cli

import (
	"errors"
	"fmt"
	"time"

	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/fleet"
)

const progressInterval = 250 * time.Millisecond

type rotateCommand struct {
	Patience fleet.Duration `placeholder:"DURATION" help:"How long each phase waits for members that are off, or never to wait for good. Default: 10m."`
	Force    bool           `help:"After a compromise: wait for no member that is off, and only briefly for a client."`
	Detach   bool           `help:"Start it, and do not follow it."`
}

func (c *rotateCommand) Run(a *app) error {
	if _, err := send(a, control.Rotate, fleet.RotationTerms{Patience: c.Patience, Force: c.Force}); err != nil || c.Detach {
		return printDone(a, err, "the CA's rotation is under way; see tend status")
	}
	for shown := ""; ; time.Sleep(progressInterval) {
		progress, err := send(a, control.Rotation, control.None{})
		switch {
		case a.ctx.Err() != nil:
			return errors.New("the rotation goes on; see tend status")
		case err != nil:
			return fmt.Errorf("the rotation goes on, but cannot be followed: %w", err)
		case progress.Phase == "":
			return printDone(a, nil, "the CA is replaced; make new tokens, and a new backup")
		}
		if text := show.Rotation(progress); text != shown {
			shown = text
			fmt.Fprintln(a.stderr, style.Printable(text))
		}
	}
}
