package lang

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// inert makes a struct a spec; these tests only declare.
type inert struct{}

func (inert) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{}, nil
}

type fileSpec struct {
	inert
	Path    string  `tend:"path,name,path"`
	Content *string `tend:"content"`
	Source  string  `tend:"source,source"`
	Mode    string  `tend:"mode"`
	Owner   string  `tend:"owner,orint"`
	State   string  `tend:"state" enum:"present,absent"`
}

func (f *fileSpec) Validate() error {
	if strings.Trim(f.Mode, "01234567") != "" {
		return resource.Invalid("mode", "must be octal")
	}
	return nil
}

type execSpec struct {
	inert
	Label string            `tend:"label,name"`
	Run   resource.Command  `tend:"run"`
	Env   map[string]string `tend:"env"`
}

type electionSpec struct {
	inert
	Name string `tend:"name,name"`
}

type lineSpec struct {
	inert
	Label string `tend:"label,name"`
	Path  string `tend:"path,required,path"`
	Text  string `tend:"text,required"`
}

type exportSpec struct {
	inert
	Name  string        `tend:"name,name"`
	Body  string        `tend:"body"`
	Grace time.Duration `tend:"grace"`
}

type shareSpec struct {
	inert
	Name  string        `tend:"name,name"`
	Value resource.Data `tend:"value"`
}

type execOutputs struct {
	Stdout string `tend:"stdout"`
	Code   int    `tend:"code"`
}

func testConfig(t testing.TB) Config {
	t.Helper()
	kinds, err := schema.NewSet(
		resource.Kind{Name: "file", New: func() resource.Spec { return &fileSpec{} }},
		resource.Kind{Name: "exec", New: func() resource.Spec { return &execSpec{} }, Outputs: execOutputs{}},
		resource.Kind{Name: "line", New: func() resource.Spec { return &lineSpec{} }},
		resource.Kind{Name: "export", New: func() resource.Spec { return &exportSpec{} }},
		resource.Kind{Name: "share", New: func() resource.Spec { return &shareSpec{} }},
		resource.Kind{Name: "election", New: func() resource.Spec { return &electionSpec{} }},
	)
	if err != nil {
		t.Fatal(err)
	}
	return Config{Kinds: kinds, Name: "node1", Vars: map[string]string{"env": "prod"}, ReadOnly: true}
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func compile(t testing.TB, r *Runtime, source string) *Program {
	t.Helper()
	program, errs := r.Compile(write(t, filepath.Join(t.TempDir(), "main.tend"), source))
	if len(errs) > 0 {
		t.Fatalf("%v\nin:\n%.3000s", errs, source)
	}
	return program
}

// engine stands in for the engine, which lang must not import.
type engine struct {
	// outputs are by the name of an exec. The others are pending.
	outputs map[string]value.Value
	paths   map[string]PathState
	// asked holds the outputs and paths that have not been released.
	asked map[string]bool
}

func newEngine() *engine {
	return &engine{outputs: map[string]value.Value{}, paths: map[string]PathState{}, asked: map[string]bool{}}
}

func ran(stdout string, code int) value.Value {
	return value.Record(value.Field("stdout", value.Str(stdout)), value.Field("code", value.Int(int64(code))))
}

func (e *engine) Outputs(id resource.ID) value.Value {
	e.asked[id.Name] = true
	if v, found := e.outputs[id.Name]; found {
		return v
	}
	return value.Unknownf(value.Pending, "waiting for %s", id).Value()
}

func (e *engine) PathState(path string) PathState {
	e.asked[path] = true
	return e.paths[path]
}

func (e *engine) ReleaseOutputs(id resource.ID) { delete(e.asked, id.Name) }
func (e *engine) ReleasePath(path string)       { delete(e.asked, path) }

// running is an evaluation with all that it has declared so far.
type running struct {
	*Evaluation
	t        testing.TB
	engine   *engine
	declared map[*decl.Site]*decl.Statement
}

// start evaluates statically if e is nil.
func start(t testing.TB, program *Program, e *engine, wake func()) *running {
	var resources Resources
	if e != nil {
		resources = e
	}
	r := &running{program.Evaluate(resources, wake), t, e, map[*decl.Site]*decl.Statement{}}
	t.Cleanup(r.Close)
	r.settle()
	return r
}

// settle gives the number of changes.
func (r *running) settle() (changes int) {
	for {
		for _, change := range r.Step() {
			changes++
			if r.declared[change.Site] = change.Statement; change.Statement == nil {
				delete(r.declared, change.Site)
			}
		}
		if !r.Load(r.t.Context()) {
			return changes
		}
	}
}

func (r *running) setOutputs(name string, v value.Value) {
	r.engine.outputs[name] = v
	r.RecheckOutputs(resource.ID{Kind: "exec", Name: name})
}

func sitePath(s *decl.Site) string {
	if s == nil {
		return ""
	}
	return sitePath(s.Parent) + "/" + s.Key
}

var reasons = [...]string{value.Pending: "pending", value.Absent: "absent", value.Unavailable: "unavailable", value.Invalid: "error"}

// describe gives a line for the resource and one for each edge.
func describe(s *decl.Statement) (lines []string) {
	if r := s.Resource; r != nil {
		line := r.ID.String()
		for _, field := range r.Fields {
			if field.Name == "body" {
				line += " " + field.Value.Str()
			} else {
				line += fmt.Sprintf(" %s=%s", field.Name, field.Value)
			}
		}
		if r.Within != nil {
			line += " in " + r.Within.ID.String()
		}
		if r.Reads != nil {
			line += " reads " + strings.Join(r.Reads, ",")
		}
		if s.Hold != nil {
			line += " held"
		}
		if s.Live {
			line += " live"
		}
		lines = append(lines, line)
	}
	if c := s.Collector; c != nil {
		line := fmt.Sprintf("collect %s %s tagged=%s labels=%s allow=%s", c.Kind, c.Pattern, c.Tagged, c.Labels, c.Allow)
		for _, field := range c.Fields {
			line += fmt.Sprintf(" %s=%s", field.Name, field.Value)
		}
		lines = append(lines, line)
	}
	end := func(ref value.Ref) string {
		switch {
		case ref.Kind == "":
			return "nothing"
		case ref.Optional:
			return ref.String() + "?"
		}
		return ref.String()
	}
	for _, edge := range s.Edges {
		lines = append(lines, end(edge.From)+map[bool]string{false: " -> ", true: " ~> "}[edge.Refresh]+end(edge.To))
	}
	return lines
}

func (r *running) lines() (lines []string) {
	for _, s := range r.declared {
		lines = append(lines, describe(s)...)
	}
	slices.Sort(lines)
	return lines
}

func (r *running) expect(want ...string) {
	r.t.Helper()
	if got := r.lines(); !slices.Equal(got, want) {
		r.t.Fatalf("declared:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (r *running) holds() (causes []*value.Unknown) {
	for s := range maps.Values(r.declared) {
		if s.Hold != nil {
			causes = append(causes, s.Hold.Cause)
		}
	}
	return causes
}

// firstError compiles and statically evaluates a source that must be refused.
func firstError(t *testing.T, r *Runtime, source string) diag.Diagnostic {
	t.Helper()
	program, errs := r.Compile(write(t, filepath.Join(t.TempDir(), "main.tend"), source))
	for _, cause := range start(t, program, nil, nil).holds() {
		errs = append(errs, cause.Diagnostic)
	}
	if len(errs) == 0 {
		t.Fatal("the program was accepted")
	}
	return errs.Sorted()[0]
}
