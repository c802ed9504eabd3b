package proof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/schema"
	"tend/internal/plugin"
)

const examples = "../../../examples/plugins/"

func options(t *testing.T, executable string) Options {
	t.Helper()
	known, err := schema.NewSet()
	if err == nil {
		executable, err = filepath.Abs(executable)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Options{Executable: executable, Cases: executable + CasesSuffix, Known: known, Patience: time.Minute, Timeout: 2 * time.Minute}
}

func passes(t *testing.T, executable string, tests int) {
	t.Helper()
	if r, err := Run(t.Context(), options(t, executable)); err != nil || r.Summary.Failed > 0 || r.Summary.Passed != tests {
		t.Errorf("%v\n%s", err, r.Text(style.Style{}))
	}
}

func TestTheShellExampleConforms(t *testing.T) {
	t.Parallel()
	passes(t, examples+"fifo", 9)
}

// broken gives the shell example with one text replaced, and only its first case.
func broken(t *testing.T, old, fresh string) Options {
	t.Helper()
	script, _ := os.ReadFile(examples + "fifo")
	cases, _ := os.ReadFile(examples + "fifo" + CasesSuffix)
	first, _, _ := strings.Cut(string(cases), "\n\n")
	if !strings.Contains(string(script)+first, old) {
		t.Fatalf("the example has no %s", old)
	}
	return install(t, strings.Replace(string(script), old, fresh, 1), strings.Replace(first, old, fresh, 1))
}

func install(t *testing.T, script, cases string) Options {
	t.Helper()
	o := options(t, filepath.Join(t.TempDir(), "fifo"))
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(o.Executable, script)
	write(o.Cases, cases)
	write(o.Executable+".lib", "")
	manifest, _, err := plugin.Interview(t.Context(), o.Executable, o.Known)
	if err != nil {
		t.Fatal(err)
	}
	write(o.Executable+plugin.ManifestSuffix, string(manifest))
	return o
}

func TestABrokenPluginIsCaught(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ old, fresh, part, want string }{
		"a check that writes": {`output inode "$inode"`, `output inode "$inode"; apply`, "converges", "after a dry run, the state is"},
		"a blind check":       {`|| change access`, `|| : change access`, "repairs", ": no event led to the right reaction"},
		"an idle apply":       {`mkfifo -m`, `: mkfifo -m`, "converges", "still wrong after applying"},
		"a crash":             {`mkfifo -m`, `echo bang >&2; kill -9 0; :`, "converges", "killed by SIGKILL; standard error: bang"},
		"no watch":            {`"claims": ["owns path"],`, ``, "repairs", "rm jobs: no event led to the right reaction"},
		"a wrong capture":     {`found state "$state"; found access "$access"`, `found state present`, "undoes", "after the undo, the state is"},
		"an unlisted file":    {"\nserve", "\n. \"$0.lib\"; serve", "undoes", "fifo.lib"},
		"a wrong inventory":   {`"$name" access "$access"`, `"$name" access 777`, "lists", "access: 640 -> 777"},
		"no doc":              {`"doc": "Where it is."`, `"doc": ""`, "documented", "field path needs a doc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := broken(t, c.old, c.fresh)
			if name == "no watch" || name == "a blind check" {
				o.Patience = time.Second
			}
			r, err := Run(t.Context(), o)
			for _, test := range r.Tests {
				if strings.HasSuffix(test.Name, "/"+c.part) && strings.Contains(strings.Join(test.Faults, "\n"), c.want) {
					return
				}
			}
			t.Errorf("%s should fail with %q, but got %v\n%s", c.part, c.want, err, r.Text(style.Style{}))
		})
	}
}

func TestBadCasesAreRefused(t *testing.T) {
	t.Parallel()
	for fresh, want := range map[string]string{`kind = "pipe"`: `the plugin has no kind "pipe"`, `knid = "fifo"`: "fifo.test.toml:3:1"} {
		if _, err := Run(t.Context(), broken(t, `kind = "fifo"`, fresh)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMonitorReportsWhenItFailsToo(t *testing.T) {
	t.Parallel()
	passes(t, install(t, `#!/bin/sh
		eval "$TEND_SHELL_LIBRARY"
		schema() {
			echo '{"name": "up", "doc": "Up.", "example": "up name {}", "monitor": true, "poll": 1,
				"identity": {"doc": "A path."}, "outputs": [{"name": "up", "type": "bool", "doc": "Whether it is."}]}'
		}
		check() { if [ -e "$name" ]; then output up true; else output up false; fail down; fi; }
		serve`, `[[case]]
		kind = "up"
		name = "$DIR/x"
		setup = ": > x"
		observe = "ls"
		want = "{up = true}"
		drift = [{ run = "rm x", want = "{up = false}", silent = true, fails = true }]`).Executable, 2)
}
