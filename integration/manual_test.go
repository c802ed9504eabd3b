package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/internal/base/lazy"
)

// page is a Markdown file that users read.
type page struct{ path, text string }

// fence is a block of code. One marked file=NAME is a file for the samples that follow it.
type fence struct{ language, file, body string }

var (
	fencePattern = lazy.Regexp("(?ms)^```(\\w+)(?: file=(\\S+))?\n(.*?)^```$")
	spanPattern  = lazy.Regexp("`([^`]+)`")
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return page{path, string(text)}
}

func manualPages(t *testing.T) (pages []page) {
	for _, pattern := range []string{"../README.md", "../docs/*.md", "../examples/*/README.md", "../internal/cli/scaffold/files/README.md"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatal("there is no", pattern)
		}
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	return pages
}

func (p page) fences() (all []fence) {
	for _, match := range fencePattern().FindAllStringSubmatch(p.text, -1) {
		all = append(all, fence{match[1], match[2], match[3]})
	}
	return all
}

func (p page) prose() string { return fencePattern().ReplaceAllString(p.text, "") }

// code gives the spans of code in the prose, and the lines of the samples for a shell.
func (p page) code() (all []string) {
	for _, match := range spanPattern().FindAllStringSubmatch(p.prose(), -1) {
		all = append(all, strings.ReplaceAll(match[1], "\n", " "))
	}
	for _, f := range p.fences() {
		for line := range strings.Lines(strings.ReplaceAll(f.body, "\\\n", "")) {
			if f.language == "sh" || f.language == "console" && strings.HasPrefix(line, "$ ") {
				line, _, _ = strings.Cut(line, "# ")
				all = append(all, strings.TrimSpace(line))
			}
		}
	}
	return all
}

// anchors spells the headings as GitHub does.
func (p page) anchors() (all []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.prose(), -1) {
		all = append(all, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, anchors := manualPages(t), map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
		if name := strings.TrimPrefix(p.path, "../"); strings.HasPrefix(name, "docs/") && !strings.Contains(pages[0].text, "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
	link := regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`)
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(spanPattern().ReplaceAllString(p.prose(), ""), -1) {
			target := p.path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.Contains(anchors[target], match[2]) {
				t.Errorf("%s: the link [%s leads nowhere", p.path, match[0])
			}
		}
	}
}

func TestTheManualNamesPathsThatExist(t *testing.T) {
	t.Parallel()
	path := regexp.MustCompile(`(?:^|\s|\./)((?:internal|integration|examples|packaging|\.ci)/[\w./-]*)`)
	for _, p := range manualPages(t) {
		for _, match := range path.FindAllStringSubmatch(strings.Join(p.code(), "\n"), -1) {
			if _, err := os.Stat(filepath.Join("..", strings.TrimSuffix(match[1], "..."))); err != nil {
				t.Errorf("%s: there is no %s", p.path, match[1])
			}
		}
	}
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	n, helps := newNode(t), map[string]string{}
	help := func(command ...string) string {
		key := strings.Join(command, " ")
		if helps[key] == "" {
			output, _ := n.command(slices.Concat(command, []string{"--help"})...).CombinedOutput()
			helps[key] = string(output)
		}
		return helps[key]
	}
	call := regexp.MustCompile(`(?:^|[\s(]|bin/)tend((?: [a-z][a-z-]*\b)+)([^|&;)>]*)`)
	flag := regexp.MustCompile(`\s(--[a-z][a-z0-9-]*)`)
	for _, p := range manualPages(t) {
		for _, match := range call.FindAllStringSubmatch(strings.Join(p.code(), ";\n"), -1) {
			var command []string
			for word := range strings.FieldsSeq(match[1]) {
				if strings.Contains(help(command...), " <command>") {
					command = append(command, word)
				}
			}
			usage := help(command...)
			if !strings.HasPrefix(usage, "Usage: tend "+strings.Join(command, " ")) {
				t.Errorf("%s: there is no command tend%s", p.path, match[1])
				continue
			}
			for _, used := range flag.FindAllStringSubmatch(match[2], -1) {
				if !strings.Contains(usage, used[1]+" ") && !strings.Contains(usage, used[1]+"=") {
					t.Errorf("%s: tend%s has no %s", p.path, match[1], used[1])
				}
			}
		}
	}
	if len(helps) < 50 {
		t.Errorf("found only %d commands", len(helps))
	}
}

func TestTheManualsSamplesCheck(t *testing.T) {
	t.Parallel()
	programs := 0
	for _, p := range manualPages(t) {
		n := newNode(t)
		accepts := func(f fence, args ...string) {
			if output, err := n.command(args...).CombinedOutput(); err != nil {
				t.Errorf("%s:\n%s\n%s", p.path, f.body, output)
			}
		}
		for _, f := range p.fences() {
			if f.file != "" {
				n.write(f.file, f.body)
			}
			switch {
			case f.file == "config.toml":
				// Any command refuses an unknown setting, and this one acts on none.
				accepts(f, "doc", "len", "--config", f.file)
			case strings.HasPrefix(f.file, "plugins/"):
				n.check(os.Chmod(n.path(f.file), 0o755))
				accepts(f, "plugin", "schema", f.file)
			case f.file == "" && f.language == "tend":
				programs++
				n.write("snippet.tend", f.body)
				accepts(f, "check", "snippet.tend")
			}
		}
	}
	if programs == 0 {
		t.Error("found no programs")
	}
}

// TestTheFirstProgramGoesAsShown types the guide's commands into one shell.
func TestTheFirstProgramGoesAsShown(t *testing.T) {
	t.Parallel()
	n, guide := newNode(t), readPage(t, "../docs/start.md")
	guide.text = strings.NewReplacer(
		"/tmp/first", n.path("first"),
		"sleep 1;", `timeout 60 sh -c 'until [ $(stat -c %a first/app.conf) != 666 ]; do sleep 0.01; done';`,
	).Replace(guide.text)
	var script, want strings.Builder
	for _, f := range guide.fences() {
		if f.file != "" {
			n.write(f.file, f.body)
			continue
		}
		for line := range strings.Lines(f.body) {
			if command, typed := strings.CutPrefix(line, "$ "); typed {
				script.WriteString(command)
			} else {
				want.WriteString(line)
			}
		}
	}
	shell := exec.Command("sh", "-c", script.String())
	shell.Dir, shell.Env = n.folder, environment(n.folder)
	got, err := shell.Output()
	if diff := cmp.Diff(want.String(), string(got)); err != nil || diff != "" {
		t.Errorf("%v (-shown +seen):\n%s", err, diff)
	}
}
