package lang

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"tend/internal/host/watch"
	"tend/internal/model/value"
	"tend/resource"
)

// work changes an output, and counts the runs and changes that follow.
func (r *running) work(name string, v value.Value) (runs, changes int) {
	before := r.evaluator.Runs
	r.setOutputs(name, v)
	changes = r.settle()
	return r.evaluator.Runs - before, changes
}

func TestWorkFollowsTheChange(t *testing.T) {
	e := newEngine()
	e.outputs["one"], e.outputs["level"], e.outputs["count"] = ran("a", 0), ran("", 1), ran("", 1000)
	r := start(t, compile(t, New(testConfig(t)), `
		let high = @exec["level"].code > 5
		component c(x: str) { file "/${name}/x" { content = x }; file "/${name}/fixed" {} }
		c "c" { x = @exec["one"].stdout }
		for i in range(@exec["count"].code) { file "/${i}" { content = "${high}" } }
	`), e, nil)
	for _, step := range []struct {
		what, input   string
		value         value.Value
		runs, changes int
	}{
		{"an argument and its user", "one", ran("b", 0), 2, 1},
		{"an equal input", "one", ran("b", 0), 0, 0},
		{"an equal let", "level", ran("", 2), 1, 0},
		{"one more round", "count", ran("", 1001), 3, 1},
		{"one round less", "count", ran("", 1000), 1, 1},
		{"a let that all read", "level", ran("", 9), 1001, 1000},
	} {
		if runs, changes := r.work(step.input, step.value); runs != step.runs || changes != step.changes {
			t.Errorf("%s: %d runs and %d changes, want %d and %d", step.what, runs, changes, step.runs, step.changes)
		}
	}
}

func TestChainsAreLinear(t *testing.T) {
	const length = 5000
	var source strings.Builder
	source.WriteString("let v0 = @exec[\"0\"].code\n")
	for i := 1; i <= length; i++ {
		fmt.Fprintf(&source, "let v%d = v%d + 1\nexec \"%[1]d\" { run = @exec[\"%[2]d\"].stdout }\n", i, i-1)
	}
	fmt.Fprintf(&source, "file \"/end\" { owner = v%d }\n", length)
	r := start(t, compile(t, New(testConfig(t)), source.String()), newEngine(), nil)
	total := 0
	for i := range length {
		runs, _ := r.work(fmt.Sprint(i), ran("x", 0))
		total += runs
	}
	if total != 2*length+2 || len(r.holds()) > 0 {
		t.Errorf("%d runs and %d holds for two chains of %d", total, len(r.holds()), length)
	}
}

func TestHeldBranch(t *testing.T) {
	e := newEngine()
	r := start(t, compile(t, New(testConfig(t)), `
		component c { exec name {} }
		if @exec["in"].code == 0 { file "/a" {}; c "x" {} }
	`), e, nil)
	first := r.Step()
	r.setOutputs("in", ran("", 0))
	r.settle()
	r.setOutputs("in", value.Unknownf(value.Unavailable, "failed").Value())
	r.settle()
	if len(first) != 0 || len(r.declared) != 1 {
		t.Fatalf("%d changes at rest, and %d sites while held", len(first), len(r.declared))
	}
	for site, s := range r.declared {
		for id, want := range map[resource.ID]bool{
			{Kind: "file", Name: "/a"}: true, {Kind: "file", Name: "/b"}: false,
			{Kind: "c", Name: "x"}: true, {Kind: "exec", Name: "any"}: true,
		} {
			if s.Hold.MayDeclare(id) != want {
				t.Errorf("%s may declare %s: want %v", site.Key, id, want)
			}
		}
	}
	if r.Close(); len(e.asked) > 0 {
		t.Errorf("not released: %v", e.asked)
	}
}

func TestSiteKeys(t *testing.T) {
	const loop = `for s in [secret.mark("hunter2"), secret.mark("other")] { file "/a" { content = s } }`
	keys := func(source string) (keys []string) {
		for site := range start(t, compile(t, New(testConfig(t)), source), nil, nil).declared {
			keys = append(keys, sitePath(site))
		}
		return keys
	}
	before, after := keys(loop), keys("# edited\nfile \"/b\" {}\nfor x in [] {}\n"+loop)
	for _, key := range before {
		round := strings.Split(key, "]/")[1]
		if !slices.Contains(after, key) || strings.Contains(round, "hunter2") || len(before) != 2 {
			t.Errorf("key %q of %q, after the edit %q", key, before, after)
		}
	}
}

func TestStaticEvaluation(t *testing.T) {
	data := write(t, filepath.Join(t.TempDir(), "data"), "x")
	r := start(t, compile(t, New(testConfig(t)), fmt.Sprintf(`
		file "/a" { content = vars.missing }
		file "/b" { content = vars.missing ?? "default" }
		file "/c" { content = fs.read(%q) }
	`, data)), nil, nil)
	r.expect(`file["/a"] held`, `file["/b"] content="default"`, `file["/c"] reads `+data+` held live`)
	for _, cause := range r.holds() {
		if cause.Reason != value.Pending {
			t.Errorf("not pending: %v", cause)
		}
	}
}

