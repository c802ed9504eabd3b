package faults

import (
	"context"
	"os"
	"testing"

	"tend/resource"
)

// fragile keeps a file. It panics in the method that the file named broken, in the working folder, names.
type fragile struct {
	Path string `tend:"path,name,path" doc:"The file."`
	Text string `tend:"text" doc:"What it holds."`
}

func fragileKind() resource.Kind {
	return resource.Kind{Name: "fragile", Doc: "It panics.", New: func() resource.Spec { return &fragile{} }, Close: func() { enter("Close") }}
}

func isBroken(method string) bool {
	broken, _ := os.ReadFile("broken")
	return string(broken) == method
}

func enter(method string) {
	if isBroken(method) {
		panic(method + " is broken")
	}
}

func (*fragile) Validate() error {
	enter("Validate")
	return nil
}

func (f *fragile) Relations() resource.Relations {
	enter("Relations")
	return resource.Relations{Owns: []resource.Claim{resource.Path(f.Path)}}
}

func (*fragile) Scheduling() resource.Scheduling {
	enter("Scheduling")
	return resource.Scheduling{Batch: resource.Batch{Key: "fragile"}}
}

func (f *fragile) Watches() []resource.Watch {
	enter("Watches")
	return []resource.Watch{{Path: f.Path}, {Feed: fragileFeed{}}}
}

func (f *fragile) Check(context.Context, *resource.Env) (resource.Plan, error) {
	enter("Check")
	var plan resource.Plan
	if found, _ := os.ReadFile(f.Path); string(found) == f.Text {
		return plan, nil
	}
	if plan.Changes = []resource.Change{{Field: "text"}}; isBroken("ApplyAll") {
		plan.Step = f
	} else {
		plan.Apply = func(context.Context) error {
			enter("Apply")
			return os.WriteFile(f.Path, []byte(f.Text), 0o644)
		}
	}
	return plan, nil
}

func (*fragile) ApplyAll(context.Context, []resource.Step) []error { panic("ApplyAll is broken") }

func (*fragile) Capture(context.Context, *resource.Env, resource.Prior) (resource.Prior, error) {
	enter("Capture")
	return []byte(`"before"`), nil
}

func (f *fragile) Undo(ctx context.Context, env *resource.Env, _ resource.Prior) (resource.Plan, error) {
	enter("Undo")
	return (&fragile{Path: f.Path, Text: "before"}).Check(ctx, env)
}

type fragileFeed struct{}

func (fragileFeed) String() string { return "the fragile feed" }

func (fragileFeed) Run(ctx context.Context, publisher resource.Publisher) error {
	enter("Run")
	publisher.Ready()
	<-ctx.Done()
	return nil
}

const (
	bystander   = `file "${root}/bystander" { content = "b" }` + "\n"
	kindAtFault = "internal error in this kind"
)

func TestAPanicFailsOnlyItsResource(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"Validate", "Relations", "Scheduling", "Watches", "Capture", "Check", "Apply", "ApplyAll", "Run"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			h.write("broken", method)
			h.write("input", "one")
			h.program(bystander + `fragile "${root}/f" { text = fs.read("${root}/input"), on_remove = "undo" }`)
			h.launch()
			if method == "Run" {
				h.awaitReported("the fragile feed", "Run is broken")
			} else {
				h.awaitReported(kindAtFault, "panic_test.go:")
			}
			h.expectRepair("bystander", "b")

			// A method that looks only at the spec is cured by another spec.
			h.write("broken", "")
			h.write("input", "two")
			h.expectRepair("f", "two")
			h.awaitWell()
			h.write("broken", "Close")
			h.stop()
			h.awaitLog("cannot close a kind")
		})
	}
}

func TestAnUndoThatPanicsIsTriedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.program(bystander + `fragile "${root}/f" { text = "ours", on_remove = "undo" }`)
	h.start()
	h.write("broken", "Undo")
	h.program(bystander)
	h.awaitReported(kindAtFault + ": Undo is broken")
	h.expectRepair("bystander", "b")
	h.write("broken", "")
	h.awaitContent("f", "before")
	h.awaitWell()
	h.stop()
}

func TestAnEditThatAKindPanicsOnIsRejected(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("broken", "Validate")
	h.program(bystander)
	h.start()
	h.program(`fragile "${root}/f" { text = "ours" }`)
	h.awaitReported("rejected", kindAtFault)
	h.expectRepair("bystander", "b")
	h.must(holdsAll(h.tend("check", "main.tend"), []string{"main.tend:2", kindAtFault}))
	h.stop()
}
