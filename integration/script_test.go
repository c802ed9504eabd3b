package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"tend/internal/model/report"
)

// TestScripts runs the scripts in testdata. Each has its own state folder, the
// node name "node1", vars.root set to $WORK/out, and these further commands:
//
//	daemon ARGS…          start `tend run`, logging to daemon.log
//	converged             wait until the daemon has converged
//	signal NAME           signal the daemon; after TERM or KILL, wait for its end
//	eventually SCRIPT     wait until a shell script succeeds
//	becomes FILE TEXT     wait until a file holds just that text
//	put FILE TEXT         write a file
//	exits STATUS ARGS…    run a program that must end with that status
//	outcome KIND NAME IS  check the JSON report on standard output
//
// In TEXT, \n stands for a line end.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: setUpScript,
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"daemon": positive(startScriptDaemon), "converged": positive(awaitConverged), "signal": positive(signalDaemon),
			"eventually": positive(eventually), "becomes": positive(becomes), "put": positive(put),
			"exits": positive(exits), "outcome": positive(outcome),
		},
	})
}

// scriptState is what a script's commands share.
type scriptState struct {
	env    []string
	daemon *daemonProcess
}

type stateKey struct{}

func stateOf(ts *testscript.TestScript) *scriptState { return ts.Value(stateKey{}).(*scriptState) }

func setUpScript(env *testscript.Env) error {
	// The default is a path at the top, which root would create.
	env.Setenv("HOME", env.Getenv("TMPDIR"))
	config := filepath.Join(env.WorkDir, ".config.toml")
	env.Vars = slices.Concat(env.Vars, environment(env.WorkDir), []string{"TEND_CONFIG=" + config})
	env.Values[stateKey{}] = &scriptState{env: env.Vars}
	return os.WriteFile(config, fmt.Appendf(nil, "name = 'node1'\nvar.root = '%s/out'\n", env.WorkDir), 0o644)
}

func positive(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts, args)
	}
}

func startScriptDaemon(ts *testscript.TestScript, args []string) {
	d, err := startDaemon(ts.Getenv("WORK"), stateOf(ts).env, nil, args...)
	ts.Check(err)
	stateOf(ts).daemon = d
	ts.Defer(func() {
		if d.ProcessState == nil {
			ts.Logf("daemon.log:\n%s", d.log())
		}
		ts.Check(d.end(syscall.SIGTERM))
	})
}

func awaitConverged(ts *testscript.TestScript, _ []string) {
	ts.Check(ts.Exec("tend", "status", "--json", "--wait", patience.String()))
}

func signalDaemon(ts *testscript.TestScript, args []string) {
	d, signal := stateOf(ts).daemon, unix.SignalNum("SIG"+args[0])
	if signal == syscall.SIGTERM || signal == syscall.SIGKILL {
		ts.Check(d.end(signal))
	} else {
		ts.Check(d.Process.Signal(signal))
	}
}

func eventually(ts *testscript.TestScript, args []string) {
	ts.Check(waitFor(func() error {
		command := exec.Command("sh", "-c", args[0])
		command.Dir, command.Env = ts.MkAbs("."), stateOf(ts).env
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}))
}

func unescape(text string) string { return strings.ReplaceAll(text, `\n`, "\n") }

func becomes(ts *testscript.TestScript, args []string) {
	ts.Check(waitFor(func() error { return hasContent(ts.MkAbs(args[0]), unescape(args[1])) }))
}

func put(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(unescape(args[1])), 0o644))
}

func exits(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func outcome(ts *testscript.TestScript, args []string) {
	var r report.Report
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &r))
	for _, entry := range r.Resources {
		if entry.Kind == args[0] && entry.Name == args[1] {
			if string(entry.Outcome) != args[2] {
				ts.Fatalf("%s is %s, want %s", entry.ID, entry.Outcome, args[2])
			}
			return
		}
	}
	ts.Fatalf("the report has no %s %s", args[0], args[1])
}
