package lang

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/model/value"
)

// checkPrograms runs each source beside a few templates and data files. It must have just one fault, with the given words, or none.
func checkPrograms(t *testing.T, wants map[string]string, faults func(*Program) []string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/files")); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "fine.tmpl"), "{{ .a | upper }}")
	write(t, filepath.Join(dir, "unknown.tmpl"), "{{ if false }}{{ .a | uper }}{{ end }}")
	write(t, filepath.Join(dir, "broken.json"), "{")
	runtime := New(testConfig(t))
	for source, want := range wants {
		program, errs := runtime.Compile(write(t, filepath.Join(dir, "main.tend"), "let live = fs.read('/live')\n"+source))
		if len(errs) > 0 {
			t.Errorf("%s: %v", source, errs)
			continue
		}
		got := faults(program)
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
			t.Errorf("%s\ngot %q, want %q", source, got, want)
		}
	}
}

func TestVet(t *testing.T) {
	checkPrograms(t, map[string]string{
		`if live == "" { file "/a" { content = template("fine.tmpl", {a = live}) } }`:                   "",
		`if live == "" { file "/a" { content = template("none.tmpl", {a = live}) } }`:                   "main.tend:2:39: there is no file",
		`if live == "" { file "/a" { content = template("unknown.tmpl", {a = live}) } }`:                `did you mean "upper"`,
		`if false { let t = template("none.tmpl"); file "/a" { content = t } }`:                         "there is no file",
		`component c(t: str) { file name { content = t } }; if false { c "/a" { t = fs.read("no") } }`:  "there is no file",
		`component c(t: str) { file name { content = t ?? "" } }; c "/a" { t = fs.read("no") }`:         "",
		`let t = template("none.tmpl"); file "/a" { content = t ?? "" }`:                                "",
		`let has = fs.exists("no"); if has { file "/a" { content = template("no") } }`:                  "",
		`fn either(t: str) => t ?? ""; file "/a" { content = either(fs.read("no")) }`:                   "",
		`if false { file "/a" { content = fs.read("/no/such/file") } }`:                                 "",
		`if false { file "/a" { content = json.load("broken.json") ?? "" } }`:                           "broken.json:1",
		`file "/a" { content = if live == "" { "${time.window("25:00", "01:00")}" } else { "" } }`:      "not a time of day",
		`file "/a" { content = if live == "" { fail("empty") } else { live } }`:                         "",
		`fn f(s: str) => regex.match(s, "(")`:                                                           "bad pattern",
		`fn f(t: int) => time.format(t, zone = "Europe/Berlinn")`:                                       "no time zone",
		`for x in str.lines(live) { file x { mode = "rwx", content = x } }`:                             "main.tend:2:37: file: mode: must be octal",
		`file "/a" { mode = if live == "" { "0644" } else { vars.mode ?? "rwx" } }`:                     "main.tend:2:65: file: mode",
		`if false { file "/a" { mode = "0644", source = "files/a", state = "present", owner = null } }`: "",
	}, func(program *Program) (faults []string) {
		for _, d := range program.Vet(t.Context()) {
			faults = append(faults, d.String())
		}
		return faults
	})
}

func TestFaultsBehindPendingInputs(t *testing.T) {
	checkPrograms(t, map[string]string{
		`file "/a" { content = "${live} ${1 / 0}" }`:                             "division by zero",
		`let m = {"a": "b"}; file "/a" { content = "${live} ${m.b}" }`:           `no key "b"`,
		`let m = {"a": "b"}; let t = m.b + live; file "/a" { content = t + t }`:  `no key "b"`,
		`let m = {"a": "b"}; file "/a" { content = "${live} ${m.b}" ?? "none" }`: "",
		`let m = {"a": "b"}; file "/a" { content = live ?? m.b }`:                "",
		`file "/a" { content = str.join([live, template("none.tmpl")]) }`:        "there is no file",
		`file "/a" { content = "${live} ${vars.missing}" }`:                      "",
		`file "/a" { content = host.labels["role"] }`:                            "",
		`let unread = "${live} ${1 / 0}"`:                                        "division by zero",
		`file "/a" { content = template("unknown.tmpl", {a = live}) }`:           `no function "uper"`,
	}, func(program *Program) (faults []string) {
		for _, cause := range start(t, program, nil, nil).holds() {
			if cause.Reason != value.Pending {
				faults = append(faults, cause.String())
			}
		}
		return faults
	})
}
