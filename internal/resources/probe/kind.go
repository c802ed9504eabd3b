// Package probe provides the probe kind, which tells whether something is healthy.
package probe

import (
	"time"

	"tend/resource"
)

// Kinds gives the probe kind.
func Kinds() []resource.Kind {
	shared := &streaks{failures: map[string]int{}}
	return []resource.Kind{{
		Name:    "probe",
		Doc:     doc,
		Example: example,
		New: func() resource.Spec {
			return &spec{Interval: 2 * time.Second, AttemptTimeout: 5 * time.Second, Threshold: 1, streaks: shared}
		},
		Outputs: outputs{},
		Monitor: true,
	}}
}

const doc = "Checks that an HTTP server, a TCP port or a command is healthy, and holds back what comes after it until it is.\n" +
	"\n" +
	"Set one of `http`, `tcp` and `run`. A probe changes nothing, and its command must not either: it runs in `tend plan` too. " +
	"A probe that does not pass has failed, and blocks the resources that are ordered after it. " +
	"A resource that only reads `healthy` is not blocked, and gets `false`.\n" +
	"\n" +
	"- `tend run` probes at every `interval`, healthy or not, and as soon as a resource directly before the probe has changed. " +
	"It waits for the resources before it for one interval at the most, so `healthy` stays true to life while they fail. " +
	"A probe begins unhealthy, also when its fields change. One pass makes it healthy, and `failure_threshold` failures in a row unhealthy again.\n" +
	"- `tend apply` tries until the probe passes or its `timeout`, by default 1m, is over.\n" +
	"- `tend plan` tries once. If that fails while changes before the probe are still to be made, the probe is pending.\n" +
	"\n" +
	"An HTTP probe sends a GET on a new connection, straight to the server: it uses no proxy and follows no redirect. " +
	"`match` sees the first 1 MiB of the body, which no error quotes, nor the URL's user, password or query. " +
	"A probe takes one of the workers for slow resources while it tries."

const example = `service "nginx" { state = "running" }

probe "site" {
  http  = "http://localhost/health"
  match = "ok"
  after = @service["nginx"]
}

# Only once the site answers.
file "/run/site-ready" { content = "", after = @probe["site"] }

# Always, whether it answers or not.
file "/run/site-health" { content = "${@probe["site"].healthy}\n" }
`
