package lang

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tend/internal/model/diag"
	te "tend/internal/testkit/testeditor"
)

const (
	libraryModule = `# The usual port.
let port = 8080

type Site = {
  # Where its files are.
  root: str
  port: int = 80
}

# Makes an address.
fn url(host: str, port: int = 443) => "https://${host}:${port}"

# A web site.
component site(
  # Its folder.
  root: str,
  port: int = 80,
) {
  file root {}
  # Where it answers.
  output address = url(name, port)
}

exec "reload" { run = "true" }
`
	importsLibrary = "import \"./lib/web.tend\" as web\n"
	queueManifest  = `{"protocol": 1, "kinds": [{"name": "queue", "doc": "A message queue.", "identity": {"name": "label", "doc": "Its name."},
  "fields": [{"name": "order", "doc": "How it is served.", "enum": ["fifo", "lifo"]}]}]}`
)

// project is a folder, and an editor with a server.
type project struct {
	*te.Editor
	t      *testing.T
	folder string
	ended  chan error
}

func noFaults(context.Context, *Program) diag.List { return nil }

func serve(t *testing.T, evaluate func(context.Context, *Program) diag.List) project {
	t.Parallel()
	serverIn, toServer := io.Pipe()
	fromServer, serverOut := io.Pipe()
	p := project{te.New(t, toServer, fromServer), t, filepath.Join(t.TempDir(), "my é#%"), make(chan error, 1)}
	kinds := testConfig(t).Kinds
	go func() { p.ended <- ServeEditor(t.Context(), kinds, evaluate, serverIn, serverOut) }()
	t.Cleanup(func() { _, _ = toServer.Close(), serverOut.Close() })
	p.save(".git/HEAD", "")
	p.save("lib/web.tend", libraryModule)
	p.save("templates/motd.tmpl", "hello\n")
	p.save("queue", "#!/bin/sh\ntouch \"$0.ran\"\n")
	p.save("queue.schema.json", queueManifest)
	if err := os.Chmod(filepath.Join(p.folder, "queue"), 0o755); err != nil {
		t.Fatal(err)
	}
	return p
}

func newProject(t *testing.T) project {
	p := serve(t, noFaults)
	p.Call("initialize", `{"capabilities":{}}`)
	return p
}

