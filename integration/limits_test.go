package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var costlyLimits = flag.Bool("limits.all", false, "also try the limits that take seconds or gigabytes to reach")

const (
	mib = 1 << 20
	// The caps under which each limit is tried, as ulimit takes them.
	memoryCapKiB, processorCapSeconds = 4 << 20, 120
)

// limit is one that the manual states.
type limit struct {
	name string
	// An input of the size within must pass, and one of the size beyond be refused in these words.
	within, beyond int
	refusal        string
	// input gives a command's arguments, once it has written that command's files.
	input  func(in inputs, size int) string
	costly bool
}

// inputs is the folder in which a command runs.
type inputs struct {
	*testing.T
	dir string
}

func (in inputs) write(name, text string) {
	path := filepath.Join(in.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		in.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		in.Fatal(err)
	}
}

// pad fills a file up with spaces or, where that would be gigabytes, with a hole.
func (in inputs) pad(name, text string, size int) {
	if size <= 512*mib {
		text += strings.Repeat(" ", size-len(text))
	}
	in.write(name, text)
	if err := os.Truncate(filepath.Join(in.dir, name), int64(size)); err != nil {
		in.Fatal(err)
	}
}

// plan writes a program, in which HERE is the folder.
func (in inputs) plan(source string) string {
	in.write("main.tend", strings.ReplaceAll(source, "HERE", in.dir))
	return "plan main.tend --facts-dir facts"
}

func (in inputs) uses(expression string) string {
	return in.plan(`file "HERE/out" { content = "${len([` + expression + `])}" }`)
}

// numbered repeats a text, with a count from 1 for each # and the number before for each ^.
func numbered(count int, pattern string) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(pattern, "#", strconv.Itoa(i)), "^", strconv.Itoa(i-1)))
	}
	return text.String()
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func zeros(count int) string { return "[" + strings.Repeat("0,", count) + "]" }

const hole = 1<<31 - 1

func languageLimits() []limit {
	source := func(text func(size int) string) func(inputs, int) string {
		return func(in inputs, size int) string { return in.plan(text(size)) }
	}
	return []limit{
		{name: "source size", within: 64 * mib, beyond: hole, refusal: "64 MB", input: func(in inputs, size int) string {
			in.pad("main.tend", "assert true", size)
			return "check main.tend"
		}},
		{name: "tokens of a statement", within: 999_000, beyond: 30_000_000, refusal: "2000000 tokens", costly: true,
			input: source(func(n int) string { return "let a = " + zeros(n) })},
		{name: "tokens of a source", within: 5900, beyond: 30_000, refusal: "12000000 tokens", costly: true,
			input: source(func(n int) string { return numbered(n, "let a# = "+zeros(1000)+"\n") })},
		{name: "comments", within: 11_900_000, beyond: 30_000_000, refusal: "12000000 tokens", costly: true,
			input: source(func(n int) string { return strings.Repeat("#\n", n) })},
		{name: "brackets", within: 200, beyond: 5_000_000, refusal: "more than 200",
			input: source(func(n int) string { return "let a = " + nested(n) })},
		{name: "operators", within: 1990, beyond: 100_000, refusal: "more than 2000",
			input: source(func(n int) string { return "assert 0 < 1" + strings.Repeat(" + 1", n) })},
		{name: "fields", within: 10_000, beyond: 300_000, refusal: "10000 names", costly: true,
			input: source(func(n int) string {
				return "type T = {" + numbered(n, "a#: int,") + "}\nlet t: T = {" + numbered(n, "a# = 1,") + "}"
			})},
		{name: "definitions", within: 99_000, beyond: 1_000_000, refusal: "more than 100000", costly: true,
			input: source(func(n int) string {
				return fmt.Sprintf("assert v%d\nlet v0 = true\n", n) + numbered(n, "let v# = v^\n")
			})},
		{name: "unknown names", within: 0, beyond: 100_000, refusal: "more errors", costly: true,
			input: source(func(n int) string { return "assert true\n" + numbered(n, "let a#: c# = b#\n") })},
		{name: "imports", within: 199, beyond: 2000, refusal: "more than 200", input: func(in inputs, n int) string {
			in.write("m0.tend", "let a = 1")
			for i := 1; i < n; i++ {
				in.write(fmt.Sprintf("m%d.tend", i), fmt.Sprintf(`import "./m%d.tend"`, i-1))
			}
			return in.plan(fmt.Sprintf(`import "./m%d.tend"`, n-1))
		}},
		{name: "steps", within: 1000, beyond: 100_000, refusal: "evaluation steps", costly: true,
			input: source(func(n int) string {
				return fmt.Sprintf("assert len([len([j for j in range(2000)]) + i for i in range(%d)]) > 0", n)
			})},
		{name: "value size", within: 127 * mib, beyond: hole, refusal: "larger than the limit",
			input: source(func(n int) string { return fmt.Sprintf(`assert str.repeat("a", %d) != ""`, n) })},
		{name: "resources", within: 1000, beyond: 1_000_000, refusal: "1000000 resources", costly: true, input: func(in inputs, n int) string {
			in.plan(fmt.Sprintf(`for a in range(%d) { for b in range(1000) { file "HERE/${a}/${b}" {} } }`, n))
			return "check main.tend"
		}},
		{name: "regular expression", within: 64 << 10, beyond: 10 * mib, refusal: "64 KB",
			input: source(func(n int) string { return fmt.Sprintf(`assert !regex.match("b", str.repeat("a", %d))`, n) })},
	}
}

