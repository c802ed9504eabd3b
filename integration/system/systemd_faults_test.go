//go:build system

package system

import (
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

func TestSystemdReexecutesUnderAStart(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "app.service", "[Service]\nExecStartPre=sh -c 'touch /run/starting; until test -e /run/go; do sleep .05; done'\nExecStart=sleep infinity\n")
	h.Run("touch /run/go")
	d := h.Daemon(`service "app" { state = "running", settle = 0s }`)
	h.Run("rm /run/go /run/starting && systemctl stop app")
	h.Eventually("test -e /run/starting")
	h.Run("systemctl daemon-reexec && systemctl stop dbus.socket dbus && touch /run/go")
	h.Eventually("systemctl is-active app")
	awaitOutcome(d, "service", "app", report.Repaired)

	t.Log("root needs no bus")
	h.Run("systemctl stop app")
	h.Eventually("systemctl is-active app")
	awaitConverged(d)
	d.Stop()
}

func TestTheBusGoesAwayUnderAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	const status = "runuser -u ada -- tend status --state-dir /home/ada/state"
	h.WriteFile("/etc/audit.tend", `service "cron" { state = "running", audit = true }
		file "/home/ada/kept" {}`)
	h.Run("useradd --create-home ada && systemd-run --uid ada tend run --state-dir /home/ada/state --resync 0 /etc/audit.tend && " + status + " --wait 20s")
	h.Run("systemctl mask --runtime dbus.socket dbus && systemctl stop dbus.socket dbus cron")
	h.Eventually(status + " | grep 'no events come from systemd.*cannot reach systemd'")
	h.Run("rm /home/ada/kept")
	h.Eventually("test -e /home/ada/kept")

	h.Run("systemctl unmask --runtime dbus.socket dbus && systemctl start dbus.socket dbus")
	h.Eventually(status + " | grep drifted && ! " + status + " | grep warning")
}
