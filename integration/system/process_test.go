//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

func TestProcessIsSupervised(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	const app = `
		process "app" {
		  run    = "echo hello from $USER; sleep 1001 & exec sleep 1002"
		  user   = "nobody"
		  settle = 50ms
		}`
	const sleepers = "pgrep --uid nobody --runstates S,R --list-full sleep | cut -d' ' -f2- | sort"
	d := h.Daemon(app)
	h.Eventually("pgrep -xf 'sleep 1001' && pgrep -xf 'sleep 1002' >/run/first")

	h.Run("kill $(cat /run/first)")
	h.Eventually("pgrep -xf 'sleep 1002' | grep -vxf /run/first && pgrep -xf 'sleep 1001'")
	expectWords(t, h, sleepers, "sleep 1001 sleep 1002")
	awaitConverged(d)

	d.Load(`process "other" { run = ["sleep", "1003"], user = "nobody", settle = 0s }`)
	expectWords(t, h, sleepers, "sleep 1003")
	d.Stop()
	expectWords(t, h, sleepers, "")
	if !strings.Contains(d.Log(), "hello from nobody") {
		t.Error("its output is not in the log")
	}

	d = h.Daemon(`process "app" { run = "sleep 1004 | cat", user = "nobody", settle = 0s }`)
	h.Eventually("pgrep -xf 'sleep 1004'")
	d.Kill()
	h.Eventually("! pgrep -xf 'sleep 1004'")
}

func TestProcessThatFailsIsRetried(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	d := h.StartDaemon(`
		process "app" { run = "cat /run/licence && exec sleep 1000" }
		file "/run/dependant" { content = "", after = @process["app"] }`)
	r := awaitOutcome(d, "file", "/run/dependant", report.Blocked)
	expectOutcome(t, r, "process", "app", report.Failed, "exit code 1", "/run/licence: No such file")
	h.Run("touch /run/licence")
	h.Eventually("test -e /run/dependant")
}

func TestProcessLastsAsLongAsAnApply(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	const program = `
		process "app" { run = ["sleep", "1000"], settle = 0s }
		exec "use" { run = "pgrep -xf 'sleep 1000'", always = true, after = @process["app"] }`
	expectEvery(t, h.Plan(program), report.Drifted)
	expectEvery(t, h.Apply(program), report.Repaired)
	h.Run("! pgrep -xf 'sleep 1000' && tend apply " + testhost.ProgramPath + " 2>&1 | grep 'stops when tend apply ends'")
}