func dataLimits() []limit {
	loads := func(function string, text func(size int) string) func(inputs, int) string {
		return func(in inputs, size int) string {
			in.write("data", text(size))
			return in.uses(function + `("data")`)
		}
	}
	pads := func(function, text string) func(inputs, int) string {
		return func(in inputs, size int) string {
			in.pad("data", text, size)
			return in.uses(function + `("data")`)
		}
	}
	keyed := func(text func(int) string) func(int) string { return func(n int) string { return "a = " + text(n) } }
	return []limit{
		{name: "file size", within: 64 * mib, beyond: hole, refusal: "64 MB", input: pads("fs.read", "")},
		{name: "JSON size", within: 32 * mib, beyond: 64 * mib, refusal: "32 MB", input: pads("json.load", "1"), costly: true},
		{name: "JSON depth", within: 200, beyond: 5_000_000, refusal: "200 levels", input: loads("json.load", nested)},
		{name: "YAML depth", within: 200, beyond: 1_000_000, refusal: "200 levels", input: loads("yaml.load", nested)},
		{name: "TOML depth", within: 199, beyond: 1_000_000, refusal: "levels deep", input: loads("toml.load", keyed(nested))},
		{name: "JSON values", within: 1_999_000, beyond: 15_000_000, refusal: "2000000 values", costly: true,
			input: loads("json.load", func(n int) string { return `{"` + strings.Repeat("k", 500) + `":` + zeros(n) + "}" })},
		{name: "YAML values", within: 999_000, beyond: 15_000_000, refusal: "1000000 separators", input: loads("yaml.load", zeros), costly: true},
		{name: "TOML values", within: 999_000, beyond: 15_000_000, refusal: "1000000 separators", input: loads("toml.load", keyed(zeros)), costly: true},
		{name: "TOML keys", within: 50_000, beyond: 2_000_000, refusal: "50000 keys", costly: true,
			input: loads("toml.load", func(n int) string { return numbered(n, "k# = 1\n") })},
		{name: "YAML aliases", within: 20, beyond: 100, refusal: "64 MB",
			input: loads("yaml.load", func(n int) string { return "a0: &a0 0\n" + numbered(n-1, "a#: &a# [*a^, *a^]\n") })},
		{name: "template blocks", within: 2000, beyond: 3_000_000, refusal: "more than 2000", costly: true,
			input: loads("template", func(n int) string { return strings.Repeat(`{{if "{{end"}}`, n) + strings.Repeat("{{end}}", n) })},
		{name: "template actions", within: 830_000, beyond: 12_000_000, refusal: "4 MB", costly: true,
			input: loads("template", func(n int) string { return strings.Repeat("{{1}}", n) })},
		{name: "template variables", within: 1000, beyond: 200_000, refusal: "1000 times",
			input: loads("template", func(n int) string { return numbered(n, "{{$a# := 1}}{{$a#}}") })},
		{name: "template calls", within: 100, beyond: 10_000, refusal: "100 deep", input: loads("template", func(n int) string {
			return fmt.Sprintf(`{{define "0"}}a{{end}}{{template "%d"}}`, n-1) + numbered(n-1, `{{define "#"}}{{template "^"}}{{end}}`)
		})},
		{name: "facts file", within: 16 * mib, beyond: hole, refusal: "16 MB", input: func(in inputs, size int) string {
			in.pad("facts/a.txt", "a=1", size)
			return "facts --facts-dir facts"
		}},
		{name: "facts program", within: 15 * mib, beyond: 1000 * mib, refusal: "16 MB", costly: true, input: func(in inputs, size int) string {
			in.write("facts/a", fmt.Sprintf("#!/bin/sh\necho a=1\nyes '#        ' | head -c %d\n", size))
			return "facts --facts-dir facts"
		}},
	}
}

