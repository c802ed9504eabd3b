//go:build system

package system

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const (
	unitFolder  = "/etc/systemd/system/"
	installable = "\n[Install]\nWantedBy=multi-user.target\n"
)

// loggingUnit is a service that notes each start and reload in /run/NAME.log.
func loggingUnit(name string) string {
	return fmt.Sprintf("[Service]\nExecStartPre=sh -c 'echo start >>/run/%[1]s.log'\nExecStart=sleep infinity\n"+
		"ExecReload=sh -c 'echo reload >>/run/%[1]s.log'\n", name) + installable
}

// addVendorUnit puts a unit file where a package would, so that it can be masked.
func addVendorUnit(h *testhost.Host, name, text string) {
	h.WriteFile("/lib/systemd/system/"+name, text)
}

func expectWords(t *testing.T, h *testhost.Host, script, want string) {
	t.Helper()
	output, _ := h.Try(script)
	if got := strings.Join(strings.Fields(output), " "); got != want {
		t.Fatalf("%s gave %q, not %q", script, got, want)
	}
}

func awaitOutcome(d *testhost.Daemon, kind, name string, want report.Outcome) report.Report {
	return d.Await(func(r report.Report) bool { return entryOf(r, kind, name).Outcome == want })
}

func awaitConverged(d *testhost.Daemon) report.Report {
	return d.Await(func(r report.Report) bool { return r.Converged })
}

func TestServiceOfEverySort(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "plain.service", loggingUnit("plain"))
	addVendorUnit(h, "real.service", loggingUnit("real")+"Alias=nick.service\n")
	addVendorUnit(h, "many@.service", loggingUnit("many-%i"))
	addVendorUnit(h, "static.service", "[Service]\nExecStart=sleep infinity\n")
	addVendorUnit(h, "once.service", "[Service]\nType=oneshot\nExecStart=sh -c 'echo start >>/run/once.log'\n")
	addVendorUnit(h, "remains.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true\n")
	addVendorUnit(h, "once.timer", "[Timer]\nOnActiveSec=1h\n"+installable)
	addVendorUnit(h, "-dash.service", loggingUnit("dash"))
	h.Run("systemctl enable real")
	const program = `
		for name in ["plain", "nick", "many@a", "static", "once.timer", "-dash"] {
		  service name { state = "running", enabled = true }
		}
		service "once" { state = "running" }
		service "remains" { state = "running" }
		service "cron" { state = "stopped", masked = true }
		service "ssh" { state = "absent" }
		service "not-installed" { state = "stopped", masked = true }`

	expectEvery(t, h.Plan(program), report.Drifted)
	expectWords(t, h, "systemctl is-active plain cron", "inactive active")
	expectEvery(t, h.Apply(program), report.Repaired)
	expectEvery(t, h.Apply(program), report.Kept)
	expectWords(t, h, "systemctl is-active -- plain real many@a static once.timer -dash remains cron ssh",
		"active active active active active active active inactive inactive")
	expectWords(t, h, "systemctl is-enabled plain many@a once.timer cron ssh not-installed", "enabled enabled enabled masked disabled masked")
	expectWords(t, h, "cat /run/once.log", "start")

	expectEvery(t, h.Apply(`service "cron" { state = "running", enabled = true }`), report.Repaired)
	expectEvery(t, h.Apply(`service "never-there" { state = "stopped", enabled = false }`), report.Kept)
	expectWords(t, h, "systemctl is-active cron", "active")
}

func TestServiceRefreshes(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	for _, name := range []string{"restarts", "reloads", "stopped", "unmanaged"} {
		addVendorUnit(h, name+".service", loggingUnit(name))
	}
	addVendorUnit(h, "once.service", "[Service]\nType=oneshot\nExecStart=sh -c 'echo start >>/run/once.log'\n")
	const program = `
		file "/etc/app.conf" { content = "%d" }
		let conf = @file["/etc/app.conf"]
		service "restarts" { state = "running", subscribe = conf }
		service "reloads" { state = "running", on_refresh = "reload", subscribe = conf }
		service "once" { state = "running", subscribe = conf }
		service "stopped" { state = "stopped", subscribe = conf }
		service "unmanaged" { subscribe = conf }`
	const logs = "cd /run && for log in *.log; do echo $log $(cat $log); done"
	h.Apply(fmt.Sprintf(program, 1))
	expectWords(t, h, logs, "once.log start reloads.log start restarts.log start")
	h.Apply(fmt.Sprintf(program, 2))
	expectWords(t, h, logs, "once.log start start reloads.log start reload restarts.log start start")
	expectEvery(t, h.Apply(fmt.Sprintf(program, 2)), report.Kept)
}

