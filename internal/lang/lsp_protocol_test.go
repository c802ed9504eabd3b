package lang

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tend/internal/lang/assist"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	te "tend/internal/testkit/testeditor"
)

func (p project) expectError(id string, code int) {
	p.t.Helper()
	if m := p.Response(); m.Error == nil || m.Error.Code != code || string(m.ID) != id {
		p.t.Errorf("want error %d for %s, got %+v for %s", code, id, m.Error, m.ID)
	}
}

func TestMalformedMessagesGetErrors(t *testing.T) {
	p := serve(t, noFaults)
	p.expectError(fmt.Sprint(p.Send("shutdown", "null")), -32002)
	p.Call("initialize", "{}")
	for _, c := range []struct {
		raw, id string
		code    int
	}{
		{te.Frame(`{"id":`), "null", -32700},
		{te.Frame(``), "null", -32700},
		{te.Frame(`[1]`), "null", -32600},
		{te.Frame(`{"id":"a","method":7}`), `"a"`, -32600},
		{te.Frame(`{"id":1}`), "1", -32600},
		{"Content-Length: many\r\n\r\n", "null", -32700},
		{"Content-Type: text\r\n\r\n{\"id\":1}", "null", -32700},
		{te.Frame(`{"id":2,"method":"$/unheard"}`), "2", -32601},
		{te.Frame(`{"id":3,"method":"textDocument/hover","params":{"position":{"line":-1}}}`), "3", -32602},
		{te.Frame(`{"id":4,"method":"textDocument/hover","params":{"textDocument":{"uri":"file:///closed"}}}`), "4", -32602},
		{te.Frame(`{"id":5,"method":"initialize","params":{}}`), "5", -32600},
	} {
		p.Write(c.raw)
		p.expectError(c.id, c.code)
	}
	p.Notify("textDocument/didChange", "7")
	p.Notify("unheard", "{}")
	p.expectOffers("main.tend", "fi‸", "file")
	p.Call("textDocument/completion", te.At(p.uri("main.tend"), te.Position{Line: 1 << 30, Character: 1 << 30}))

	p.Call("shutdown", "null")
	p.expectError(fmt.Sprint(p.Send("shutdown", "null")), -32600)
	p.Notify("exit", "null")
	if err := <-p.ended; err != nil {
		t.Error(err)
	}
}

func TestExitBeforeShutdownFails(t *testing.T) {
	p := newProject(t)
	if p.Notify("exit", "null"); <-p.ended == nil {
		t.Error("it succeeded")
	}
}

func TestPositionsCountBytesWhereTheEditorOffersThat(t *testing.T) {
	p := serve(t, noFaults)
	if result := p.Call("initialize", `{"capabilities":{"general":{"positionEncodings":["utf-16","utf-8"]}}}`); !strings.Contains(string(result), `"positionEncoding":"utf-8"`) {
		t.Fatalf("got %s", result)
	}
	const before = `let a = "é😀" + `
	p.Set(p.uri("main.tend"), before+"b + c\nlet b = \"\"")
	if got := p.Diagnostics(p.uri("main.tend")); len(got) != 1 || got[0].Range.Start.Character != len(before+"b + ") {
		t.Errorf("got %+v", got)
	}
	if got := p.Call("textDocument/hover", te.At(p.uri("main.tend"), te.Position{Character: len(before)})); !strings.Contains(string(got), "b: str") {
		t.Errorf("got %s", got)
	}
}

func TestFastTypingLeavesNoWorkBehind(t *testing.T) {
	var evaluations atomic.Int32
	started, release := make(chan struct{}), make(chan struct{})
	p := serve(t, func(context.Context, *Program) diag.List {
		if evaluations.Add(1) == 1 {
			close(started)
			<-release
		}
		return nil
	})
	p.Call("initialize", "{}")
	p.Set(p.uri("main.tend"), "")
	<-started
	for i := range 100 {
		p.Set(p.uri("main.tend"), fmt.Sprint("let a = ", i))
	}
	p.expectOffers("main.tend", "let a = 1\nlet b = a‸", "a")
	close(release)
	if m := p.Next(); p.Published[p.uri("main.tend")].Version != 102 || evaluations.Load() != 2 {
		t.Errorf("after %d evaluations the first message is %s", evaluations.Load(), m.Params)
	}
}

