package exec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/host/command"
	"tend/resource"
)

func sh(script string) resource.Command { return resource.Command{Script: script} }

// bench plays the engine's part for one resource, whose command counts its runs.
type bench struct {
	*testing.T
	spec spec
	env  resource.Env
	logs bytes.Buffer
}

// newBench takes the paths of s as relative to a new folder.
func newBench(t *testing.T, s spec) *bench {
	b := &bench{T: t, spec: s}
	b.spec.Cwd, b.spec.justRan = t.TempDir(), &sync.Map{}
	b.spec.Run.Script = "echo >>runs; " + s.Run.Script
	for _, paths := range [][]string{s.Creates, s.Watch} {
		for i := range paths {
			paths[i] = filepath.Join(b.spec.Cwd, paths[i])
		}
	}
	if s.Returns == nil {
		b.spec.Returns = []int{0}
	}
	b.env = resource.Env{Log: slog.New(slog.NewTextHandler(&b.logs, nil)), First: true}
	return b
}

func (b *bench) sh(script string) {
	b.Helper()
	result, err := command.Run(b.Context(), command.Spec{Command: sh(script), Dir: b.spec.Cwd})
	if err = errors.Join(err, result.Err()); err != nil {
		b.Fatal(err)
	}
}

// converge gives the last plan, which has changes only if a run did not help.
func (b *bench) converge(ctx context.Context) (resource.Plan, error) {
	fresh := b.spec
	plan, err := fresh.Check(ctx, &b.env)
	applies := err == nil && len(plan.Changes) > 0
	if applies {
		err = plan.Apply(ctx)
	}
	if err != nil {
		return plan, err
	}
	b.env.First, b.env.Refresh = false, false
	if applies {
		return fresh.Check(ctx, &b.env)
	}
	return plan, nil
}

// after runs a script, converges, and checks how many runs that took.
func (b *bench) after(script string, want int) resource.Plan {
	b.Helper()
	b.sh(": >runs; " + script)
	plan, err := b.converge(b.Context())
	runs, _ := os.ReadFile(b.spec.Cwd + "/runs")
	if err != nil || len(plan.Changes) > 0 || len(runs) != want {
		b.Fatalf("after %q: %d runs, want %d; left %v, error %v", script, len(runs), want, plan.Changes, err)
	}
	return plan
}

func TestAllGuardsMustAllow(t *testing.T) {
	b := newBench(t, spec{Run: sh("touch a; ln -sf nowhere b"), Creates: []string{"a", "b"}, Unless: sh("test -e no"), OnlyIf: sh("test -e yes")})
	if plan := b.after("", 0); plan.Outputs != nil {
		t.Errorf("outputs before any run: %v", plan.Outputs)
	}
	b.after("touch yes no", 0)
	b.after("rm no", 1)
	b.env.Refresh = true
	b.after("", 0)
	b.after("rm b", 1)
}

func TestAGuardThatStillAllowsIsNamed(t *testing.T) {
	plan, err := newBench(t, spec{Unless: sh("exit 4")}).converge(t.Context())
	want := []resource.Change{{Field: "unless", From: "gives exit code 4", To: "run echo >>runs;"}}
	if err != nil || !reflect.DeepEqual(plan.Changes, want) {
		t.Errorf("got %+v, %v", plan.Changes, err)
	}
}

func TestRefreshOnlyIsGated(t *testing.T) {
	b := newBench(t, spec{RefreshOnly: true, OnlyIf: sh("test -e yes")})
	b.env.Refresh = true
	b.after("", 0)
	b.after("touch yes", 0)
	b.env.Refresh = true
	b.after("", 1)
}

func TestAlways(t *testing.T) {
	b := newBench(t, spec{Always: true, Unless: sh("false")})
	b.after("", 1)
	b.after("", 0)
	b.env.Refresh = true
	b.after("", 1)
	b.env.First = true
	b.after("", 1)
}

func TestWatchComparesContent(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"link", "d"}, Unless: sh("test -e hold")})
	b.after("", 1)
	for _, change := range []string{
		"echo 1 >f; ln -s f link", "echo 2 >f", "mkdir -p d/s", "echo 1 >d/s/x", "mv d/s/x d/s/y",
		"mkfifo d/fifo", "ln -s .. d/up", "ln -sfn . d/up", "rm -r d/s", "rm f",
	} {
		b.after(change, 1)
	}
	b.env.First = true
	b.after("ln -s link f; touch d d/fifo elsewhere; chmod 700 d", 0)
	b.after("touch hold d/new", 0)
	b.after("rm hold", 1)
}

func TestAChangeDuringTheRunEarnsAnother(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"f"}, Run: sh("cat f; echo new >f")})
	if plan := b.after("echo old >f", 2); plan.Outputs != (outputs{Stdout: "new"}) {
		t.Errorf("got %+v", plan.Outputs)
	}
	b.after("", 0)
}

func TestAChangeJustAfterTheRunIsNeitherAFailureNorLost(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"f"}})
	fresh := b.spec
	plan, err := fresh.Check(t.Context(), &b.env)
	if err = errors.Join(err, plan.Apply(t.Context())); err != nil {
		t.Fatal(err)
	}
	b.sh("touch f")
	b.env.First, fresh = false, b.spec
	if plan, err := fresh.Check(t.Context(), &b.env); len(plan.Changes) > 0 || err != nil {
		t.Errorf("the check after the run gave %v, %v", plan.Changes, err)
	}
	b.after("", 1)
}

