// Package service provides the service kind, which manages systemd units.
package service

import (
	"time"

	"tend/resource"
)

const defaultSettle = 500 * time.Millisecond

// Kinds gives the service kind.
func Kinds() []resource.Kind {
	shared := newSystemd("/run/systemd")
	return []resource.Kind{{
		Name:        "service",
		Doc:         doc,
		Example:     example,
		New:         func() resource.Spec { return &spec{OnRefresh: "restart", Settle: defaultSettle, systemd: shared} },
		Refreshable: true,
	}}
}

const doc = "Keeps a systemd unit running or stopped, enabled or disabled, masked or not.\n" +
	"\n" +
	"The name is a unit of any type; without a suffix it is a `.service`. An alias stands for the unit it leads to, " +
	"and a template needs an instance, as in `getty@tty2`. What is left unset is left alone, " +
	"except that a unit which must be running or enabled is also unmasked. " +
	"A unit that does not exist counts as stopped and disabled, and can be masked. " +
	"Where systemd is not running, the resource fails: use `process` there.\n" +
	"\n" +
	"**Starting.** A service must stay up for `settle`, or the resource fails, with the end of the unit's journal. " +
	"tend paces its own retries, so it clears systemd's start limit before each start. " +
	"It waits for a job that someone else has queued for the unit, and does not cancel it. " +
	"A `oneshot` service without `RemainAfterExit` cannot stay up: `running` means that it has succeeded " +
	"once since the boot, and a refresh runs it again.\n" +
	"\n" +
	"**Refreshes** restart or reload a unit that is running. One that has just been started is not restarted too, " +
	"and one that is stopped stays stopped. If `state` is unset, a refresh also restarts a unit that has failed. " +
	"tend can restart its own unit.\n" +
	"\n" +
	"**Unit files.** When a unit's file or drop-ins have changed, tend has systemd reload its definitions, " +
	"once for all the units that are waiting. That restarts nothing: use `notify` on the file for that. " +
	"A service comes after its managed unit file or init script, its drop-ins and a `pkg` of the same name.\n" +
	"\n" +
	"**Enabling** does not apply to a unit with no links of its own to make (static, indirect, generated or transient), " +
	"and `enabled` is then ignored. A SysV init script is enabled and disabled through `systemctl`, and its runlevel links are watched. " +
	"A unit whose file is in `/etc/systemd/system` cannot be masked, as the mask would replace the file.\n" +
	"\n" +
	"Undo puts back whichever of the three properties were managed. Users' own units (`systemctl --user`) are not supported."

const example = `file "/etc/systemd/system/app.service" {
  content = """
    [Service]
    ExecStart=/usr/local/bin/app

    [Install]
    WantedBy=multi-user.target
    """
  notify = @service["app"]
}

service "app" { state = "running", enabled = true }

service "apt-daily.timer" { state = "stopped", masked = true }
`
