package stdlib_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/host/awsconfig/awstest"
	"tend/internal/host/watch"
	"tend/internal/lang"
	"tend/internal/lang/stdlib"
	"tend/internal/model/decl"
	"tend/internal/model/schema"
)

// noResources stands in for the engine.
type noResources struct{ lang.Resources }

func (noResources) PathState(string) lang.PathState { return lang.PathState{} }
func (noResources) ReleasePath(string)              {}

// program is an evaluation of statements that only assert.
type program struct {
	*lang.Evaluation
	t     *testing.T
	dir   string
	woken chan struct{}
	holds map[*decl.Site]string
	aws   *awstest.Server
	// confined is for a program that nobody has approved.
	confined bool
}

func newProgram(t *testing.T) *program {
	return &program{t: t, dir: t.TempDir(), woken: make(chan struct{}, 1), holds: map[*decl.Site]string{}}
}

func (p *program) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *program) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(text), 0o644))
}

func (p *program) start(source string) {
	p.t.Helper()
	p.write("main.tend", source)
	kinds, err := schema.NewSet()
	p.must(err)
	hub := watch.New(slog.New(slog.DiscardHandler))
	p.t.Cleanup(hub.Close)
	config := lang.Config{Kinds: kinds, Hub: hub, Name: "web1", StateDir: p.t.TempDir(), FactsDirs: []string{filepath.Join(p.dir, "facts.d")}}
	if p.aws != nil {
		config.AWS = p.aws.Client(p.t)
	}
	if p.confined {
		config.Confine = p.dir
	}
	compiled, errs := lang.New(config).Compile(p.dir)
	if len(errs) > 0 {
		p.t.Fatalf("%v\nin: %s", errs, source)
	}
	p.Evaluation = compiled.Evaluate(noResources{}, func() {
		select {
		case p.woken <- struct{}{}:
		default:
		}
	})
	p.t.Cleanup(p.Close)
}

// await waits until the causes of all holds, taken together, contain want, or until there are none if want is "".
func (p *program) await(want string) {
	p.t.Helper()
	for deadline := time.After(time.Minute); ; {
		for changed := true; changed; changed = p.Load(p.t.Context()) {
			for _, change := range p.Step() {
				if p.holds[change.Site] = ""; change.Statement != nil && change.Statement.Hold != nil {
					p.holds[change.Site] = change.Statement.Hold.Cause.Error() + "\n"
				}
			}
		}
		var causes string
		for _, cause := range p.holds {
			causes += cause
		}
		if causes == want || want != "" && strings.Contains(causes, want) {
			return
		}
		select {
		case <-p.woken:
		case <-deadline:
			p.t.Fatalf("holds:\n%swant: %q", causes, want)
		}
	}
}

func TestExamples(t *testing.T) {
	var source strings.Builder
	for _, module := range stdlib.Modules() {
		for _, f := range module.Funcs {
			name := strings.TrimPrefix(module.Name+"."+f.Name, ".")
			switch {
			case f.Doc == "" || !strings.Contains(f.Example, name):
				t.Errorf("%s lacks a description, or an example of itself", name)
			case module.Name == "cluster": // it needs a node, which the scripts in integration have
			case f.Gives != "":
				fmt.Fprintf(&source, "assert (%s) == (%s), %q\n", f.Example, f.Gives, name)
			default: // the result depends on the host, which may even lack it
				fmt.Fprintf(&source, "assert (json.encode(%s) ?? \"absent\") != \"\", %q\n", f.Example, name)
			}
		}
	}
	p := newProgram(t)
	p.aws = awstest.Start(t)
	p.write("templates/site.conf.tmpl", "{{ .port }}")
	p.start(source.String())
	p.await("")
}

func TestInputsAreFollowedLive(t *testing.T) {
	for _, c := range []struct{ name, condition, file, text string }{
		{"a glob through new folders", `len(fs.glob("sites/*/on/*.conf")) == 1`, "sites/a/on/x.conf", ""},
		{"a layer that appears", `(yaml.layers(["host/web1.yaml"]).port ?? 0) == 81`, "host/web1.yaml", "port: 81"},
		{"a template", `template("page", {n = 1}) == "new 1"`, "page", "new {{ .n }}"},
		{"the target of a link", `fs.read("link") == "new"`, "page", "new"},
		{"a custom fact", `(host.facts["rack"] ?? "") == "r1"`, "facts.d/site.txt", "rack=r1"},
		{"a sustained condition", `time.sustained(fs.exists("flag"), 20ms)`, "flag", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProgram(t)
			p.write("page", "old")
			p.must(os.Symlink("page", filepath.Join(p.dir, "link")))
			p.start("assert " + c.condition + `, "not yet"`)
			p.await("not yet")
			p.write(c.file, c.text)
			p.await("")
		})
	}
}

func TestAMismatchNamesTheDataFileAndKey(t *testing.T) {
	for _, data := range []string{`yaml.layers(["base.yaml", "over.yaml"])`, `yaml.decode(fs.read("base.yaml"))`} {
		p := newProgram(t)
		p.write("base.yaml", "web:\n  port: eighty\n")
		p.write("over.yaml", "web:\n  user: www\n")
		p.start("let web: {port: int, user: str?} = " + data + ".web\nassert web.port > 0, \"port\"")
		p.await("base.yaml:2")
		p.await("web.port")
	}
}

func TestAPathIsRelativeToTheFileThatNamesIt(t *testing.T) {
	p := newProgram(t)
	p.write("lib/lib.tend", `fn both(name: str) => template(name) + fs.read(name) + template("page")`)
	p.write("lib/page", "lib")
	p.write("page", "main ")
	p.start("import \"./lib/lib.tend\" as lib\nassert lib.both(\"page\") == \"main main lib\", lib.both(\"page\")")
	p.await("")
}
