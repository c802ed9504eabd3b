package integration

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated reference pages")

func TestReferencePagesAreCurrent(t *testing.T) {
	n := newNode(t)
	for category, title := range map[string]string{"kind": "Kinds", "function": "Functions"} {
		path := "../docs/" + strings.ToLower(title) + ".md"
		want := fmt.Sprintf("# %s\n\nThis page is what `tend doc` prints. `make docs` rewrites it.\n\n%s", title, n.tend("doc", "--markdown", "--category", category))
		if *update {
			n.check(os.WriteFile(path, []byte(want), 0o644))
		}
		if hasContent(path, want) != nil {
			t.Errorf("%s is out of date; run: make docs", path)
		}
	}
}

func TestExamplesCheck(t *testing.T) {
	entries, _ := filepath.Glob("../examples/*/main.tend")
	if len(entries) == 0 {
		t.Fatal("found no examples")
	}
	for _, entry := range entries {
		n := newNode(t)
		path, err := filepath.Abs(entry)
		n.check(err)
		n.tend("check", path)
	}
}

func TestExamplePoliciesPassTheirTests(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	path, err := filepath.Abs("../examples/policies")
	n.check(err)
	n.tend("check", path)
	n.tend("test", path)
}

func TestHelloDoesWhatItsCommentsSay(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	example, err := filepath.Abs("../examples/hello")
	n.check(err)
	n.daemon(example, "--name", "demo", "--var", "root="+n.path("hello"))

	n.check(os.Rename(n.path("hello/site"), n.path("hello/moved")))
	n.awaitContent("hello/current/index.html", "<h1>Hello from demo</h1>\n")
	n.write("hello/notice", "fire drill\n")
	n.awaitContent("hello/motd", "demo: fire drill\n")

	n.write("hello/maintenance", "")
	n.awaitContent("hello/site/down.html", "Back soon.\n")
	n.check(os.Remove(n.path("hello/maintenance")))
	n.converged()
	if _, err := os.Stat(n.path("hello/site/down.html")); !os.IsNotExist(err) {
		t.Errorf("the page is still there: %v", err)
	}
}
