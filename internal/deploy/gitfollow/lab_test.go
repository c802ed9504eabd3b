package gitfollow

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// lab is a control repository, and a record of what has been submitted from it.
type lab struct {
	*testing.T
	store fleet.Store
	repo  string

	mu   sync.Mutex
	runs []submitted
	// before and after, if set, are called once, around the making of a run.
	before, after func() error
}

type submitted struct {
	Submission
	// dir has the revision's files.
	dir string
}

func newLab(t *testing.T, store fleet.Store) *lab {
	l := &lab{T: t, store: store, repo: t.TempDir()}
	l.sh("git init -q -b main .")
	t.Cleanup(func() { _ = l.voter().Remove(context.WithoutCancel(t.Context())) }) // The test may have done so.
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// sh runs a script in the repository.
func (l *lab) sh(script string) string {
	l.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = l.repo
	output, err := command.CombinedOutput()
	if err != nil {
		l.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// push commits a main.tend, with whatever else has changed.
func (l *lab) push(text string) (commit string) {
	l.Helper()
	return l.sh(fmt.Sprintf("echo %s > main.tend; git add -A; git commit -qm %[1]s; git rev-parse HEAD", text))
}

// voter has a folder whose name needs quoting for both sh and ssh.
func (l *lab) voter() *Follower {
	return New(Config{Store: l.store, Dir: filepath.Join(l.TempDir(), "it's 100%d"), Submit: l.submit})
}

func once(hook *func() error) error {
	call := *hook
	if *hook = nil; call == nil {
		return nil
	}
	return call()
}

// submit keeps the contract of Config.Submit, and finds fault with a program that says "broken".
func (l *lab) submit(_ context.Context, s Submission) (deploy.Run, error) {
	if err := once(&l.before); err != nil {
		return deploy.Run{}, err
	}
	dir := l.TempDir()
	if err := s.Revision.Unpack(dir); err != nil {
		return deploy.Run{}, err
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "main.tend")); string(text) == "broken\n" {
		return deploy.Run{}, fmt.Errorf("%w: main.tend:1:1: \x1b[2Jbroken", deploy.ErrInvalid)
	}
	l.mu.Lock()
	i := slices.IndexFunc(l.runs, func(run submitted) bool { return run.Request.Key == s.Request.Key })
	if i < 0 {
		i, l.runs = len(l.runs), append(l.runs, submitted{s, dir})
	}
	run := deploy.Run{ID: i + 1, Request: l.runs[i].Request}
	l.mu.Unlock()
	return run, once(&l.after)
}

// setup has production follow main, approved, with no polling.
func (l *lab) setup() Setup {
	return Setup{Settings: Settings{URL: "file://" + l.repo, Poll: fleet.Never, Branches: []Branch{{"main", "production", true}}}}
}

func (l *lab) configure(setup Setup) Receipt {
	l.Helper()
	receipt, err := l.voter().Configure(l.Context(), setup, "admin")
	l.must(err)
	return receipt
}

// look has a voter look once.
func (l *lab) look(f *Follower) Status {
	l.Helper()
	f.lookOnce(l.Context())
	status, err := f.Status(l.Context())
	l.must(err)
	return status
}

// summary has the message of each run, with a mark for those that were approved.
func (l *lab) summary() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []string
	for _, run := range l.runs {
		all = append(all, run.Request.Message+map[bool]string{true: "!"}[run.Approve])
	}
	return strings.Join(all, " ")
}

func (l *lab) want(status Status, state State, problem, runs string) {
	l.Helper()
	got := status.Environments["production"]
	if got.State != state || !strings.Contains(got.Problem, problem) || problem == "" && got.Problem != "" || l.summary() != runs {
		l.Fatalf("the runs are %q, and want %q; the error is %q, and production is %+v", l.summary(), runs, status.Error, got)
	}
}

func (l *lab) await(runs string) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); l.summary() != runs; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("the runs are %q, and want %q", l.summary(), runs)
		}
	}
}

// start has a voter follow until the test ends.
func (l *lab) start(f *Follower) {
	var following sync.WaitGroup
	following.Go(func() { f.Follow(l.Context()) })
	l.Cleanup(following.Wait)
}
