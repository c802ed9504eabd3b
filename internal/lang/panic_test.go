package lang

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"tend/internal/base/routine"
	"tend/internal/host/watch"
	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// fragileSource panics while it is broken.
type fragileSource struct{ broken *atomic.Bool }

func (fragileSource) String() string                         { return "the fragile source" }
func (fragileSource) Watches(*builtin.Host) []resource.Watch { return nil }

func (s fragileSource) Load(context.Context, *builtin.Host) builtin.Reading {
	if s.broken.Load() {
		panic("hunter2")
	}
	return builtin.Reading{Value: value.Str("loaded")}
}

// withFunc adds fragile(text) to the built-ins.
func withFunc(config Config, call func(c builtin.Context, text string) (value.Value, error)) *Runtime {
	r := New(config)
	r.builtins[0].Funcs = append(r.builtins[0].Funcs, &builtin.Func{
		Name: "fragile", Params: []builtin.Param{{Name: "text", Type: types.Str}}, Result: types.Str,
		Call: func(c builtin.Context, args []value.Value) (value.Value, error) { return call(c, args[0].Str()) },
	})
	return r
}

func (r *running) expectHold(words ...string) {
	r.t.Helper()
	holds := r.holds()
	for _, want := range words {
		if len(holds) != 1 || !strings.Contains(holds[0].Message, want) || strings.Contains(holds[0].Message, "hunter2") || r.Faults() != nil {
			r.t.Fatalf("want %q, got %v and the faults %v", want, holds, r.Faults())
		}
	}
}

func TestAFunctionThatPanicsHoldsOnlyWhatCallsIt(t *testing.T) {
	runtime := withFunc(testConfig(t), func(_ builtin.Context, text string) (value.Value, error) {
		if text == "hunter2" {
			panic(text)
		}
		return value.Str(text), nil
	})
	r := start(t, compile(t, runtime, `
		exec "e" {}
		let texts = list.map([@exec["e"].stdout], fn(text) => fragile(text))
		file "/a" { content = texts[0] }
		file "/b" { content = @exec["e"].stdout }`), newEngine(), nil)
	r.setOutputs("e", ran("hunter2", 0))
	r.settle()
	r.expectHold("fragile: internal error in this function", "panic_test.go:")
	r.setOutputs("e", ran("fine", 0))
	if r.settle(); len(r.holds()) > 0 || !strings.Contains(strings.Join(r.lines(), "\n"), `file["/a"] content="fine"`) {
		t.Errorf("got %q", r.lines())
	}
}

func TestASourceThatPanicsIsLoadedAgain(t *testing.T) {
	config, source, wake := testConfig(t), fragileSource{&atomic.Bool{}}, make(chan struct{}, 1)
	config.Hub = watch.New(slog.New(slog.DiscardHandler))
	t.Cleanup(config.Hub.Close)
	source.broken.Store(true)
	runtime := withFunc(config, func(c builtin.Context, _ string) (value.Value, error) { return c.Read(source) })
	r := start(t, compile(t, runtime, `file "/a" { content = fragile("") }`), newEngine(), func() { routine.Signal(wake) })
	r.expectHold("internal error in this input", "panic_test.go:")
	source.broken.Store(false)
	<-wake
	r.settle()
	r.expect(`file["/a"] content="loaded" live`)
}

func TestAPanicInTheEvaluatorEndsTheEvaluationEvenBeneathAFunction(t *testing.T) {
	program := compile(t, New(testConfig(t)), `
		let later = vars["env"] + vars["env"]
		exec "e" {}
		file "/a" { content = list.map([@exec["e"].stdout], fn(text) => text + later)[0] }`)
	r := start(t, program, newEngine(), nil)
	before := r.lines()
	program.code.Modules[0].Body.Vars[0].Value.(*ir.Binary).Left = nil
	r.setOutputs("e", ran("x", 0))
	if r.settle(); !strings.Contains(r.Faults().Error(), "internal error in the evaluator") {
		t.Fatalf("got the faults %v", r.Faults())
	}
	r.setOutputs("e", ran("y", 0))
	r.settle()
	r.expect(before...)
}

// fragileExaminer panics over the first statement.
type fragileExaminer struct {
	eval.Examiner
	failures []eval.Failure
}

func (x *fragileExaminer) Failed(failure eval.Failure) { x.failures = append(x.failures, failure) }

func TestAPanicFailsAPolicy(t *testing.T) {
	var x fragileExaminer
	eval.Examine(compile(t, New(testConfig(t)), `file "/a" {}`).code, &builtin.Node{}, eval.DefaultLimits(), &x)
	if len(x.failures) != 1 || x.failures[0].Stmt == nil || !x.failures[0].Exhausted || !strings.Contains(x.failures[0].Cause.Message, "internal error") {
		t.Errorf("got %+v", x.failures)
	}
}
