package lang

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	te "tend/internal/testkit/testeditor"
)

// expectFault wants one that starts at the caret, or none if there are no words.
func (p project) expectFault(name, marked, words string) {
	p.t.Helper()
	text, at := te.Place(marked)
	p.Set(p.uri(name), text)
	got := p.Diagnostics(p.uri(name))
	if words == "" && len(got) > 0 || words != "" && (len(got) != 1 || got[0].Range.Start != at || !strings.Contains(got[0].Message, words)) {
		p.t.Errorf("%s\nwant %q at %v, got %+v", marked, words, at, got)
	}
}

func TestDiagnosticsOfAProgram(t *testing.T) {
	p := newProject(t)
	for marked, words := range map[string]string{
		"file \"/a\" ‸{\n  mode = \"0644\"\n":                      "never closed",
		"file \"/é😀\" { ‸mdoe = \"0644\" }":                        `did you mean "mode"?`,
		"\uFEFFlet a = ‸b":                                         "b is not defined",
		"\uFEFFlet a = 1\r\nlet b = 2\r\nlet c: str = ‸a\r\n":      "must be str",
		"let a = 1‸\rlet b = 2":                                    "carriage return",
		"let a = 1\nlet ‸a = 2":                                    "defined twice",
		"import ‸\"./nowhere.tend\"":                               "cannot read",
		"component unused { file \"/a\" { ‸mode = \"rw\" } }":      "must be octal",
		"if false { file \"/a\" { content = ‸template(\"no\") } }": "no",
		"plugin \"./queue\"\nqueue \"a\" { order = ‸\"any\" }":     "must be one of",
		"file \"/a\" { content = secret.file(\"missing\") }":       "",
		importsLibrary + "web.site \"a\" { root = \"/a\" }":        "",
	} {
		p.expectFault("main.tend", marked, words)
	}
}

func TestAReferenceThatNoBranchDeclaresIsAWarning(t *testing.T) {
	p := newProject(t)
	const program = `
component role {
  exec "reload" { run = "true" }
  exec "check ${name}" { run = "true" }
  file "/srv/${name}/" {}
  %s
}
if (host.labels["role"] ?? "") == "web" { role "a" {} }`
	for marked, words := range map[string]string{
		`file "/b" { after = ‸@exec["relaod"] }`:                `did you mean "reload"?`,
		`@exec["reload"] -> ‸@file["/etc/a"]`:                   `file["/etc/a"] is not declared in any branch`,
		`[@exec["check it"], @file["/srv/it"]] -> @file["/c"]?`: "",
	} {
		p.expectFault("main.tend", strings.Replace(program, "%s", marked, 1), words)
	}
}

func TestEachFileIsCheckedAsWhatItIs(t *testing.T) {
	p := newProject(t)
	p.save("main.tend", "plugin \"./queue\"\nimport \"./roles/db\"\nlet top = 1\n")
	p.save("roles/db/main.tend", "")
	p.save("broken.tend", "let a = (")
	p.expectFault("roles/db/main.tend", `queue "a" {}`, "")
	p.expectFault("roles/new.tend", "queue \"b\" {}\nfile \"/a\" { ‸mode = \"rw\" }", "must be octal")
	p.expectFault("main_test.tend", "test \"a\" {\n  let x = 1\n  assert top == x && graph.has(@queue[\"a\"])\n}\ntest \"b\" { let x = 2 }", "")
	p.expectFault("main_test.tend", "test \"a\" {}\ntest \"b\" { ‸lables = {} }", "cannot give")
	p.expectFault("main_test.tend", "test \"a\" { program = \"lib/web.tend\", assert port == ‸top }", "top is not defined")
	p.expectFault("main_test.tend", "test ‸\"a\" { program = \"gone.tend\" }", "cannot read")
	p.expectFault("main_test.tend", "test \"a\" { program = \"broken.tend\", rejects = \"closed\" }", "")
	p.expectFault("main_test.tend", "‸file \"/a\" {}", "belongs inside a test")
	p.expectFault("policies/modes.tend", `for f in policy.resources("file") { assert f.mode != "0777" }`, "")
	p.expectFault("policies/modes_test.tend", `test "a" { file "/a" {}, violations = [] }`, "")
	p.expectFault("policies/modes.tend", `assert policy.environment == ‸fs.read("/a")`, "cannot read the host")
}

func TestDiagnosticsFollowImportsAndAreCleared(t *testing.T) {
	p := newProject(t)
	main, library := p.uri("main.tend"), p.uri("lib/web.tend")
	p.expectFault("main.tend", importsLibrary+"let a = web.port", "")
	p.Set(library, "let renamed = 1")
	if got := p.Await(main, 1); !strings.Contains(got[0].Message, "web has no value port") {
		t.Errorf("got %+v", got)
	}
	p.Close(library)
	p.Await(main, 0)

	p.save("lib/web.tend", "let port = (")
	p.Notify("workspace/didChangeWatchedFiles", `{"changes":[]}`)
	p.Await(library, 1)
	if got := p.Await(main, 1); got[0].Message != "web.tend has errors" || got[0].RelatedInformation[0].Location.URI != library {
		t.Errorf("got %+v", got)
	}
	p.Close(main)
	p.Await(library, 0)
	p.Await(main, 0)
}

func TestAFileIsNamedAsTheEditorSpellsIt(t *testing.T) {
	p := newProject(t)
	p.save("main.tend", importsLibrary)
	if err := os.Symlink(p.folder, filepath.Join(p.folder, "../link")); err != nil {
		t.Fatal(err)
	}
	p.Set(p.uri("main.tend"), importsLibrary+"let a = web.unsaved")
	p.Await(p.uri("main.tend"), 1)
	linked := strings.Replace(p.uri("../link/lib/web.tend"), "web", "%77eb", 1)
	p.Set(linked, "let unsaved = 1\nlet b = c")
	p.Await(linked, 1)
	p.Await(p.uri("main.tend"), 0)

	p.Set("untitled:Untitled-1", "let a = b")
	p.Await("untitled:Untitled-1", 1)
}