func otherLimits() []limit {
	const edit = `setting "k" { path = "HERE/data", value = 1, format = "ini" }`
	return []limit{
		{name: "edited size", within: 32 * mib, beyond: hole, refusal: "32 M", input: func(in inputs, size int) string {
			in.pad("data", "k = 1\n#", size)
			return in.plan(edit)
		}},
		{name: "edited lines", within: 2_000_000, beyond: 30_000_000, refusal: "2000000 lines", costly: true, input: func(in inputs, n int) string {
			in.write("data", strings.Repeat("\n", n))
			return in.plan(edit)
		}},
		{name: "policy size", within: 256 << 10, beyond: hole, refusal: "256 KB", input: func(in inputs, size int) string {
			in.pad("rules.tend", `assert len(policy.resources()) >= 0, "no"`, size)
			return in.plan("assert true") + " --policy rules.tend"
		}},
		{name: "plugin manifest", within: mib, beyond: hole, refusal: "1 MB", input: func(in inputs, size int) string {
			in.write("tool", "#!/bin/sh\n")
			in.pad("tool.schema.json", `{"protocol": 1, "kinds": [{"name": "thing"}]}`, size)
			return in.plan(`plugin "./tool"`)
		}},
		{name: "plugin size", within: 255 * mib, beyond: hole, refusal: "256 MB", costly: true, input: func(in inputs, size int) string {
			in.pad("tool", "#!/bin/sh\n", size)
			in.write("tool.schema.json", `{"protocol": 1, "kinds": [{"name": "thing"}]}`)
			return in.plan(`plugin "./tool"`)
		}},
		{name: "Puppet catalog", within: 256 * mib, beyond: hole, refusal: "256 MB", costly: true, input: func(in inputs, size int) string {
			in.pad("catalog.json", `{"resources": [{"type": "File", "title": "/a"}]}`, size)
			return "import puppet catalog.json"
		}},
		{name: "revision size", within: 511 * mib, beyond: hole, refusal: "512 MiB", costly: true, input: func(in inputs, size int) string {
			in.pad("data", "", size)
			in.plan("assert true")
			return "revision id ."
		}},
		{name: "revision files", within: 99_999, beyond: 150_000, refusal: "100000 files", costly: true, input: func(in inputs, n int) string {
			for i := range n {
				in.write(fmt.Sprintf("%d/%d", i/1000, i), "")
			}
			in.plan("assert true")
			return "revision id ."
		}},
		{name: "revision path", within: 511, beyond: 1500, refusal: "1024 bytes", input: func(in inputs, n int) string {
			in.write(strings.Repeat("d/", n)+"f", "")
			in.plan("assert true")
			return "revision id ."
		}},
	}
}

// try runs a command under the caps, and gives its exit code and the start of its output.
func (l limit) try(t *testing.T, size int) (int, string) {
	in := inputs{t, t.TempDir()}
	script := fmt.Sprintf("ulimit -d %d && ulimit -t %d && exec ", memoryCapKiB, processorCapSeconds)
	if racing() {
		script = "exec " // The detector reserves terabytes.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script+"tend "+l.input(in, size))
	cmd.Dir, cmd.Env = in.dir, environment(t.TempDir())
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	// The kernel counts the memory of this process too, up to the exec.
	t.Logf("size %d: %.1f s, at most %d MB", size, used.Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	return cmd.ProcessState.ExitCode(), string(output[:min(len(output), 64<<10)])
}

func TestStatedLimits(t *testing.T) {
	for _, l := range append(append(languageLimits(), dataLimits()...), otherLimits()...) {
		t.Run(l.name, func(t *testing.T) {
			if l.costly && !*costlyLimits {
				t.Skip("it needs -limits.all")
			}
			if code, output := l.try(t, l.within); code != 0 {
				t.Errorf("within the limit, it exits with %d:\n%.500s", code, output)
			}
			if code, output := l.try(t, l.beyond); code != 1 || !strings.Contains(output, l.refusal) {
				t.Errorf("beyond the limit, it exits with %d, and should say %q:\n%.500s", code, l.refusal, output)
			}
		})
	}
}
