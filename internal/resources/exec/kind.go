// Package exec provides the exec kind, which runs a command when it is called for.
package exec

import (
	"sync"

	"tend/resource"
)

// Kinds gives the exec kind.
func Kinds() []resource.Kind {
	justRan := &sync.Map{}
	return []resource.Kind{{
		Name:        "exec",
		Doc:         doc,
		Example:     example,
		New:         func() resource.Spec { return &spec{Returns: []int{0}, justRan: justRan} },
		Outputs:     outputs{},
		Refreshable: true,
	}}
}

const doc = "Runs a command when a guard, a refresh or a changed file calls for it.\n" +
	"\n" +
	"An exec must say when it runs, with guards, triggers or both.\n" +
	"\n" +
	"The **guards** are `creates`, `unless` and `only_if`. The command runs only if every guard " +
	"that is set allows it, also on a refresh. Guards run in `tend plan` too, so they must change nothing. " +
	"With guards alone, the command runs whenever they allow it, and must put an end to that: " +
	"if they still allow it afterwards, the resource fails. " +
	"A daemon notices at once when a `creates` path goes; set `poll` to have it run guard commands more often.\n" +
	"\n" +
	"The **triggers** are `refresh_only`, `watch` and `always`. With one of them, the command runs on " +
	"that trigger or on a refresh, and guards only hold it back.\n" +
	"\n" +
	"`watch` compares content and names, not times, owners or modes, with what they were at the last " +
	"successful run, so it works with `tend apply` and across restarts. It waits up to 10 seconds for a file " +
	"that is still being written. If a watched path changes while the command runs, the command runs again. " +
	"After three runs in a row, the changes are taken to be the command's own, with a warning.\n" +
	"\n" +
	"Commands have no terminal, and inherit tend's umask and environment, less systemd's service variables and the " +
	"`TEND_` variables other than `TEND_STATE_DIR`. As another user they inherit only `PATH`, `TZ` and the locale. " +
	"The `sbin` folders are added to an inherited `PATH` that lacks them, as that of cron does. " +
	"On a timeout the whole process group gets SIGTERM, and SIGKILL 3 seconds later. " +
	"What a finished command leaves running in the background is left alone.\n" +
	"\n" +
	"The outputs are those of the last successful run, and persist across restarts. " +
	"Until there has been one, whatever reads them holds. " +
	"Each stream is kept up to 4 MiB; beyond that its middle is cut, with a warning.\n" +
	"\n" +
	"With `secret = true`, or a secret in any field, the outputs are secret, " +
	"and no plan, log or error shows the command or what it wrote. " +
	"Other users can see a running command's arguments, so pass secrets in `env` or `stdin`."

const example = `exec "unpack" {
  run     = ["tar", "-xf", "/srv/app.tar", "-C", "/srv"]
  creates = "/srv/app"
}

exec "aliases" {
  run   = "newaliases"
  watch = "/etc/aliases"
}

exec "kernel" { run = "uname -r", always = true }
file "/run/kernel-release" { content = @exec["kernel"].stdout }
`
