// Package process provides the process kind, which keeps a command running.
package process

import (
	"time"

	"tend/resource"
)

// Kinds gives the process kind.
func Kinds() []resource.Kind {
	shared := &supervisor{children: map[string]*child{}}
	return []resource.Kind{{
		Name:    "process",
		Doc:     doc,
		Example: example,
		New: func() resource.Spec {
			return &spec{
				State: "running", StopSignal: "TERM", StopTimeout: 10 * time.Second,
				Settle: 500 * time.Millisecond, supervisor: shared,
			}
		},
		Refreshable: true,
	}}
}

const doc = "Keeps a command running as a child of tend, where there is no systemd to do it.\n" +
	"\n" +
	"The command must stay in the foreground. It is restarted on a refresh, and when any field but `settle` changes. " +
	"It is stopped when it leaves the program and when tend ends: its whole process group gets `stop_signal`, " +
	"and SIGKILL after `stop_timeout`. The same goes for what it leaves behind when it exits.\n" +
	"\n" +
	"When it exits, with any code, it is started again at once, and with a growing delay of up to 10 seconds " +
	"if that keeps happening. If it exits within `settle` of its start, the resource fails, with the end of its output, " +
	"and is retried with backoff.\n" +
	"\n" +
	"Each line that it writes goes to tend's log, in pieces of at most 8 KiB. If any field holds a secret, " +
	"its output is discarded. Other users can see a command's arguments, so pass secrets in `env`. " +
	"The environment is otherwise that of an `exec`.\n" +
	"\n" +
	"A process lives only as long as tend does, so it belongs under `tend run`. " +
	"`tend apply` starts it for the sake of what comes after it, warns, and stops it at the end. " +
	"`tend plan` knows of one that the daemon of its state folder runs.\n" +
	"\n" +
	"If tend is killed outright, the kernel kills the whole process group, so that the next start finds no second copy. " +
	"What has left the group, as with `setsid`, is out of tend's reach."

const example = `file "/etc/app.conf" {
  content = "port = 8080\n"
  notify  = @process["app"]
}

process "app" {
  run  = ["/usr/local/bin/app", "--config", "/etc/app.conf"]
  user = "nobody"
  env  = {"LOG_LEVEL": "info"}
}
`