func TestACommandThatChangesWhatItWatchesComesToRest(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"f"}, Run: sh("echo more >>f")})
	b.after("", mostRuns)
	b.after("", 0)
	if !strings.Contains(b.logs.String(), "change it itself") {
		t.Errorf("no warning in %q", &b.logs)
	}
}

func TestOutputsAreThoseOfTheLastSuccess(t *testing.T) {
	input := "in\xff\n\n"
	b := newBench(t, spec{
		Watch: []string{"code"}, Stdin: &input, Returns: []int{2}, Env: map[string]string{"WORD": "a b"},
		Run: sh(`cat; echo "$WORD" >&2; exit $(cat code)`),
	})
	want := outputs{Stdout: "in\xff\n", Stderr: "a b\n", Code: 2}
	if plan := b.after("echo 2 >code", 1); plan.Outputs != want {
		t.Errorf("got %+v", plan.Outputs)
	}
	b.sh("echo 0 >code")
	for range 2 {
		plan, err := b.converge(t.Context())
		if fmt.Sprint(err) != "exit code 0, which returns does not list: a b" || plan.Outputs != want {
			t.Errorf("got %+v, %v", plan.Outputs, err)
		}
	}
}

func TestStoredRecords(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"f"}})
	b.env.Memo = []byte(`{"version":1,"stdout":7}`)
	b.after("", 1)
	b.env.Memo = []byte(`{"version":2}`)
	if _, err := b.converge(t.Context()); !strings.Contains(fmt.Sprint(err), "newer release") {
		t.Errorf("got %v", err)
	}
}

func TestAGuardThatDoesNotAnswerIsAFailure(t *testing.T) {
	if _, err := newBench(t, spec{Unless: sh("kill -9 $$")}).converge(t.Context()); fmt.Sprint(err) != "unless: killed by SIGKILL" {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := newBench(t, spec{Unless: sh("exec sleep 60")}).converge(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// lacking lists specs whose prerequisite, always called hunter2, is missing.
func lacking() []spec {
	program := resource.Command{Argv: []string{"hunter2"}}
	return []spec{
		{Run: sh("true"), Always: true, User: "hunter2"},
		{Run: sh("true"), Unless: sh("false"), Cwd: "/hunter2"},
		{Run: sh("true"), OnlyIf: program},
		{Run: program, Creates: []string{"/hunter2"}},
	}
}

func TestADryRunMarksWhatIsMissing(t *testing.T) {
	for _, s := range lacking() {
		plan, err := s.Check(t.Context(), &resource.Env{DryRun: true, First: true})
		if !errors.Is(err, resource.ErrMissing) || !strings.Contains(err.Error(), "hunter2") || len(plan.Changes) != 1 {
			t.Errorf("%+v: got %v, %v", s, plan.Changes, err)
		}
	}
}

func TestSecretsShowNowhere(t *testing.T) {
	for _, s := range append(lacking(),
		spec{Run: sh("echo hunter2; echo hunter2 >&2; false"), Always: true},
		spec{Run: sh("true"), Unless: sh("echo hunter2; kill $$")},
		spec{Run: sh("true"), Watch: []string{"/" + strings.Repeat("hunter2", 100)}},
	) {
		for _, byField := range []bool{false, true} {
			b := newBench(t, spec{})
			s.justRan = b.spec.justRan
			b.spec = s
			if b.spec.Secret, b.spec.Returns = !byField, []int{0}; byField {
				b.env.Secrets = []string{"env"}
			}
			plan, err := b.converge(t.Context())
			if shown := fmt.Sprint(plan.Changes, err, &b.logs); err == nil || strings.Contains(shown, "hunter2") || !b.env.SecretMemo {
				t.Errorf("%+v: showed %s; secret memo: %v", s, shown, b.env.SecretMemo)
			}
		}
	}
}

func TestOutputsStaySecretUntilTheNextRun(t *testing.T) {
	b := newBench(t, spec{Watch: []string{"f"}, Secret: true})
	b.after("", 1)
	b.spec.Secret, b.env.SecretMemo = false, false
	if b.after("", 0); !b.env.SecretMemo {
		t.Error("the old outputs were made public")
	}
	if b.after("touch f", 1); b.env.SecretMemo {
		t.Error("the new outputs are still secret")
	}
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*spec){
		"<nil>":                         func(*spec) {},
		"an exec must say when it runs": func(s *spec) { s.Always = false },
		"always: contradicts":           func(s *spec) { s.RefreshOnly = true },
		"returns: must list":            func(s *spec) { s.Returns = []int{256} },
		"returns: must":                 func(s *spec) { s.Returns = nil },
		"env: a name":                   func(s *spec) { s.Env = map[string]string{"a=b": ""} },
		"run: must not hold a NUL":      func(s *spec) { s.Run = sh("\x00") },
		"unless: its first item":        func(s *spec) { s.Unless.Argv = []string{""} },
	} {
		s := spec{Run: sh("true"), Always: true, Returns: []int{0}}
		spoil(&s)
		if got := fmt.Sprint(s.Validate()); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRelations(t *testing.T) {
	s := spec{
		Run: resource.Command{Argv: []string{"/opt//install"}}, Unless: resource.Command{Argv: []string{"/made", "-v"}},
		Creates: []string{"/made"}, Watch: []string{"/conf"}, Cwd: "/work", User: "ada",
	}
	want := resource.Relations{
		Makes: []resource.Claim{resource.Path("/made")},
		Needs: []resource.Claim{
			resource.Path("/conf"), resource.Content("/conf"), resource.Path("/opt/install"), resource.Content("/opt/install"),
			resource.Path("/work"), resource.User("ada"),
		},
	}
	if got := s.Relations(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
