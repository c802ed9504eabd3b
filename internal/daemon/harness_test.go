package daemon

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/host/watch"
	"tend/internal/lang"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/plugin"
	"tend/internal/resources/election"
	"tend/internal/resources/exchange"
	"tend/internal/resources/exec"
	"tend/internal/resources/fetch"
	"tend/internal/resources/fs"
	"tend/internal/resources/network"
	"tend/internal/resources/pkg"
	"tend/internal/resources/probe"
	"tend/internal/resources/system"
	"tend/resource"
)

// testNode is a lone daemon's session, with the test in place of its loop.
type testNode struct {
	testing.TB
	*Options
	*session.Session
	// root stands for $ROOT in programs, and has all that they manage.
	root, stateDir string
	extra          []resource.Kind
	stop           func()
}

// tree is the files of a revision. A text that starts with "->" is the target of a link.
type tree map[string]string

func mainOnly(source string) tree { return tree{"main.tend": source} }

func newNode(tb testing.TB, extra ...resource.Kind) *testNode {
	tb.Helper()
	n := &testNode{TB: tb, root: tb.TempDir(), stateDir: tb.TempDir(), extra: extra, stop: func() {}}
	tb.Cleanup(func() { n.stop() })
	return n
}

func (n *testNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *testNode) fill(folder string, files tree) string {
	n.Helper()
	for name, text := range files {
		path, text := filepath.Join(folder, name), strings.ReplaceAll(text, "$ROOT", n.root)
		n.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			n.must(os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			n.must(os.WriteFile(path, []byte(text), 0o755))
		} else {
			n.must(os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return folder
}

// revision puts files in a new folder, where the cache would.
func (n *testNode) revision(files tree) string {
	n.Helper()
	n.must(os.MkdirAll(n.stateDir+"/revisions", 0o700))
	folder, err := os.MkdirTemp(n.stateDir+"/revisions", "")
	n.must(err)
	return n.fill(folder, files)
}

// read gives "absent" for a file that is.
func (n *testNode) read(name string) string {
	text, err := os.ReadFile(filepath.Join(n.root, name))
	if err != nil {
		return "absent"
	}
	return string(text)
}

// boot ends the daemon, if there is one, and starts another.
func (n *testNode) boot(files tree, first engine.Update) *testNode {
	n.Helper()
	n.stop()
	link, log := &fleet.Link{}, slog.New(slog.DiscardHandler)
	kinds, err := schema.NewSet(slices.Concat(
		n.extra, election.Kinds(link), exchange.Kinds(link), exec.Kinds(), fetch.Kinds(), fs.Kinds(), network.Kinds(), pkg.Kinds(), probe.Kinds(), system.Kinds())...)
	n.must(err)
	options := &Options{Log: log, Jobs: 4, RemovalLimit: 25, Config: lang.Config{
		Kinds: kinds, Plugins: plugin.NewHost(log), Fleet: link, Hub: watch.New(log), Name: "node", StateDir: n.stateDir, FactsDirs: []string{n.root + "/facts"},
	}}
	store, err := options.openStore()
	n.must(err)
	node, err := options.startNode(context.Background())
	n.must(err)
	n.Options, n.Session = options, session.New(options.sessionConfig())
	n.StartEngine(options.engineConfig(store))
	n.stop = func() {
		n.Engine.Stop()
		n.Running().Close()
		n.must(node.Close())
		n.must(store.Close())
		options.Plugins.Close()
		options.Hub.Close()
	}
	n.swap(files, first)
	return n
}

func (n *testNode) swap(files tree, update engine.Update) {
	n.Helper()
	n.Source = n.revision(files)
	compiled, err := program.Compile(n.Context(), lang.New(n.Config), n.Source)
	n.must(err)
	var p *program.Program
	p, update.Delta = program.Evaluate(n.Context(), compiled, n.Setting(nil))
	faults := p.Rejections(n.Context(), nil)
	if n.Adopt(p, update); len(faults) > 0 {
		n.Fatal(faults)
	}
	n.await(func() bool { return true })
}

// await feeds the engine until it is idle, and a condition holds.
func (n *testNode) await(holds func() bool) {
	n.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		select {
		case <-n.Mail():
			n.React(n.Context())
		case <-n.Engine.When(engine.Idle):
			if !n.HasMail() && !n.Running().Evaluation.Busy() && holds() {
				return
			}
		}
	}
	n.Fatalf("gave up waiting: %+v", n.Report())
}