func (p project) save(name, text string) {
	path := filepath.Join(p.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	write(p.t, path, text)
}

func (p project) uri(name string) string { return te.URI(filepath.Join(p.folder, name)) }

func (p project) complete(name, marked string) []te.Item {
	return te.Decode[struct{ Items []te.Item }](p.t, p.Ask("completion", p.uri(name), marked)).Items
}

// expectOffers takes labels between commas. One after a minus must not be offered, and none at all means that nothing is.
func (p project) expectOffers(name, marked, want string) {
	p.t.Helper()
	var labels []string
	for _, item := range p.complete(name, marked) {
		labels = append(labels, item.Label)
	}
	for label := range strings.SplitSeq(want, ", ") {
		label, unwanted := strings.CutPrefix(label, "-")
		if want == "" && len(labels) > 0 || want != "" && slices.Contains(labels, label) == unwanted {
			p.t.Errorf("%s\nwant %q, got %q", marked, want, labels)
			return
		}
	}
}

func TestCompletion(t *testing.T) {
	p := newProject(t)
	for marked, want := range map[string]string{
		"‸":                                "file, exec, let, component, collect, web, -output, -len",
		"fi‸\nlet a = 1":                   "file",
		"if‸":                              "file, if",
		"component c {\n  ‸":               "file, output, -import",
		"component c {}\nif true { ‸ }":    "c, file, -component",
		"web.‸":                            "site, -file, -port",
		"export ‸":                         "file, -let, -export",
		"file \"/a\" { ‸ }":                "content, mode, notify, on_remove, -path, -run",
		"collect file \"/*\" { ‸ }":        "tagged, mode",
		"web.site \"a\" { port = 1, ‸":     "root, after, -port",
		"plugin \"./queue\"\nq‸":           "queue",
		"file \"/a\" { state = ‸ }":        `"present", "absent"`,
		"file \"/a\" { state = \"‸\" }":    "present, absent, -len",
		"file \"/a\" {\n  state = \"ab‸":   "absent",
		"file \"/a\" { on_remove = '‸' }":  "keep, undo",
		"file \"/a\" { content = \"‸\" }":  "",
		"file \"/a\" { source = \"‸\" }":   "templates/, lib/, -.git/",
		"file \"/a\" { notify = ‸ }":       `@exec["reload"], -@file["/a"]`,
		"file \"/a\" { after = [‸":         `@exec["reload"]`,
		"file \"/a\" { after = @‸ }":       "exec, file, web, -let",
		"file \"/a\" { after = @exec[‸] }": `"reload"`,
		"@exec[\"‸":                        "reload",
		"@file[\"/x\"] -> @web.‸":          "site",
		"let a = @exec[\"reload\"].‸":      "stdout, code, -run",
		"let a = @web.site[\"a\"].‸":       "address, -root",
		"let a = web.‸":                    "port, url, -site, -Site",
		"let a = str.‸\nlet b = 1":         "join, upper, -len",
		"let a = std.‸":                    "str, len",
		"let a = std.path.‸":               "join",
		"let a = host.os.‸":                "family",
		"let a = web.url(\"h\", ‸":         "port, len",
		"let a: ‸":                         "str, list, web",
		"let a: list[web.‸":                "Site, -port",
		"fn f(x: ‸":                        "int",
		"let a: web.Site = {‸}":            "root, port",
		"let a = template(\"templates/‸":   "motd.tmpl",
		"import \"./lib/‸":                 "web.tend",
		"let a‸":                           "",
		"let a = 1‸":                       "",
		"file \"/a\" ‸":                    "",
		"let own = ‸":                      "len, -own",
		"# fi‸":                            "",

		"file \"/a\" {\n  mode = \"0644\"\n  ‸\n  owner = \"root\"\n}":                   "content, -mode, -owner",
		"file \"/a\" {\n  mode = \"0644\"\n  co‸\n\nfile \"/b\" { content = \"\" }":      "content, -mode",
		"file \"/a\" {\n  mode = ‸\n  owner = \"root\"\n}\nlet later = 1":                "later, len, str, web, vars",
		"file \"/b\" {\n  mode = f(\nlet top = 1\nfile \"/a\" { mode = ‸ }":              "top",
		"let x = \"open\nlet y =\nlet z = ‸":                                             "x, y",
		"plugin \"./queue\"\nqueue \"a\" { order = \"‸":                                  "fifo, lifo",
		"file \"/a\" { state = if true { \"‸\" } else { null } }":                        "absent",
		"let s: web.Site = {\n  port = 1\n  ‸\n}":                                        "root, -port",
		"let s = {a = {b = 1}}\nfile \"/a\" { content = \"é😀 ${s.a.‸} x\" }":             "b, -a",
		"let s = {a = 1}\nfile \"/a\" { content = \"${s.‸\" }":                           "a",
		"let s = {a = 1}\nfile \"/a\" { content = \"x ${s.‸":                             "a",
		"file \"/a\" {\n  content = \"\"\"\n    ${‸\n    it's\n    \"\"\"\n}\nlet z = 1": "z",
		"let s = {a = 1}\nnokind \"a\" { x = s.‸ }":                                      "a",
		"let s = {a = 1}\nlet b = str.replace(s.‸":                                       "a",
		"let a = list.map([{n = 1}], fn(item) => item.‸":                                 "n",
		"let a = [item.‸ for item in [{n = 1}]]":                                         "n",
		"let a = [1 for i in [1] for j in ‸]":                                            "i, -j",
		"fn f(p: int) {\n  let q = 1\n  ‸\n}\nfn g(other: int) => 1":                     "p, q, g, -other",
		"if true { let hidden = 1 }\nlet a = ‸":                                          "-hidden, len",
		"component c(p: int) {\n  for k, v in {\"a\": 1} {\n    file ‸":                  "k, v, p, name",
		"component c {\n  file \"/${name}\" {}\n  exec name { after = ‸":                 `@file["/${name}"]`,
	} {
		p.expectOffers("main.tend", importsLibrary+marked, want)
	}
	if _, err := os.Stat(filepath.Join(p.folder, "queue.ran")); err == nil {
		t.Error("the plugin was run")
	}
}

func TestCompletionInTestsAndPolicies(t *testing.T) {
	p := newProject(t)
	p.save("main.tend", importsLibrary+"let top = 1\nfile \"/a\" {}\n")
	p.expectOffers("main_test.tend", "‸", "test, -file")
	p.expectOffers("main_test.tend", "test \"a\" {\n  ‸", "labels, assert, file")
	p.expectOffers("main_test.tend", "test \"a\" {}\ntest \"b\" {\n  assert ‸", "top, graph, web")
	p.expectOffers("main_test.tend", "test \"a\" {\n  assert @file[\"/a\"].‸\n}", "mode")
	p.expectOffers("policies/a.tend", "assert policy.‸", "resources, changes")
	p.expectOffers("policies/a.tend", "for f in policy.resources(\"‸", "file, exec")
	p.expectOffers("policies/a.tend", "for f in policy.resources(\"file\") {\n  assert f.‸", "mode, name, -run")
}

func TestCompletionReplacesWhatWasTyped(t *testing.T) {
	p := newProject(t)
	for _, c := range []struct {
		marked, label, text string
		start, end          int
	}{
		{`file "/😀" { mo‸ }`, "mode", "mode = ", 13, 15},
		{`file "/a" { mo‸ = "0644" }`, "mode", "mode", 12, 14},
		{"\uFEFFfi‸", "file", "file", 1, 3},
		{"file \"/é/b\" {}\r\n@file[\"/é/‸\"]\r\n", "/é/b", "/é/b", 7, 10},
		{`let a = template("templates/m‸")`, "motd.tmpl", "motd.tmpl", 28, 29},
	} {
		items := p.complete("main.tend", c.marked)
		i := slices.IndexFunc(items, func(item te.Item) bool { return item.Label == c.label })
		if i < 0 || items[i].TextEdit.NewText != c.text || items[i].TextEdit.Range.Start.Character != c.start || items[i].TextEdit.Range.End.Character != c.end {
			t.Errorf("%s: got %+v", c.marked, items[max(i, 0):])
		}
	}
}

func TestCompletionNarrowsALongList(t *testing.T) {
	p := newProject(t)
	source := repeat(1500, "let v%d = %d")
	if items := p.complete("main.tend", source+"\nlet a = ‸"); len(items) != 1000 {
		t.Errorf("%d items", len(items))
	}
	p.expectOffers("main.tend", source+"\nlet a = v149‸", "v1499, -v1")
}

func TestHover(t *testing.T) {
	p := newProject(t)
	for marked, want := range map[string]string{
		"fi‸le \"/a\" {}":                                "| `mode` |",
		"file \"/a\" { st‸ate = \"absent\" }":            `"present"`,
		"file \"/a\" { audit‸ = true }":                  "Report drift",
		"plugin \"./queue\"\nqueue \"a\" { or‸der":       "How it is served.",
		"let a = web.po‸rt":                              "port: int = 8080\n```\n\nThe usual port.",
		"let a = web.u‸rl(":                              "fn url(host: str, port: int = 443) -> str",
		"web.si‸te \"a\" {}":                             "Where it answers.",
		"web.site \"a\" { ro‸ot = \"/\" }":               "Its folder.",
		"let a = @exec[\"reload\"].std‸out":              "stdout: str",
		"let a = str.up‸per(\"a\")":                      "str.upper(",
		"let a = ho‸st.name":                             "module host",
		"fn f(s: web.Site) => s.ro‸ot":                   "Where its files are.",
		"for ‸x in [[1.5]] {}":                           "x: list[float]",
		"let é = 1\nlet a = {b = 1}\nlet c = \"😀${‸a.b}": "a: {b: int}",
		"type T = {‸a: int = 1}":                         "a: int = 1",
		"let a = 1 ‸+ 2":                                 "",
	} {
		got := te.Decode[struct{ Contents struct{ Value string } }](t, p.Ask("hover", p.uri("main.tend"), importsLibrary+marked)).Contents.Value
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\nwant %q, got %q", marked, want, got)
		}
	}
}

