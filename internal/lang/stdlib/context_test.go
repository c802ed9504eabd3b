package stdlib

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/lang/builtin"
	"tend/internal/model/data"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// bench is a builtin.Context that loads each source as it is read, under a clock of its own.
type bench struct {
	t       *testing.T
	dir     string
	host    *builtin.Host
	modules []builtin.Module
	now     time.Time
	steps   int64
	// last is the latest reading.
	last builtin.Reading
	// retained holds what the latest call read, and earlier what the one before it did.
	retained, earlier map[builtin.Source]func()
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, dir: t.TempDir(), modules: Modules(), now: time.Unix(1e9, 0)}
	b.host = &builtin.Host{Node: builtin.Node{Name: "web1"}, StateDir: t.TempDir(), Now: func() time.Time { return b.now }}
	return b
}

// goFunc is a function value.
type goFunc func(args ...value.Value) value.Value

func (goFunc) Same(value.Function) bool { return false }

func (b *bench) Dir() string         { return b.dir }
func (b *bench) Site() string        { return "site" }
func (b *bench) Node() *builtin.Node { return &b.host.Node }

func (b *bench) Apply(fn value.Value, args ...value.Value) (value.Value, error) {
	return fn.Func().(goFunc)(args...), nil
}

func (*bench) Result() *types.Type { return types.Any }

func (b *bench) Spend(steps int64) error {
	if b.steps += steps; b.steps > 1e5 {
		return errors.New("over the limit of steps")
	}
	return nil
}

func (b *bench) Reserve(size int64) error {
	if size > 8<<20 {
		return errors.New("over the limit of size")
	}
	return nil
}

func (b *bench) Read(s builtin.Source) (value.Value, error) {
	if retained, ok := s.(builtin.RetainedSource); ok {
		b.retained[s] = retained.Retain(b.host)
	}
	for b.last = s.Load(b.t.Context(), b.host); b.last.Busy; b.last = s.Load(b.t.Context(), b.host) {
		time.Sleep(b.last.Again)
	}
	if unknown := b.last.Value.Unknown(); unknown != nil {
		return value.Value{}, unknown
	}
	return b.last.Value, nil
}

func (b *bench) call(name string, given ...value.Value) (value.Value, error) {
	b.t.Helper()
	b.steps, b.earlier, b.retained = 0, b.retained, map[builtin.Source]func(){}
	defer func() {
		for _, release := range b.earlier {
			release()
		}
	}()
	for _, module := range b.modules {
		for _, f := range module.Funcs {
			if strings.TrimPrefix(module.Name+"."+f.Name, ".") == name {
				return f.Call(b, complete(f.Params, given))
			}
		}
	}
	b.t.Fatalf("there is no %s", name)
	return value.Value{}, nil
}

func complete(parameters []builtin.Param, given []value.Value) (args []value.Value) {
	for i, p := range parameters {
		switch {
		case p.Variadic:
			args = append(args, value.List(given[i:]...))
		case i < len(given):
			args = append(args, given[i])
		default:
			args = append(args, *p.Default)
		}
	}
	return args
}

// parse reads a value that is written as JSON.
func (b *bench) parse(text string) value.Value {
	b.t.Helper()
	v, err := data.JSON.Decode("", text)
	if err != nil {
		b.t.Fatal(err)
	}
	return v
}

// expect checks a call such as `str.upper "a"`, whose arguments are JSON. It
// must give want or, if that starts with "!", an error that holds the rest.
func (b *bench) expect(line, want string) {
	b.t.Helper()
	name, args, _ := strings.Cut(line, " ")
	got, err := b.call(name, b.parse("["+args+"]").Items()...)
	if part, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			b.t.Errorf("%s = %s, %v; want an error with %q", line, got, err, part)
		}
	} else if err != nil || value.Compare(got, b.parse(want)) != 0 {
		b.t.Errorf("%s = %s, %v; want %s", line, got, err, want)
	}
}

func (b *bench) write(name, content string) {
	b.t.Helper()
	path := filepath.Join(b.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) expectReason(want value.Reason, name string, args ...value.Value) {
	b.t.Helper()
	var unknown *value.Unknown
	if got, err := b.call(name, args...); !errors.As(err, &unknown) || unknown.Reason != want {
		b.t.Errorf("%s%s = %s, %v; want reason %d", name, value.List(args...), got, err, want)
	}
}
