package format

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"

	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

func parse(source string) (*syntax.File, bool) {
	parser := syntax.Parser{Tests: true}
	file, errs := parser.Parse("a.tend", []byte(source))
	return file, len(errs) == 0
}

func mustFormat(t *testing.T, source string) string {
	t.Helper()
	formatted, errs := Source("a.tend", []byte(source))
	if errs != nil {
		t.Fatalf("%v\nin:\n%s", errs, source)
	}
	return string(formatted)
}

func commentsOf(file *syntax.File) (texts []string) {
	for _, span := range file.Comments {
		texts = append(texts, strings.TrimRight(file.Source.Text[span.Start:span.End], " \t\r"))
	}
	return texts
}

// roundTrip checks all that must hold for any source, and gives it formatted.
func roundTrip(t *testing.T, source string) string {
	t.Helper()
	formatted := mustFormat(t, source)
	before, _ := parse(source)
	after, _ := parse(formatted)
	if diff := cmp.Diff(before.Body, after.Body, cmpopts.IgnoreTypes(diag.Span{}), cmp.Comparer(value.Identical)); diff != "" {
		t.Fatalf("the tree changed:\n%s\nin:\n%s", diff, source)
	}
	if !slices.Equal(commentsOf(before), commentsOf(after)) {
		t.Fatalf("the comments changed, from:\n%s\nto:\n%s", source, formatted)
	}
	if again := mustFormat(t, formatted); again != formatted {
		t.Fatalf("a second pass changed:\n%s\nfrom:\n%s", cmp.Diff(formatted, again), source)
	}
	return formatted
}

// corpus gives every program in the repository that parses: whole files, the parts of test files, and snippets.
func corpus(t testing.TB) (programs []string) {
	fence := regexp.MustCompile("(?ms)^```tend[^\n]*\n(.*?)^```$")
	for _, dir := range []string{"testdata", "../testdata", "../../../examples", "../../../docs"} {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			switch filepath.Ext(path) {
			case ".tend":
				programs = append(programs, strings.Split(string(data), "#---")[0])
				programs = append(programs, regexp.MustCompile(`(?m)^#---.*\n`).Split(string(data), -1)[1:]...)
			case ".txtar":
				for _, file := range txtar.Parse(data).Files {
					programs = append(programs, string(file.Data))
				}
			case ".md":
				for _, match := range fence.FindAllStringSubmatch(string(data), -1) {
					programs = append(programs, match[1])
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	programs = slices.DeleteFunc(programs, func(source string) bool {
		_, ok := parse(source)
		return !ok
	})
	if len(programs) < 50 {
		t.Fatalf("found only %d programs", len(programs))
	}
	return programs
}

// Each file of the archive is followed by its canonical form.
func TestLayout(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/layout.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		t.Run(pair[0].Name, func(t *testing.T) {
			if diff := cmp.Diff(string(pair[1].Data), roundTrip(t, string(pair[0].Data))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBytesThatEditorsLeave(t *testing.T) {
	for source, want := range map[string]string{
		"":                                      "",
		" \n\n":                                 "",
		"\uFEFFlet a = 1\r\n# b \r\n":           "let a = 1\n# b\n",
		"let a = 1 \t":                          "let a = 1\n",
		"# only\r":                              "# only\n",
		"let a = '''\n\tb \n\t  \n \n\t'''":     "let a = '''\n  b \n    \n\n  '''\n",
		"let a = \"\"\"\r\nb\r\n\r\n\"\"\"\r\n": "let a = \"\"\"\n  b\n\n  \"\"\"\n",
	} {
		if got := roundTrip(t, source); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}

func TestSyntaxErrorsAreReported(t *testing.T) {
	if formatted, errs := Source("a.tend", []byte("let a = 1\nb = 2\n")); formatted != nil || len(errs) != 1 || errs[0].Span.String() != "a.tend:2:1" {
		t.Errorf("got %q, %v", formatted, errs)
	}
}

// respace gives a source new white space between its tokens. If rough, it adds lines and comments too.
func respace(source string, random *rand.Rand, rough bool) string {
	file, _ := parse(source)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var out strings.Builder
	end, previous := int32(0), ""
	for _, token := range syntax.Tokens(file.Source) {
		gap := file.Source.Text[end:token.Start]
		lines := strings.Split(gap, "\n")
		for i, line := range lines {
			lines[i] = pick(" ", "\t", "    ") + strings.TrimSpace(line) + pick("", " ")
		}
		gap = strings.Join(lines, pick("\n", "\r\n"))
		mayBreak := len(lines) > 1 || slices.Contains(strings.Fields("( [ { , = + . && => : ?? ->"), previous) ||
			slices.Contains(strings.Fields(") ] && ?? ->"), token.Text)
		if rough && mayBreak && random.IntN(4) == 0 {
			gap += pick("\n", "\n\n\n", "# a\n", "\n# b\n", "\n\n# c\n\n", "# d\n# e\n")
		}
		out.WriteString(gap + token.Text)
		end, previous = token.End, token.Text
	}
	return out.String() + file.Source.Text[end:]
}

func TestRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, source := range corpus(t) {
		want := roundTrip(t, source)
		if got := mustFormat(t, respace(source, random, false)); got != want {
			t.Fatalf("spacing made a difference:\n%s", cmp.Diff(want, got))
		}
		roundTrip(t, respace(source, random, true))
	}
}

func FuzzFormat(f *testing.F) {
	for _, source := range corpus(f) {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, ok := parse(source); ok {
			roundTrip(t, source)
		}
	})
}