func TestDefinition(t *testing.T) {
	p := newProject(t)
	for marked, want := range map[string]string{
		"let b = ‸a\nlet a = 1":                                     "main.tend:2:4",
		"let a = 1\nfn f(a: int) => a‸":                             "main.tend:2:5",
		"let s = {é = 1}\nlet t = {x = \"😀\", y = 1}\nlet u = t.‸y": "main.tend:2:19",
		"let a = w‸eb.port":                                         "lib/web.tend:0:0",
		"import \"./lib/w‸eb\" as again":                            "lib/web.tend:0:0",
		"let a = web.p‸ort":                                         "lib/web.tend:1:4",
		"let a: web.S‸ite = {}":                                     "lib/web.tend:3:5",
		"let a: web.Site = {r‸oot = \"/\"}":                         "lib/web.tend:5:2",
		"let a = web.url(h‸ost = \"a\")":                            "lib/web.tend:10:7",
		"web.s‸ite \"a\" {":                                         "lib/web.tend:13:10",
		"web.site \"a\" { p‸ort = 1 }":                              "lib/web.tend:16:2",
		"let a = @web.site[\"a\"].add‸ress":                         "lib/web.tend:20:9",
		"let a = @exec[\"re‸load\"]":                                "lib/web.tend:23:5",
		"let a = ‸@exec[\"reload\"]":                                "lib/web.tend:23:5",
		"file \"/a//b\" {}\nlet a = @file[\"/a/‸b\"]":               "main.tend:1:5",
		"let a = template(\"temp‸lates/motd.tmpl\")":                "templates/motd.tmpl:0:0",
		"plugin \"./queue\"\nqu‸eue \"a\" {}":                       "queue:0:0",
		"let a = l‸en([])":                                          "",
		"let a = fs.read(\"/etc/pas‸swd\")":                         "",
	} {
		got := ""
		for _, at := range te.Decode[[]te.Location](t, p.Ask("definition", p.uri("main.tend"), importsLibrary+marked)) {
			got += strings.TrimPrefix(at.URI, p.uri("")+"/") + ":" + strconv.Itoa(at.Range.Start.Line) + ":" + strconv.Itoa(at.Range.Start.Character)
		}
		if got != want {
			t.Errorf("%s\nwant %q, got %q", marked, want, got)
		}
	}
}

