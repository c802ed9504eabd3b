package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"

	"tend/internal/host/command"
)

// verb is a sort of job.
type verb struct{ name, past, method string }

var (
	start   = verb{"start", "started", "StartUnit"}
	stop    = verb{"stop", "stopped", "StopUnit"}
	restart = verb{"restart", "restarted", "RestartUnit"}
	reload  = verb{"reload", "reloaded", "ReloadUnit"}
)

// job is one request to systemd, followed to its end.
type job struct {
	*work
	*follower
	id   unitName
	path dbus.ObjectPath
}

// run has systemd do something to a unit, and sees that it worked.
func (w *work) run(ctx context.Context, u *unit, v verb) error {
	began := time.Now()
	j := &job{work: w, follower: w.systemd.signals.follow(u.id), id: u.id}
	defer j.close()
	starts := v == start || v == restart
	if starts {
		// This clears the start limit. It fails for a unit that is not loaded, which has none.
		w.systemd.manage(ctx, "ResetFailedUnit", string(u.id))
	}
	err := w.systemd.manage(ctx, v.method, string(u.id), "replace").Store(&j.path)
	// Waiting for its own restart, tend would be cut off, still owe the refresh, and restart for ever.
	if err == nil && !w.systemd.runsTend(ctx, u) {
		if err = j.finish(ctx); err == nil && starts {
			err = j.confirmStart(ctx)
		}
	}
	if err != nil {
		return withJournal(ctx, fmt.Errorf("%s %s: %w", v.name, u.id, err), u.id, began)
	}
	w.refresh = ""
	return nil
}

// finish waits for the job's end. If its result is lost with the connection, the next check is the judge.
func (j *job) finish(ctx context.Context) error {
	for j.result(j.path) == "" {
		u, err := j.systemd.status(ctx, j.id)
		if err != nil {
			return err
		}
		if u.job != j.path {
			break
		}
		if err := j.wait(ctx, time.Second); err != nil {
			return fmt.Errorf("it is still %s: %w", u.activeState, err)
		}
	}
	switch result := j.result(j.path); result {
	case "", "done", "skipped", "canceled":
		return nil
	case "failed":
		return errors.New("it failed")
	case "dependency":
		return errors.New("a unit that it depends on failed")
	default:
		return fmt.Errorf("its job ended with the result %q", result)
	}
}

// confirmStart sees that what was started stays up. If someone else steps in, that is not its failure.
func (j *job) confirmStart(ctx context.Context) error {
	for deadline := time.Now().Add(j.settle); ; {
		u, err := j.systemd.status(ctx, j.id)
		if err != nil {
			return err
		}
		p, err := j.systemd.processOf(ctx, u)
		switch {
		case err != nil:
			return err
		case p.restarts == 0 && (u.job != "" || j.sawOtherThan(j.path) || j.result(j.path) == "canceled"):
			j.overtaken = true
			return nil
		case u.wasSkipped && u.isDown():
			return errors.New("a condition in its unit file is not met")
		case p.runsOnce && u.activeState == "inactive":
			return j.env.Remember(thisBoot())
		case !u.isActive() || p.restarts > 0:
			return errors.New("it ended right after starting")
		case u.subState != "running" || !j.id.isService() || !time.Now().Before(deadline):
			return nil
		}
		if err := j.wait(ctx, time.Until(deadline)); err != nil {
			return err
		}
	}
}

// withJournal adds what the unit, and systemd about it, have logged since a moment.
func withJournal(ctx context.Context, err error, name unitName, since time.Time) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	// The journal matters most when the run has timed out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if words := command.JournalEnd(ctx, string(name), since); words != "" {
		return fmt.Errorf("%w: %s", err, words)
	}
	return err
}