// follow starts a program with watches. await returns once it declares a line.
func follow(t *testing.T, config Config, e *engine, source string) (r *running, await func(line string)) {
	config.Hub = watch.New(slog.New(slog.DiscardHandler))
	t.Cleanup(config.Hub.Close)
	woken := make(chan struct{}, 1)
	r = start(t, compile(t, New(config), source), e, func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	})
	return r, func(line string) {
		t.Helper()
		for r.settle(); !slices.Contains(r.lines(), line); r.settle() {
			select {
			case <-woken:
			case <-time.After(10 * time.Second):
				t.Fatalf("declared %q, want %q", r.lines(), line)
			}
		}
	}
}

func TestFactScriptsDelayNothingElse(t *testing.T) {
	config, dir := testConfig(t), t.TempDir()
	config.FactsDirs = []string{t.TempDir()}
	data, gate := filepath.Join(dir, "data"), filepath.Join(dir, "gate")
	write(t, filepath.Join(config.FactsDirs[0], "z.txt"), "rack=r1")
	r, await := follow(t, config, newEngine(), fmt.Sprintf(`
		file "/a" { content = fs.read(%q) ?? "none" }
		file "/b" { content = "${host.facts.rack} ${host.facts.slow ?? ""} ${host.facts.late ?? ""}" }`, data))
	await(`file["/b"] content="r1  " live`)

	script := fmt.Sprintf("#!/bin/sh\necho started >%s\nuntil [ -e %s ]; do sleep 0.01; done\necho slow=yes\n", data, gate)
	staged := write(t, filepath.Join(dir, "script"), script)
	if err := errors.Join(os.Chmod(staged, 0o755), os.Rename(staged, filepath.Join(config.FactsDirs[0], "script"))); err != nil {
		t.Fatal(err)
	}
	await(`file["/a"] content="started\n" reads ` + data + " live")
	if holds := r.holds(); len(holds) > 0 || !r.Busy() {
		t.Errorf("while the script runs: holds %v, busy %v", holds, r.Busy())
	}
	// The folder has been listed already, so this takes another round.
	write(t, filepath.Join(config.FactsDirs[0], "a.txt"), "late=too")
	write(t, gate, "")
	await(`file["/b"] content="r1 yes too" live`)
}

func TestFollowsFiles(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	e := newEngine()
	r, awaitLine := follow(t, testConfig(t), e, fmt.Sprintf(`file "/a" { content = fs.read(%q) ?? "none" }`, data))
	line := func(content string) string { return fmt.Sprintf(`file["/a"] content=%q reads %s live`, content, data) }
	await := func(content string) {
		t.Helper()
		awaitLine(line(content))
	}
	await("none")
	write(t, data, "one")
	await("one")

	e.paths[data] = PathState{Managed: true, Wait: value.Unknownf(value.Pending, "waiting for its resource")}
	r.RecheckPaths()
	r.settle()
	r.expect(`file["/a"] reads ` + data + ` held live`)

	e.paths[data] = PathState{Managed: true}
	r.RecheckPaths()
	await("one")
	write(t, data, "drift")
	r.RecheckPaths()
	r.settle()
	r.expect(line("one"))
	r.RecheckPath(data)
	await("drift")
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	write(t, path("main.tend"), "import \"./a.tend\"\nimport \"./empty.tend\"\nimport \"./missing.tend\"")
	write(t, path("a.tend"), `import "./link.tend"`)
	write(t, path("empty.tend"), "")
	if err := os.Symlink("main.tend", path("link.tend")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	program, errs := New(testConfig(t)).Compile(".")
	// A new empty file counts for a moment as still being written.
	for program.Busy() {
		program, errs = New(testConfig(t)).Compile(".")
	}
	if want := "a.tend:1:8: import cycle: main.tend -> a.tend -> main.tend"; len(errs) != 2 || !strings.HasPrefix(errs[0].String(), want) {
		t.Errorf("errors: %v", errs)
	}
	if want := []string{path("main.tend"), path("a.tend"), path("link.tend"), path("empty.tend"), path("missing.tend")}; !slices.Equal(program.Files(), want) {
		t.Errorf("files: %q", program.Files())
	}
	if !slices.Equal(program.EmptyFiles(), []string{path("empty.tend")}) {
		t.Errorf("empty files: %q", program.EmptyFiles())
	}
}

func TestDeclaredValuesDoNotKeepTheSourceAlive(t *testing.T) {
	program := compile(t, New(testConfig(t)), `exec "name" { run = 'raw', env = {KEY = "text"} }`)
	r := start(t, program, newEngine(), func() {})
	var texts []string
	var source string
	for _, statement := range r.declared {
		declared := statement.Resource
		source, texts = declared.Span.File.Text, append(texts, declared.ID.Kind, declared.ID.Name)
		for _, field := range declared.Fields {
			texts = append(texts, field.Value.Str())
			for _, entry := range field.Value.Entries() {
				texts = append(texts, entry.Key.Str(), entry.Value.Str())
			}
		}
	}
	if !slices.Contains(texts, "KEY") {
		t.Fatalf("got only %q", texts)
	}
	address := func(text string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(text))) }
	for _, text := range texts {
		if address(text)-address(source) < uintptr(len(source)) {
			t.Errorf("%q is part of the source's text", text)
		}
	}
}