func TestServiceRestartIsOwedUntilItSucceeds(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "app.service", "[Service]\nExecStartPre=test ! -e /run/broken\nExecStart=sleep infinity\n")
	h.Run("systemctl start app && touch /run/broken")
	const program = `
		file "/etc/app.conf" { content = "new", notify = @service["app"] }
		service "app" {}`
	expectOutcome(t, h.Apply(program), "service", "app", report.Failed, "restart app.service")
	h.Run("rm /run/broken")
	expectOutcome(t, h.Apply(program), "service", "app", report.Repaired)
	expectWords(t, h, "systemctl is-active app", "active")
}

func TestServiceFollowsItsUnitFiles(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	// The drop-ins come late, so only an inferred edge has the services wait for them.
	const program = `
		exec "late" { run = "sleep 0.2", always = true }
		for i in range(8) {
		  service "app${i}" { state = "running", subscribe = @file["%[1]sapp${i}.service"] }
		  file "%[1]sapp${i}.service" { content = "[Service]\nExecStart=sleep %[2]d\n" }
		  dir "%[1]sapp${i}.service.d" {}
		  file "%[1]sapp${i}.service.d/env.conf" { content = "[Service]\nEnvironment=ROUND=%[2]d\n", after = @exec["late"] }
		}`
	const reloads = `journalctl --sync && journalctl _PID=1 --output cat | grep -c '^Reloading\.'`
	for _, round := range []int{1001, 1002} {
		expectOutcome(t, h.Apply(fmt.Sprintf(program, unitFolder, round)), "service", "app7", report.Repaired)
		expectWords(t, h, `cd /proc/$(systemctl show --value -p MainPID app7) && cat cmdline environ | tr '\0' '\n' | grep -x -e '100.' -e 'ROUND.*'`,
			fmt.Sprintf("%d ROUND=%d", round, round))
	}

	before, _ := strconv.Atoi(strings.TrimSpace(h.Run(reloads)))
	h.Run("sed -i s/1002/1003/ " + unitFolder + "app?.service")
	h.Apply(`for i in range(8) { service "app${i}" { state = "running" } }`)
	expectWords(t, h, reloads, strconv.Itoa(before+1))
}

func TestServiceFailuresSayWhy(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "crashes.service", "[Service]\nExecStart=sh -c 'seq 100; echo port is taken; exit 3'\n")
	addVendorUnit(h, "loops.service", "[Service]\nRestart=always\nRestartSec=0\nExecStart=false\n")
	addVendorUnit(h, "quits.service", "[Service]\nExecStart=true\n")
	addVendorUnit(h, "skipped.service", "[Unit]\nConditionPathExists=/nowhere\n[Service]\nExecStart=sleep infinity\n")
	addVendorUnit(h, "garbled.service", "[Service]\nType=simple\n")
	addVendorUnit(h, "hangs.service", "[Service]\nType=notify\nExecStart=sleep infinity\n")
	h.WriteFile(unitFolder+"local.service", loggingUnit("local"))
	r := h.Apply(`
		for name in ["crashes", "loops", "quits", "skipped", "garbled", "unknown"] {
		  service name { state = "running", settle = 20s }
		}
		service "hangs" { state = "running", timeout = 1s }
		service "local" { masked = true }
		service "typo" {}
		file "/run/dependant" { content = "", after = @service["crashes"] }
		service "cron" { state = "running" }`)
	for name, words := range map[string][]string{
		"crashes": {"port is taken", "status=3"},
		"loops":   {"start loops.service", "status=1"},
		"quits":   {"ended right after starting"},
		"skipped": {"condition", "/nowhere"},
		"garbled": {"bad unit file setting"},
		"unknown": {"unit unknown.service was not found"},
		"hangs":   {"timed out", "activating"},
		"local":   {"mask local.service", "exists"},
		"typo":    {"unit typo.service was not found"},
	} {
		expectOutcome(t, r, "service", name, report.Failed, words...)
	}
	expectOutcome(t, r, "file", "/run/dependant", report.Blocked)
	expectOutcome(t, r, "service", "cron", report.Kept)
	h.Run("grep -q ExecStart " + unitFolder + "local.service")

	expectOutcome(t, h.Plan(`
		file "/etc/systemd/system/new.service" { content = "[Service]\nExecStart=sleep infinity\n" }
		service "new" { state = "running" }`), "service", "new", report.Pending)
}

