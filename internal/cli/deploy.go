package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/daemon/program"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

type paceFlags struct {
	Bake    *deploy.Span   `group:"Rollout" placeholder:"DURATION" help:"How long each wave must stay healthy. Default: 30s, and 0s for a rollback."`
	Waves   []string       `group:"Rollout" placeholder:"SIZE" help:"The size of each wave, as in 1,25%. The last repeats. Default: 1,2,4 and so on."`
	Timeout fleet.Duration `group:"Rollout" placeholder:"DURATION" help:"How long a wave may take to converge. Default: 10m."`
	Silence fleet.Duration `group:"Rollout" placeholder:"DURATION" help:"How long a node that has taken the revision may be out of contact. Default: 30s."`
}

// intentFlags are for the commands that start a run.
type intentFlags struct {
	Env     string `default:"production" placeholder:"NAME" help:"The environment (default: ${default})."`
	Message string `short:"m" placeholder:"TEXT" help:"What the run is for, for the record."`
	NoWait  bool   `help:"Exit once the run is queued."`
	patienceFlag
	paceFlags
}

func (f *intentFlags) intent() api.Intent {
	return api.Intent{Environment: f.Env, Message: f.Message, Key: rand.Text(), Pace: api.Pace(f.paceFlags)}
}

type deployCommand struct {
	Path     string `arg:"" help:"A folder with a main.tend, or a .tend file that stands alone."`
	Yes      bool   `short:"y" xor:"ending" help:"Approve the run in advance. Policies still hold."`
	PlanOnly bool   `xor:"ending" help:"Show the plan and what the policies say, and change nothing."`
	Sign     string `placeholder:"KEY" help:"Sign the revision with this SSH key."`
	intentFlags
}

func (c *deployCommand) Run(a *app) error {
	// The voter checks it too, but cannot show the source.
	if err := program.CheckForFleet(a.ctx, a.kinds, c.Path, ""); err != nil {
		return err
	}
	packed, err := a.pack(c.Path)
	if err != nil {
		return err
	}
	defer packed.Close()
	if c.Sign != "" {
		if err := a.sign(packed, c.Sign); err != nil {
			return err
		}
	}
	return c.start(a, !c.Yes, func(r *remote, intent api.Intent) (api.Run, error) {
		submitted, err := ask(r, api.SubmitRun, api.Submission{Intent: intent, Approve: c.Yes, PlanOnly: c.PlanOnly, Archive: archiveOf(packed)})
		if c.Yes && api.CodeOf(err) == api.Forbidden && r.session.Caller.May(access.Submit) && !r.session.Caller.May(access.Approve) {
			err = fmt.Errorf("%w; leave out --yes, and the run waits for someone who may", err)
		}
		return submitted.Run, err
	})
}

func archiveOf(program *revision.Revision) api.Upload {
	return func() io.ReadCloser {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(program.WriteArchive(writer)) }()
		return reader
	}
}

type rollbackCommand struct {
	Yes  bool `short:"y" hidden:"" help:"A rollback never asks."`
	From int  `placeholder:"RUN" help:"Refuse unless this is the run that was applied last."`
	intentFlags
}

func (c *rollbackCommand) Run(a *app) error {
	return c.start(a, false, func(r *remote, intent api.Intent) (api.Run, error) {
		return ask(r, api.RollBack, api.Retreat{Intent: intent, From: c.From})
	})
}

// start creates a run, and follows it. If asks is set, a person at the terminal is asked to approve it.
func (f *intentFlags) start(a *app, asks bool, create func(*remote, api.Intent) (api.Run, error)) error {
	r, err := a.connect()
	if err != nil {
		return err
	}
	if !f.NoWait {
		defer r.insure(f.Env)()
	}
	intent := f.intent()
	run, err := persist(r, func() (api.Run, error) { return create(r, intent) })
	if errors.Is(err, api.ErrUnreachable) {
		return fmt.Errorf("%w\nThe run may have started; see tend deploys list", err)
	} else if err != nil {
		return err
	}
	if f.NoWait {
		return r.printRun(run)
	}
	return (&follower{remote: r, asks: asks, patience: time.Duration(f.Patience)}).follow(run)
}
