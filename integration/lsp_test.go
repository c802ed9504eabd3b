package integration

import (
	"fmt"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	te "tend/internal/testkit/testeditor"
)

// editor starts `tend lsp`, which must end well when its input is closed.
func (n node) editor() *te.Editor {
	command := n.command("lsp")
	in, err := command.StdinPipe()
	n.check(err)
	out, err := command.StdoutPipe()
	n.check(err)
	n.check(command.Start())
	n.Cleanup(func() {
		n.check(in.Close())
		n.check(command.Wait())
	})
	editor := te.New(n, in, out)
	editor.Call("initialize", `{"capabilities":{}}`)
	return editor
}

func TestEditorIsToldOfFaultsInTheGraph(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("main.tend", "import \"./web.tend\"\nexec \"reload\" { run = [\"touch\", \""+n.path("ran")+"\"], always = true }\n")
	n.write("web.tend", "")
	editor, web := n.editor(), te.URI(n.path("web.tend"))
	for marked, words := range map[string]string{
		`file "/a" { content = @exec["reload"].stdout + secret.file("token") }`: "",
		`file "/a" { ‸mode = "rw" }`:                                            "mode",
		`file "/a" { ‸notify = @exec["relaod"] }`:                               "relaod",
		`let a = ‸1 / 0`:                    "zero",
		`file "/a" { source = ‸"missing" }`: "no file",
	} {
		text, at := te.Place(marked)
		editor.Set(web, text)
		got := editor.Diagnostics(web)
		if words == "" && len(got) > 0 || words != "" && (len(got) != 1 || got[0].Range.Start != at || !strings.Contains(got[0].Message, words)) {
			t.Errorf("%s\nwant %q at %v, got %+v", marked, words, at, got)
		}
	}
	if hasContent(n.path("ran"), "") == nil {
		t.Error("the command was run")
	}
}

// role is 25 lines, with a number in its names.
const role = `# One application, with its folder, settings and unit.
component app%[1]d(port: int = 8%[1]d, workers: int = 4) {
  let root = "/srv/app%[1]d/${name}"
  assert workers > 0, "it needs a worker"

  dir root { mode = "0755" }
  file "${root}/app.conf" {
    content = """
      port = ${port}
      workers = ${math.min(workers, 16)}
      """
    mode   = "0644"
    notify = @service["app%[1]d-${name}"]
  }
  service "app%[1]d-${name}" {}

  output url = "http://${name}:${port}"
}

fn names%[1]d(count: int) => ["n${i}" for i in range(count)]

for instance in names%[1]d(2) {
  app%[1]d instance { workers = 2 }
}

`

// BenchmarkEditor times, from an edit in a project of 5,000 lines, until both the diagnostics and a completion have come.
func BenchmarkEditor(b *testing.B) {
	const roles, samples = 200, 30
	for _, files := range []int{1, 20} {
		for _, edit := range []struct {
			name, marked string
			faults       int
		}{
			{"valid", "file \"/edited%d\" {\n  ‸\n}\n", 0},
			{"half-written", "file \"/edited%d\" {\n  mo‸\n", 1},
		} {
			b.Run(fmt.Sprintf("files-%d-%s", files, edit.name), func(b *testing.B) {
				n := newNode(b)
				texts := make([]string, files)
				for i := range roles {
					texts[i%files] += fmt.Sprintf(role, i)
				}
				imports := ""
				for i, text := range texts {
					n.write(fmt.Sprintf("roles/r%d.tend", i), text)
					imports += fmt.Sprintf("import \"./roles/r%d.tend\"\n", i)
				}
				n.write("main.tend", imports)
				editor, uri := n.editor(), te.URI(n.path("roles/r0.tend"))
				var times rig.Samples
				for i := range samples {
					times.Time(func() {
						offers := editor.Ask("completion", uri, texts[0]+fmt.Sprintf(edit.marked, i))
						if faults := editor.Diagnostics(uri); len(faults) != edit.faults || !strings.Contains(string(offers), `"mode"`) {
							b.Fatalf("got %+v and %s", faults, offers)
						}
					})
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(times.Percentile(50), "tend-ms")
				b.ReportMetric(times.Percentile(90), "tend-p90-ms")
			})
		}
	}
}