func TestServiceIsRepairedOnEvents(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "app.service", "[Unit]\nStartLimitBurst=2\nStartLimitIntervalSec=1h\n"+loggingUnit("app"))
	addVendorUnit(h, "off.service", loggingUnit("off"))
	d := h.Daemon(`
		service "app" { state = "running", enabled = true, settle = 0s }
		service "sshd" { state = "running", settle = 0s }
		service "off" { state = "stopped" }
		service "cron" { state = "stopped", masked = true }`)
	const asDeclared = `test "$(echo $(systemctl is-active app ssh off cron; systemctl is-enabled app cron))" = "active active inactive inactive enabled masked"`
	for _, drift := range []string{
		"systemctl stop app",
		"systemctl kill --signal KILL app",
		"systemctl disable app",
		"rm " + unitFolder + "multi-user.target.wants/app.service",
		"systemctl stop ssh",
		"systemctl start off",
		"systemctl unmask cron",
		"systemctl mask app",
		"systemctl daemon-reexec && systemctl stop app",
		"systemctl restart dbus && systemctl stop app",
	} {
		t.Log(drift)
		h.Run(drift)
		h.Eventually(asDeclared)
		awaitConverged(d)
	}

	t.Log("someone else's restart is left to finish, and is no drift")
	before := entryOf(d.Status(), "service", "sshd").Repairs
	h.Run("systemctl restart ssh")
	if after := entryOf(awaitConverged(d), "service", "sshd").Repairs; after != before {
		t.Errorf("the repairs went from %d to %d", before, after)
	}

	t.Log("a start that fails is retried, and watching goes on")
	h.WriteFile(unitFolder+"app.service.d/gate.conf", "[Service]\nExecStartPre=test -e /run/allowed\n")
	h.Run("systemctl daemon-reload && systemctl stop app")
	awaitOutcome(d, "service", "app", report.Failed)
	h.Run("touch /run/allowed")
	awaitConverged(d)
	h.Run("systemctl stop app")
	h.Eventually(asDeclared)
	d.Stop()
}

func TestServiceOfAnInitScript(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	const script = `file "/etc/init.d/old" {
		  content = "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: old\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n"
		  mode    = "0755"
		}` + "\n"
	const program = script + `service "old" { state = "running", enabled = true, on_remove = "undo" }`
	const state = "systemctl is-active old; systemctl is-enabled old 2>/dev/null"
	expectEvery(t, h.Apply(program), report.Repaired)
	expectWords(t, h, state, "active enabled")
	d := h.Daemon(program)
	expectEvery(t, d.Status(), report.Kept)
	h.Run("rm /etc/rc?.d/*old")
	h.Eventually("systemctl is-enabled old")
	d.Load(script)
	expectWords(t, h, state, "inactive disabled")
}

func TestServiceIsUndone(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "app.service", loggingUnit("app"))
	const states = "systemctl is-active app cron ssh; systemctl is-enabled app cron ssh"
	h.Apply(`
		service "app" { state = "running", enabled = true, on_remove = "undo" }
		service "cron" { state = "stopped", enabled = false, masked = true, on_remove = "undo" }
		service "sshd" { state = "absent", on_remove = "undo" }`)
	expectWords(t, h, states, "active inactive inactive enabled masked disabled")
	r := h.Apply(`file "/run/other" { content = "" }`)
	expectOutcome(t, r, "service", "sshd", report.Undone)
	expectWords(t, h, states, "inactive active active disabled enabled enabled")
}

func TestServiceCanBeTendItself(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.WriteFile("/etc/self.tend", `
		file "/etc/tend.conf" { content = "", notify = @service["tend"] }
		service "tend" { state = "running" }`)
	addVendorUnit(h, "tend.service", "[Service]\nExecStartPre=sh -c 'echo start >>/run/tend.log'\nExecStart=tend run /etc/self.tend\n")
	h.Run("systemctl start tend")
	h.Eventually("test $(wc -l </run/tend.log) -ge 2 && tend status --wait 1s")
	expectEvery(t, h.Tend("status"), report.Kept)
	expectWords(t, h, "cat /run/tend.log", "start start")
}

func TestServiceIsAuditedByAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.WriteFile("/etc/audit.tend", `service "cron" { state = "running", audit = true }`)
	h.Run("useradd --create-home ada && systemd-run --uid ada tend run --resync 0 /etc/audit.tend && sudo -iu ada tend status --wait 20s")
	h.Run("systemctl stop cron")
	h.Eventually(`sudo -iu ada tend status --json | grep '"outcome": *"drifted"'`)
}

// BenchmarkServiceRestart reports the median time from a service having stopped
// to its being started again, by systemd's own clock.
func BenchmarkServiceRestart(b *testing.B) {
	h := testhost.Boot(b)
	addVendorUnit(h, "app.service", "[Service]\nExecStart=sleep infinity\n"+installable)
	d := h.Daemon(`service "app" { state = "running", enabled = true }`)
	var delays []time.Duration
	for b.Loop() {
		// Repairs in quicker succession count as flapping, and are slowed on purpose.
		time.Sleep(2 * time.Second)
		h.Run("systemctl stop app")
		h.Eventually("systemctl is-active app")
		awaitConverged(d)
		var stopped, started int64
		stamps := h.Run("for edge in Enter Exit; do systemctl show --value -p Inactive${edge}TimestampMonotonic app; done")
		if _, err := fmt.Sscan(stamps, &stopped, &started); err != nil {
			b.Fatal(err)
		}
		delays = append(delays, time.Duration(started-stopped)*time.Microsecond)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
}
