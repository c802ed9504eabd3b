package daemon

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"tend/internal/base/routine"
	"tend/internal/lang"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/resources/fs"
)

// logHook is told of each line by the goroutine that logs it.
type logHook func(line string)

func (h logHook) Write(line []byte) (int, error) {
	h(string(line))
	return len(line), nil
}

func TestADaemonOutlivesAPanicInItsEvaluator(t *testing.T) {
	n := newNode(t)
	kinds, err := schema.NewSet(fs.Kinds()...)
	n.must(err)
	// Without this, the evaluator cannot name a dir. The loop logs both lines, so it is never reading meanwhile.
	dir, identity, rejected := kinds.Kind("dir"), kinds.Kind("dir").Identity, make(chan struct{}, 1)
	held := false
	log := slog.New(slog.NewTextHandler(logHook(func(line string) {
		switch isFault := strings.Contains(line, "internal error in the evaluator"); {
		case strings.Contains(line, "msg=starting"):
			dir.Identity = nil
		case isFault && strings.Contains(line, "statement held"):
			held = true
		case isFault && held && strings.Contains(line, "rejected"):
			dir.Identity = identity
			routine.Signal(rejected)
		}
	}), nil))
	n.fill(n.root, tree{"input": "none", "main.tend": `
		let name = fs.read("$ROOT/input")
		file "$ROOT/copy" { content = name, on_remove = "undo" }
		if name != "none" { dir "$ROOT/${name}" {} }`})
	options := Options{Path: n.root + "/main.tend", Log: log, Jobs: 1, RemovalLimit: 100, Config: lang.Config{Kinds: kinds, Fleet: &fleet.Link{}, Name: "node", StateDir: n.stateDir}}
	defer routine.Start(t.Context(), func(ctx context.Context) {
		if err := Run(ctx, options, nil); err != nil {
			t.Error(err)
		}
	})()
	await := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("gave up waiting for %s", what)
			}
		}
	}
	await("the start", func() bool { return n.read("copy") == "none" })

	n.fill(n.root, tree{"input": "one"})
	await("the fault to be logged", func() bool { return len(rejected) > 0 })
	n.must(os.Remove(n.root + "/copy"))
	await("a repair by the last graph", func() bool { return n.read("copy") == "none" })

	n.fill(n.root, tree{"input": "two"})
	await("a new evaluation", func() bool { return n.read("copy") == "two" })
}
