package watch

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tend/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a hub and a folder to watch.
type rig struct {
	testing.TB
	*Hub
	dir  string
	logs *logBuffer
}

func newRig(t testing.TB) *rig {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{TB: t, dir: dir, logs: &logBuffer{}}
	r.Hub = New(slog.New(slog.NewTextHandler(r.logs, nil)))
	r.pollInterval, r.feeds.firstBackoff = 5*time.Millisecond, time.Millisecond
	t.Cleanup(r.Close)
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) sh(script string) {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting for %s\n%s", what, r.logs)
		}
	}
}

// counter is a subscription that counts its notifications.
type counter struct {
	*Subscription
	atomic.Int64
}

func (r *rig) count(w resource.Watch) *counter {
	if w.Path != "" && !filepath.IsAbs(w.Path) {
		w.Path = r.path(w.Path)
	}
	c := &counter{}
	c.Subscription = r.Subscribe([]resource.Watch{w}, func() { c.Add(1) })
	return c
}

// drain returns once all earlier events were handled, since the kernel's queue keeps their order.
func (r *rig) drain() {
	r.Helper()
	name := filepath.Join(r.TempDir(), "marker")
	marker := r.count(resource.Watch{Path: name})
	defer marker.Close()
	must(r, os.Mkdir(name, 0o700))
	r.await("the marker", func() bool { return marker.Load() > 0 })
}

// expect runs a script, and waits for c to be notified.
func (r *rig) expect(c *counter, script string) {
	r.Helper()
	r.drain()
	before := c.Load()
	r.sh(script)
	r.await("a notification after: "+script, func() bool { return c.Load() > before })
}

// expectNone runs a script, and fails if c is notified.
func (r *rig) expectNone(c *counter, script string) {
	r.Helper()
	r.drain()
	before := c.Load()
	r.sh(script)
	r.drain()
	if c.Load() != before {
		r.Fatalf("notified after: %s", script)
	}
}

// viewer is a subscription that, like a real one, reads its target when notified.
type viewer struct {
	*Subscription
	watch resource.Watch
	mu    sync.Mutex
	seen  string
}

func (r *rig) view(w resource.Watch) *viewer {
	v := &viewer{watch: w}
	v.watch.Path = r.path(w.Path)
	v.Subscription = r.Subscribe([]resource.Watch{v.watch}, v.look)
	v.look()
	return v
}

func (v *viewer) look() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.seen = describe(v.watch.Path, v.watch.Scope, v.watch.Follow)
}

func (v *viewer) isCurrent() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.seen == describe(v.watch.Path, v.watch.Scope, v.watch.Follow)
}

// follows runs each script, and waits until v has seen its effect.
func (r *rig) follows(v *viewer, scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		before := describe(v.watch.Path, v.watch.Scope, v.watch.Follow)
		r.sh(script)
		if before == describe(v.watch.Path, v.watch.Scope, v.watch.Follow) {
			r.Fatalf("this proves nothing, as it left the target alone: %s", script)
		}
		r.await("the effect of: "+script, v.isCurrent)
	}
}

// describe gives all that a watch covers, by the plainest means.
func describe(path string, scope resource.Scope, follow bool) string {
	link, _ := os.Readlink(path)
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(path)
	if err != nil {
		return link + " missing"
	}
	parts := []string{link, info.Mode().String()}
	if info.Mode().IsRegular() {
		content, _ := os.ReadFile(path)
		parts = append(parts, string(content))
	}
	if info.IsDir() && scope != resource.Entry {
		if scope == resource.Children {
			scope = resource.Entry
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			parts = append(parts, entry.Name()+"("+describe(path+"/"+entry.Name(), scope, false)+")")
		}
	}
	return strings.Join(parts, " ")
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
