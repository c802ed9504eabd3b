package lang

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/internal/model/value"
)

const randomInputs = 4

// generator writes random programs that are well typed. All their variables are ints.
type generator struct {
	*rand.Rand
	names int
	// dir holds the files that programs read.
	dir string
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprintf("v%d", g.names)
}

func (g *generator) file() string {
	return filepath.Join(g.dir, fmt.Sprint("in", g.IntN(randomInputs)))
}

// input reads an output, a file of the host or one of the program's own.
func (g *generator) input() string {
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("str.to_int(fs.read(%q))", g.file())
	case 1:
		return fmt.Sprintf("math.floor(json.load(%q) ?? 1)", g.file())
	case 2:
		return fmt.Sprintf("(if fs.exists(%q) { 1 } else { 0 })", g.file())
	case 3:
		return fmt.Sprintf("(str.to_int(template(%q)) ?? 2)", filepath.Base(g.file()))
	}
	return fmt.Sprintf(`@exec["in%d"].code`, g.IntN(randomInputs))
}

// change changes an input of r: a file may go, or be spoilt.
func (g *generator) change(r *running) {
	if g.IntN(2) == 0 {
		r.setOutputs(fmt.Sprintf("in%d", g.IntN(randomInputs)), g.outputs())
		return
	}
	path := g.file()
	if err := os.RemoveAll(path); err != nil {
		r.t.Fatal(err)
	}
	if content := [...]string{"", "{{", "0", "1", "2", "1"}[g.IntN(6)]; content != "" {
		write(r.t, path, content)
	}
	r.RecheckPath(path)
}

func (g *generator) int(scope []string, depth int) string {
	sub := func() string { return g.int(scope, depth-1) }
	if depth == 0 {
		switch choice := g.IntN(6); {
		case choice == 0:
			return g.input()
		case choice < 4 && len(scope) > 0:
			return scope[g.IntN(len(scope))]
		}
		return fmt.Sprint(g.IntN(3))
	}
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("(%s %c %s)", sub(), "+-*/%"[g.IntN(5)], sub())
	case 1:
		return fmt.Sprintf("(if %s < %s { %s } else { %s })", sub(), sub(), sub(), sub())
	case 2:
		return fmt.Sprintf("(%s[%s] ?? %s)", g.list(scope, depth-1), sub(), sub())
	case 3:
		return fmt.Sprintf("(fn(p: int) => p + %s)(%s)", sub(), sub())
	}
	return g.int(scope, 0)
}

func (g *generator) list(scope []string, depth int) string {
	if g.IntN(2) == 0 {
		return fmt.Sprintf("[%s, %s]", g.int(scope, depth), g.int(scope, depth))
	}
	return fmt.Sprintf("[i for i in range(3) if i != %s]", g.int(scope, depth))
}

func (g *generator) block(scope []string, depth int, instances bool) string {
	var out strings.Builder
	for range 1 + g.IntN(4) {
		x, y := g.int(scope, 2), g.int(scope, 1)
		switch choice := g.IntN(10); {
		case choice < 2:
			name := g.name()
			fmt.Fprintf(&out, "let %s = %s\n", name, x)
			scope = append(slices.Clip(scope), name)
		case choice == 2 && depth > 0:
			fmt.Fprintf(&out, "if %s < %s {\n%s} else {\n%s}\n", x, y, g.block(scope, depth-1, instances), g.block(scope, depth-1, instances))
		case choice == 3 && depth > 0:
			i, item := g.name(), g.name()
			fmt.Fprintf(&out, "for %s, %s in %s {\n%s}\n", i, item, g.list(scope, 1), g.block(slices.Concat(scope, []string{i, item}), depth-1, instances))
		case choice == 4 && instances:
			fmt.Fprintf(&out, "part \"p${%s}\" { n = %s, retry = %s }\n", y, x, g.int(scope, 0))
		case choice == 5:
			fmt.Fprintf(&out, "assert %s != %s + 2\n", x, y)
		case choice == 6:
			fmt.Fprintf(&out, "@file[\"/${%s}\"] -> @file[\"/${%s}\"]\n", x, y)
		default:
			fmt.Fprintf(&out, "file \"/${%s}\" { owner = %s }\n", y, x)
		}
	}
	return out.String()
}

func (g *generator) program() string {
	top := []string{"a", "b"}
	return fmt.Sprintf("let a = %s\nlet b = %s\ncomponent part(n: int) {\n%soutput o = %s\n}\n%s%s",
		g.int(nil, 2), g.int(top[:1], 2), g.block([]string{"a", "n", "len(name)"}, 1, false), g.int([]string{"b", "n"}, 1),
		g.block(top, 3, true), g.block(append(top, `(@part["p1"]?.o ?? 1)`), 2, false))
}

func (g *generator) outputs() value.Value {
	if g.IntN(5) == 0 {
		return value.Unknownf(value.Reason(g.IntN(3)), "not now").Value()
	}
	return ran("", g.IntN(3))
}

// snapshot gives everything about every site.
func (r *running) snapshot() []string {
	var lines []string
	for site, s := range r.declared {
		line := fmt.Sprint(sitePath(site), describe(s), s.Live, s.Edges)
		if s.Hold != nil {
			line += fmt.Sprint(s.Hold.Cause.Reason, s.Hold.Cause, s.Hold.Cause.Notes, s.Hold.MayDeclare != nil)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return append(lines, slices.Sorted(maps.Keys(r.engine.asked))...)
}

func TestIncrementalEqualsScratch(t *testing.T) {
	runtime := New(testConfig(t))
	changes, dir := 0, t.TempDir()
	for seed := range uint64(200) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), dir: dir}
		source := g.program()
		program, errs := runtime.Compile(write(t, filepath.Join(dir, "main.tend"), source))
		if len(errs) > 0 {
			t.Fatalf("%v\nin:\n%s", errs, source)
		}
		incremental := start(t, program, newEngine(), nil)
		if seed%4 == 0 {
			incremental.Shed()
		}
		for round := range 15 {
			for range 1 + g.IntN(3) {
				g.change(incremental)
			}
			changes += incremental.settle()
			fresh := newEngine()
			fresh.outputs = incremental.engine.outputs
			if diff := cmp.Diff(start(t, program, fresh, nil).snapshot(), incremental.snapshot()); diff != "" {
				t.Fatalf("seed %d, round %d (-scratch +incremental):\n%s\nin:\n%s", seed, round, diff, source)
			}
		}
	}
	if changes < 5000 {
		t.Errorf("only %d changes: the programs hardly react", changes)
	}
}
