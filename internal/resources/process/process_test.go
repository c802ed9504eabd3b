package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/resource"
)

type fields = conformance.Fields

// stay is the end of a script that notes its id and keeps running.
const stay = "echo $$ >pid.new; mv pid.new pid; exec sleep 1000"

// trial is a process that runs in a folder of its own.
type trial struct {
	*conformance.Resource
	t   *testing.T
	dir string
}

func declare(t *testing.T, f fields) *trial {
	tr := &trial{t: t, dir: t.TempDir()}
	tr.Resource = conformance.Declare(t, Kinds()[0], "app", tr.complete(f))
	tr.Env.Daemon = true
	t.Cleanup(tr.stop)
	return tr
}

func (tr *trial) complete(f fields) fields {
	if f["cwd"] = tr.dir; f["settle"] == nil {
		f["settle"] = time.Duration(0)
	}
	return f
}

func (tr *trial) stop() {
	if err := tr.Spec().(resource.Stopper).Stop(context.WithoutCancel(tr.t.Context()), &tr.Env); err != nil {
		tr.t.Error(err)
	}
}

func (tr *trial) expectChanges(want string) {
	tr.t.Helper()
	if got := conformance.Summary(tr.MustConverge()); got != want {
		tr.t.Fatalf("the changes are %q, not %q", got, want)
	}
}

// takePid waits for the process to note its id, and removes the note.
func (tr *trial) takePid() (pid int) {
	tr.t.Helper()
	await(tr.t, "a pid file", func() bool { pid = readPid(tr.dir); return pid != 0 })
	if err := os.Remove(filepath.Join(tr.dir, "pid")); err != nil {
		tr.t.Fatal(err)
	}
	return pid
}

func readPid(dir string) int {
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// isAlive counts a zombie as dead, since not every init reaps.
func isAlive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// sleeperIn finds the sleep that works in dir, or gives 0.
func sleeperIn(dir string) int {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			return pid
		}
	}
	return 0
}

func TestConformance(t *testing.T) {
	conformance.Run(t, Kinds()[0], conformance.Case{Name: "running", Setup: func(t *testing.T) conformance.Subject {
		dir := t.TempDir()
		kill := func() {
			if pid := sleeperIn(dir); pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
				t.Fatal("there is nothing to kill")
			}
		}
		return conformance.Subject{
			Name:    "app",
			Fields:  fields{"run": []string{"sleep", "1000"}, "cwd": dir, "settle": time.Duration(0)},
			Observe: func() string { return strconv.FormatBool(sleeperIn(dir) != 0) },
			Want:    "true",
			Drifts:  []conformance.Drift{{Name: "killed", Do: kill}, {Name: "killed again", Do: kill}},
		}
	}})
}

func TestRestartsOnRefreshAndOnAChangedSpec(t *testing.T) {
	tr := declare(t, fields{"run": stay})
	tr.Env.Refresh = true
	tr.expectChanges("state: stopped -> running")
	for _, provoke := range []func(){
		func() { tr.Env.Refresh = true },
		func() { tr.Redeclare(tr.complete(fields{"run": stay, "env": fields{"A": "1"}})) },
	} {
		old := tr.takePid()
		tr.expectChanges("")
		provoke()
		tr.expectChanges("state: running -> restarted")
		if isAlive(old) {
			t.Fatal("the old process still runs")
		}
	}
	last := tr.takePid()
	tr.Redeclare(fields{"state": "stopped"})
	tr.expectChanges("state: running -> stopped")
	tr.Env.Refresh = true
	if tr.expectChanges(""); isAlive(last) {
		t.Error("a stopped process still runs")
	}
}

func TestACommandThatCannotStartLeavesTheOldOneRunning(t *testing.T) {
	tr := declare(t, fields{"run": stay})
	tr.MustConverge()
	pid := tr.takePid()
	tr.Redeclare(fields{"run": []string{"/no/such/program"}})
	if _, err := tr.Converge(); !errors.Is(err, resource.ErrMissing) || !isAlive(pid) {
		t.Errorf("got %v, and alive is %v", err, isAlive(pid))
	}
}

func TestAnEarlyExitIsAFailureThatLeavesNothingBehind(t *testing.T) {
	tr := declare(t, fields{
		"run":    "sleep 1000 >/dev/null 2>&1 & echo $! >pid; echo port is taken >&2; exit 3",
		"settle": time.Minute,
	})
	if _, err := tr.Converge(); err == nil || !strings.Contains(err.Error(), "exit code 3: port is taken") {
		t.Errorf("got %v", err)
	}
	orphan := tr.takePid()
	await(t, "the end of its child", func() bool { return !isAlive(orphan) })
}

func TestStopUsesItsSignalAndThenKills(t *testing.T) {
	tr := declare(t, fields{
		"run":         "trap 'echo asked' USR1; echo $$ >pid; while :; do sleep 1000 & wait; done",
		"stop_signal": "usr1", "stop_timeout": time.Second,
	})
	tr.MustConverge()
	pid := tr.takePid()
	if tr.stop(); isAlive(pid) || !strings.Contains(tr.Log(), "stdout=asked") {
		t.Errorf("alive is %v, and the log is:\n%s", isAlive(pid), tr.Log())
	}
}

func TestOutputIsLoggedLineByLine(t *testing.T) {
	tr := declare(t, fields{"run": `printf 'one\r\ntw'; printf 'o\n'; echo three >&2; printf %09000d 7; ` + stay})
	tr.MustConverge()
	tr.takePid()
	tr.stop()
	for _, want := range []string{
		"stdout=one\n", "stdout=two\n", "stderr=three\n",
		"stdout=" + strings.Repeat("0", longestLine) + "\n", "stdout=" + strings.Repeat("0", 9000-longestLine-1) + "7\n",
	} {
		if !strings.Contains(tr.Log(), want) {
			t.Errorf("the log lacks %.40q", want)
		}
	}
}

func TestOutputIsWithheldIfThereIsASecret(t *testing.T) {
	tr := declare(t, fields{"run": "echo x$KEY | tr a-z A-Z; exit 1", "env": fields{"KEY": conformance.Secret("hunter2")}, "settle": time.Minute})
	_, err := tr.Converge()
	if err == nil || !strings.Contains(err.Error(), "withheld") || strings.Contains(err.Error()+tr.Log(), "HUNTER2") {
		t.Errorf("got %v, and the log is:\n%s", err, tr.Log())
	}
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	for want, f := range map[string]fields{
		"needs a command": {},
		"stop_signal":     {"run": "true", "stop_signal": "PLEASE"},
		"stop_timeout":    {"run": "true", "stop_timeout": time.Hour},
		"settle":          {"run": "true", "settle": -time.Second},
		"env":             {"run": "true", "env": fields{"A=B": "c"}},
	} {
		if err := conformance.Faults(t, Kinds()[0], "app", f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", f, err, want)
		}
	}
}
