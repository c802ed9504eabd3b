//go:build system

package system

import (
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const probeDependants = `
	file "/run/gated" { content = "", after = @probe["it"] }
	file "/run/health" { content = "${@probe["it"].healthy}" }`

func TestProbeGatesAnApply(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.Run("systemctl stop ssh")
	r := h.Apply(`probe "it" { tcp = "localhost:22", timeout = 300ms }` + probeDependants)
	expectOutcome(t, r, "probe", "it", report.Failed, "timed out after 300ms", "connection refused")
	expectOutcome(t, r, "file", "/run/gated", report.Blocked)
	expectWords(t, h, "cat /run/health", "false")

	const program = `
		exec "later" { run = "systemd-run --on-active 200ms --timer-property AccuracySec=1ms systemctl start ssh", always = true }
		probe "it" { tcp = "localhost:22", after = @exec["later"] }` + probeDependants
	expectOutcome(t, h.Plan(program), "probe", "it", report.Pending)
	r = h.Apply(program)
	expectOutcome(t, r, "probe", "it", report.Kept)
	expectWords(t, h, "cat /run/gated /run/health", "true")
}

func TestProbeKeepsReportingHealth(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	d := h.StartDaemon(`probe "it" { run = "test -e /run/well", interval = 20ms }` + probeDependants)
	h.Eventually("grep false /run/health")
	// With the backoff of a retry, this many tries would take a quarter of an hour.
	r := d.Await(func(r report.Report) bool { return entryOf(r, "probe", "it").Failures > 20 })
	expectOutcome(t, r, "file", "/run/gated", report.Blocked)

	h.Run("touch /run/well")
	h.Eventually("grep true /run/health && test -e /run/gated")
	h.Run("rm /run/well")
	h.Eventually("grep false /run/health")
	h.Run("rm /run/health")
	h.Eventually("grep false /run/health")
}

func TestProbeTurnsUnhealthyWhileItsServiceFails(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	d := h.Daemon(`
		service "ssh" { state = "running" }
		probe "it" { tcp = "localhost:22", interval = 50ms, after = @service["ssh"] }` + probeDependants)
	expectWords(t, h, "cat /run/health", "true")
	h.Run("echo Nonsense >/etc/ssh/sshd_config.d/bad.conf && systemctl stop ssh")
	awaitOutcome(d, "service", "ssh", report.Failed)
	h.Eventually("grep false /run/health")
	h.Run("rm /etc/ssh/sshd_config.d/bad.conf")
	h.Eventually("grep true /run/health")
}