const everyConstruct = importsLibrary + `plugin "./queue"
# é😀
type T = {a: [int]?, f: fn(int) -> str, s: web.Site = {root = '/'}}
fn f(x: int, y = 2) -> int {
  let z = -x * (y + 1)
  if z > 1 { z } else if !true { 0 } else { 1 }
}
component c(p: map[str, int] = {"a": 1}) {
  assert p.a > 0, "no ${name}"
  for k, v in {k: v for k, v in p if v != 1} {
    file "/${k}" { content = """
      ${list.map([v], fn(n) => f(n, y = 1))[0]} \n
      """, after = [@exec["reload"]?] }
  }
  output o = @exec["reload"].stdout ?? "é"
}
if vars.a == "b" { c "x" {} } else { export file "/e" { state = "absent" } }
@c["x"] ~> @web.site["y"]
`

func TestEveryQuestionAtEveryPlaceOfBrokenPrograms(t *testing.T) {
	for name, whole := range map[string]string{
		"main.tend":      everyConstruct,
		"main_test.tend": "let a = 1\ntest \"t\" {\n  program = \"lib/web.tend\"\n  vars = {\"a\": \"b\"}\n  assert graph.has(@exec[\"reload\"]) && @site[\"s\"].root == \"\"\n}\n",
		"policy.tend":    "plugin \"queue\"\nfor r in policy.resources(\"file\", \"queue\") {\n  assert r.mode != \"\", \"${r.name}\"\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			p, random := newProject(t), rand.New(rand.NewPCG(9, 9))
			server, path := editing{Runtime: New(testConfig(t)), evaluate: noFaults}, filepath.Join(p.folder, name)
			stray := []string{"", "", "\"", "{", "}", "(", "]", "${", ".", "@", "\n", "'''"}
			for i := range whole {
				askEverything(t, server, path, whole[:i], i, i%100 == 0)
				if i%3 == 0 {
					// A part is cut out, and something stray is typed.
					damaged := whole[:i] + stray[random.IntN(len(stray))] + whole[min(i+random.IntN(12), len(whole)):]
					askEverything(t, server, path, damaged, min(max(i+random.IntN(20)-10, 0), len(damaged)), false)
				}
			}
		})
	}
}

// askEverything completes at the cursor, and looks up the places near it, or everywhere. What it is told must lie in the text.
func askEverything(t *testing.T, server editing, path, text string, cursor int, everywhere bool) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%v\n%s‸%s\n%s", cause, text[:cursor], text[cursor:], debug.Stack())
		}
	}()
	buffers := assist.Buffers{}
	view := func(text string) *assist.View {
		buffers.Set(path, text)
		return server.View(t.Context(), buffers, path, cursor)
	}
	if found := assist.Complete(text, cursor, view); found.Start > cursor || strings.Contains(text[found.Start:cursor], "\n") {
		panic("a completion replaces more than the line before the cursor")
	}
	v, from, to := view(text), max(cursor-8, 0), min(cursor+8, len(text))
	if everywhere {
		from, to = 0, len(text)
		if faults := server.Check(t.Context(), buffers, path).Errors; slices.ContainsFunc(faults, func(f diag.Diagnostic) bool { return f.Span.IsZero() }) {
			panic("a fault has no place")
		}
	}
	for at := from; at <= to; at++ {
		if span, symbols := v.Lookup(at); len(symbols) > 0 && (symbols[0].Markdown() == "" || int(span.Start) > at+1 || int(span.End) < at) {
			panic(fmt.Sprintf("%+v is no answer for offset %d", symbols[0], at))
		}
		if function, active, ok := v.Call(at); ok && active > len(function.Params) {
			panic("there is no such parameter")
		}
	}
	for _, entry := range assist.Outline(text) {
		if entry.Name == "" {
			panic("a symbol has no name")
		}
	}
}

func TestAFaultAtTheEndLeavesTheSketchOfTheRestAlone(t *testing.T) {
	t.Parallel()
	shape := func(file *syntax.File, count int) (nodes []string) {
		for _, stmt := range file.Body.Stmts[:count] {
			syntax.Inspect(stmt, func(node syntax.Node) { nodes = append(nodes, reflect.TypeOf(node).String()+syntax.Text(node)) })
		}
		return nodes
	}
	source := strings.Repeat(everyConstruct+libraryModule, 3)
	whole, errs := new(syntax.Parser).Parse("", []byte(source))
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	for _, fault := range []string{"let a = 1", "let a =", "file \"/a\" {\n  mode = f(", "let a = \"${"} {
		sketch, errs := new(syntax.Parser).Sketch("", []byte(source+fault))
		if count := len(whole.Body.Stmts); len(errs) > 0 || len(sketch.Body.Stmts) != count+1 || !reflect.DeepEqual(shape(sketch, count), shape(whole, count)) {
			t.Errorf("with %q the sketch is %q", fault, shape(sketch, len(sketch.Body.Stmts)))
		}
	}
}
