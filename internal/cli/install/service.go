package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"tend/internal/api/control"
	"tend/internal/base/routine"
	"tend/internal/host/command"
	"tend/internal/model/report"
	"tend/resource"
)

const (
	unitName     = "tend.service"
	lookInterval = 250 * time.Millisecond
)

var errDown = errors.New("the daemon does not stay up")

// runService has the daemon enabled, running what is installed, and up.
func (d *Daemon) runService(ctx context.Context, client control.Client) error {
	owed, since := exists(owedPath), time.Now()
	if owed {
		if err := systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
	}
	if state := unitProperty(ctx, "UnitFileState"); strings.HasPrefix(state, "masked") {
		return errors.New(unitName + " is masked; to let it run: systemctl unmask tend")
	} else if state != "enabled" || owed {
		// The unit may have moved.
		if err := systemctl(ctx, "reenable", unitName); err != nil {
			return err
		} else if state != "enabled" {
			d.outcome.Changes = append(d.outcome.Changes, "enabled "+unitName)
		}
	}
	if fragment := unitProperty(ctx, "FragmentPath"); strings.HasPrefix(fragment, "/etc/") {
		d.outcome.Notes = append(d.outcome.Notes, "the unit is the host's own "+fragment+", which says what binary runs")
	}
	if active := unitProperty(ctx, "ActiveState") == "active"; owed || !active {
		if err := systemctl(ctx, "restart", unitName); err != nil {
			return withLog(ctx, errDown, since)
		}
		if err := os.RemoveAll(owedPath); err != nil {
			return err
		}
		if active {
			d.outcome.Changes = append(d.outcome.Changes, "restarted "+unitName)
		} else {
			d.outcome.Changes = append(d.outcome.Changes, "started "+unitName)
		}
	}
	return d.await(ctx, client, since)
}

func (d *Daemon) await(ctx context.Context, client control.Client, since time.Time) error {
	d.outcome.Status = nil
	pid, deadline := unitProperty(ctx, "MainPID"), time.Now().Add(d.Wait)
	for {
		status, err := client.Status(ctx)
		if err == nil {
			d.outcome.Status = &status
		}
		lack := whatLacks(status)
		switch {
		case lack == "":
			return nil
		case pid == "0" || unitProperty(ctx, "MainPID") != pid:
			return withLog(ctx, errDown, since)
		case time.Now().After(deadline) && err == nil:
			return fmt.Errorf("after %s, the daemon %s", d.Wait, lack)
		case time.Now().After(deadline):
			return withLog(ctx, fmt.Errorf("after %s, the daemon %s", d.Wait, lack), since)
		}
		if !routine.Sleep(ctx, lookInterval) {
			return ctx.Err()
		}
	}
}

// whatLacks is empty for a daemon that is up. One that only audits, or is paused, need not converge.
func whatLacks(status report.Report) string {
	switch {
	case status.Daemon == nil:
		return "has not started or not joined; it goes on trying"
	case status.Cluster != nil && !status.Cluster.Connected:
		return "is not in contact with its cluster"
	case !status.Converged && !status.Audit && len(status.Pauses) == 0:
		return "has not converged"
	}
	return ""
}

// withLog adds the daemon's last words.
func withLog(ctx context.Context, err error, since time.Time) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	log := command.JournalEnd(ctx, unitName, since)
	if log == "" {
		return fmt.Errorf("%w; see journalctl -u tend", err)
	}
	return fmt.Errorf("%w. Its log ends:\n%s", err, log)
}

// unitProperty gives "" if systemd does not answer.
func unitProperty(ctx context.Context, name string) string {
	value, _ := run(ctx, "systemctl", "show", "--value", "--property", name, unitName)
	return value
}

func systemctl(ctx context.Context, args ...string) error {
	if _, err := run(ctx, append([]string{"systemctl"}, args...)...); err != nil {
		return fmt.Errorf("systemctl %s: %w", args[0], err)
	}
	return nil
}

func run(ctx context.Context, argv ...string) (string, error) {
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: argv}})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(result.Stdout), result.Err()
}