func TestSignatureHelp(t *testing.T) {
	p := newProject(t)
	for marked, want := range map[string]string{
		"let a = web.url(‸":                       "host: str",
		"let a = web.url(\"a,b\"‸)":               "host: str",
		"let a = web.url(\"a\", ‸\nlet b = 1":     "port: int = 443",
		"let a = web.url(port = 1‸, host = \"\")": "port: int = 443",
		"let a = web.url(fs.read(‸), 1)":          "path: str",
		"let a = web.url(\"a\")‸":                 "",
	} {
		help := te.Decode[struct {
			Signatures      []struct{ Parameters []struct{ Label string } }
			ActiveParameter int
		}](t, p.Ask("signatureHelp", p.uri("main.tend"), importsLibrary+marked))
		got := ""
		for _, signature := range help.Signatures {
			got = signature.Parameters[help.ActiveParameter].Label
		}
		if got != want {
			t.Errorf("%s\nwant %q, got %q", marked, want, got)
		}
	}
}

func TestDocumentSymbols(t *testing.T) {
	p := newProject(t)
	var got []string
	for _, symbol := range te.Decode[[]struct{ Name, ContainerName string }](t, p.Ask("documentSymbol", p.uri("lib/web.tend"), libraryModule+"file \"/a\" {")) {
		got = append(got, symbol.ContainerName+">"+symbol.Name)
	}
	if want := []string{">port", ">Site", ">url", ">site", "site>file root", "site>address", `>exec "reload"`, `>file "/a"`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFormattingChangesOnlyWhatItMust(t *testing.T) {
	p := newProject(t)
	got := te.Decode[[]te.Edit](t, p.Ask("formatting", p.uri("main.tend"), "let a = 1\r\nlet   b=\"😀\"\r\nlet c = 3\r\n"))
	want := te.Edit{Range: te.Range{Start: te.Position{Line: 1}, End: te.Position{Line: 2}}, NewText: "let b = \"😀\"\r\n"}
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
	if got := p.Ask("formatting", p.uri("main.tend"), "let   a = ("); string(got) != "null" {
		t.Errorf("a broken source got %s", got)
	}
}
