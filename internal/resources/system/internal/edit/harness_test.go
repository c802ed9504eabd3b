package edit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

type fields = conformance.Fields

// bench is one file, and kinds that share an editor for it.
type bench struct {
	*testing.T
	kinds []resource.Kind
	path  string
}

func newBench(t *testing.T, name, content string) *bench {
	b := &bench{t, Kinds(new(textedit.Editor)), filepath.Join(t.TempDir(), name)}
	b.write(content)
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(content string) {
	b.Helper()
	b.must(os.WriteFile(b.path, []byte(content), 0o644))
	b.must(os.Chmod(b.path, 0o644))
}

func (b *bench) read() string {
	content, err := os.ReadFile(b.path)
	if os.IsNotExist(err) {
		return missing
	}
	b.must(err)
	return string(content)
}

const missing = "(no file)"

func (b *bench) expect(want string) {
	b.Helper()
	if got := b.read(); got != want {
		b.Fatalf("the file holds\n%q\nbut should hold\n%q", got, want)
	}
}

func (b *bench) at(f fields) fields {
	f["path"] = b.path
	return f
}

func (b *bench) declare(kind, name string, f fields) *conformance.Resource {
	b.Helper()
	return conformance.Declare(b, conformance.Find(b, b.kinds, kind), name, b.at(f))
}

func (b *bench) convergeAll(batch ...*conformance.Resource) {
	b.Helper()
	for _, outcome := range conformance.ConvergeAll(batch...) {
		b.must(outcome.Err)
	}
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error should say %q, but is: %v", words, err)
	}
}

// example is an edit, and the text before and after it.
type example struct {
	name, before string
	fields       fields
	after        string
}

// runExamples makes each edit, finds nothing more to do, and undoes it to the very bytes that were there.
func runExamples(t *testing.T, kind, label, file string, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			b := newBench(t, file, e.before)
			r := b.declare(kind, label, e.fields)
			r.Capture()
			if changed := len(r.MustConverge()) > 0; changed != (e.before != e.after) {
				t.Errorf("changes were reported: %v", changed)
			}
			b.expect(e.after)
			r.Capture()
			r.MustUndo()
			b.expect(e.before)
		})
	}
}
