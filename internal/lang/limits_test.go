package lang

import (
	"fmt"
	"strings"
	"testing"
)

// repeat writes count lines; %[1]d is the line's number, and %[2]d the one before.
func repeat(count int, format string) string {
	var out strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&out, format+"\n", i, i-1)
	}
	return out.String()
}

func TestLimits(t *testing.T) {
	runtime := New(testConfig(t))
	// The limits on work are lowered, to keep the test quick.
	runtime.limits.Steps, runtime.limits.TotalSteps, runtime.limits.Sites, runtime.limits.ValueSize = 200_000, 1_000_000, 50_000, 1<<20
	for name, test := range map[string]struct{ source, want string }{
		"brackets":     {"let x = " + strings.Repeat("[", 500_000), "brackets nest more than 200"},
		"strings":      {"let x = " + strings.Repeat(`"${`, 500_000), "brackets nest more than 200"},
		"operators":    {"let x = 1" + strings.Repeat(" + 1", 50_000), "chains more than 2000"},
		"negations":    {"let x = " + strings.Repeat("!", 50_000) + "true", "chains more than 2000"},
		"members":      {"let x = vars" + strings.Repeat(".a", 50_000), "chains more than 2000"},
		"else if":      {strings.Repeat("if false {} else ", 5000) + "{}", "chains more than 2000"},
		"fields":       {"let x = {\n" + repeat(10_001, "a%d = %d") + "}", "limited to 10000 names"},
		"parameters":   {"component c(\n" + repeat(10_001, "a%d = %d,") + ") {}", "limited to 10000 names"},
		"definitions":  {"let v0 = 0\n" + repeat(34_000, "let v%d = -(v%d)"), "nest more than 100000"},
		"steps":        {"fn f0() => 1\n" + repeat(60, "fn f%d() => f%d() + f%[2]d()") + "let x = f60()", "limit of 200000 evaluation steps"},
		"total steps":  {"for i in range(100) { let x = [j for j in range(20000)] }", "limit of 1000000 evaluation steps"},
		"text":         {"let v0 = 'x'\n" + repeat(60, `let v%d = "${v%d}${v%[2]d}"`), "larger than the limit"},
		"shared":       {"let v0 = 1\n" + repeat(60, "let v%d = {a = v%d, b = v%[2]d}") + "let x = v60 == v60", "larger than the limit"},
		"resources":    {"for i in range(50000) {\n" + repeat(21, `file "/${i}/%d/%d" {}`) + "}", "limit of 1000000 resources"},
		"uneven loops": {"for i in range(200) { for j in range(1000 + i) {} }", "limit of 50000 statements"},
		"components":   {"component c0 {}\n" + repeat(40, `component c%d { c%d "a" {}; c%[2]d "b" {} }`) + `c40 "x" {}`, "limit of 50000 statements"},
	} {
		t.Run(name, func(t *testing.T) {
			if d := firstError(t, runtime, test.source); d.Span.IsZero() || !strings.Contains(d.Message, test.want) {
				t.Errorf("got %.300s, want %q with a position", d, test.want)
			}
		})
	}
}

// What is sure to be too large is refused before it is built.
func TestLimitsAreForeseen(t *testing.T) {
	runtime := New(testConfig(t))
	for name, source := range map[string]string{
		"components":   "component c0 { file \"/${name}\" {} }\n" + repeat(40, `component c%d { c%d "${name}a" {}; c%[2]d "${name}b" {} }`) + `c40 "x" {}`,
		"nested loops": `let n = 120; for a in range(n) { for b in range(n) { for c in range(n) { file "/${a}/${b}/${c}" {} } } }`,
	} {
		r := start(t, compile(t, runtime, source), nil, nil)
		if holds := r.holds(); len(holds) == 0 || !strings.Contains(holds[0].Message, "1000000 resources") || r.evaluator.Runs > 1000 {
			t.Errorf("%s: %d holds after %d runs", name, len(holds), r.evaluator.Runs)
		}
	}
}

func TestLimitsAreNotAssumed(t *testing.T) {
	runtime := New(testConfig(t))
	runtime.limits.Resources, runtime.limits.TotalSteps = 100, 2000
	for _, source := range []string{
		`for a in range(10) { for b in range(10) { file "/${a}/${b}" {} } }`,
		`for a in range(9) { let n = if a == 0 { 99 } else { 0 }; for b in range(n) { file "/${b}" {} } }`,
		`for a in range(9) { for b in range(if a == 0 { 9 } else { 0 }) { for c in range(9) { file "/${b}/${c}" {} } } }`,
		`for a in range(9) { if a == 0 { for b in range(99) { file "/${b}" {} } } }`,
		`for a in range(99) { file "/${a}" { owner = len([b for b in range(200)]) } }`,
	} {
		if holds := start(t, compile(t, runtime, source), nil, nil).holds(); len(holds) > 0 {
			t.Errorf("%s: %v", source, holds[0])
		}
	}
}

func TestEncodings(t *testing.T) {
	runtime := New(testConfig(t))
	const clean = "# note\nfile \"/a\" {\n  content = \"\"\"\n  one\n\n  two\n  \"\"\"\n}\n"
	for _, source := range []string{
		clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\uFEFF" + clean, strings.ReplaceAll(clean, "  ", "\t"), strings.TrimSpace(clean),
	} {
		start(t, compile(t, runtime, source), nil, nil).expect(`file["/a"] content="one\n\ntwo\n"`)
	}
	for source, want := range map[string]string{
		"\xff\xfel\x00e\x00": "UTF-16",
		"\x00l\x00e\x00t":    "UTF-16",
		"let a = 'caf\xe9'":  "1:13: this file is not valid UTF-8",
		"let a = \"b”":       "typographic quote",
		"let a =\u00a01":     "invisible character U+00A0",
		"# a\rlet a = 1 +\r": "carriage return",
	} {
		if got := firstError(t, runtime, source).String(); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %q", source, got, want)
		}
	}
}
