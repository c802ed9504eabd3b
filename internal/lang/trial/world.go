package trial

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tend/internal/host/secrets"
	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/rules"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/value"
	"tend/resource"
)

// world stands in for the host. It answers a source from what the test gives, and reads only the program's own files.
type world struct {
	// dir is the folder of the test's file.
	dir     string
	givens  map[string]value.Value
	files   files
	now     time.Time
	outputs map[resource.ID]value.Value
	peers   Peers
	changes []rules.Change
}

func newWorld(dir string) *world {
	return &world{dir: dir, givens: map[string]value.Value{}, outputs: map[resource.ID]value.Value{}}
}

// notGiven is unavailable rather than absent, so that no ?? hides it.
func notGiven(what, how string) value.Value {
	missing := value.Unknownf(value.Unavailable, "%s is not given by this test", what)
	if how != "" {
		missing.Hint = "write " + how
	}
	return missing.Value()
}

func (w *world) read(ctx context.Context, in *eval.Input) value.Value {
	switch s := in.Source.(type) {
	case nil:
		return w.outputsOf(in.Resource)
	case source.HostFact:
		return w.lookUp(s, "facts", string(s))
	case source.NetworkFact:
		return w.lookUp(s, "facts", "net", string(s))
	case source.CustomFacts:
		return w.lookUp(s, "facts", "facts")
	case source.LoadAverage:
		return w.lookUp(s, "facts", "sys", "load")
	case source.Memory:
		return w.lookUp(s, "facts", "sys", "memory")
	case source.Disk:
		return w.lookUp(s, "facts", "sys", "disk", s.Path)
	case source.Environment:
		return w.lookUp(s, "env", s.Name).Conceal()
	case source.EC2:
		return w.lookUp(s, "facts", "ec2")
	case source.Parameter:
		return w.lookUp(s, "ssm", s.Name).Conceal()
	case source.ManagedSecret:
		return w.lookUp(s, "secrets_manager", strings.TrimSuffix(s.ID+":"+s.Stage, ":"+source.CurrentStage)).Conceal()
	case source.Members:
		return w.members()
	case source.Shared:
		return w.shared(s)
	case source.Generated:
		return w.generated(s)
	case source.Clock, source.Deadline, source.Window:
		if w.now.IsZero() {
			return notGiven(s.String(), `now = "2030-01-31T02:30:00Z"`)
		}
		return s.Load(ctx, &builtin.Host{Now: func() time.Time { return w.now }}).Value
	case source.Latch:
		return value.Null()
	case source.Timer:
		// What a test gives has always been so.
		return value.Bool(s.Condition)
	case builtin.PathSource:
		return w.files.read(ctx, s, w.dir)
	}
	return notGiven(in.Source.String(), "")
}

// lookUp follows keys into a given. A null on the way says that the host lacks the thing.
func (w *world) lookUp(what fmt.Stringer, given string, keys ...string) value.Value {
	v, found := w.givens[given]
	for _, key := range keys {
		if found && !v.IsNull() {
			v, found = v.Field(key)
		}
	}
	switch {
	case !found:
		return notGiven(what.String(), given+" = "+nested(keys))
	case v.IsNull():
		return value.Unknownf(value.Absent, "%s is absent", what).Value()
	}
	return v.WithOrigin(&value.Origin{File: "the test's " + given, Key: strings.Join(keys, ".")})
}

// nested spells a value that has these keys, one inside the other.
func nested(keys []string) string {
	switch {
	case len(keys) == 0:
		return "…"
	case strings.Trim(keys[0], "abcdefghijklmnopqrstuvwxyz_") == "":
		return fmt.Sprintf("{%s = %s}", keys[0], nested(keys[1:]))
	}
	return fmt.Sprintf("{%q: %s}", keys[0], nested(keys[1:]))
}

func (w *world) generated(s source.Generated) value.Value {
	v := w.lookUp(s, "secrets", s.Name)
	switch isKey := s.Kind == secrets.SSHKey; {
	case v.Unknown() != nil:
		return v
	case isKey == (v.Kind() == value.StrKind):
		return value.Unknownf(value.Unavailable, "%s is given in the wrong form: a password is a str, and a key is {private = …, public = …}", s).Value()
	case !isKey:
		return v.Conceal()
	}
	private, _ := v.Field("private")
	public, _ := v.Field("public")
	return value.Record(value.Field("private", value.Str(private.Str()).Conceal()), value.Field("public", value.Str(public.Str())))
}

func (w *world) outputsOf(id resource.ID) value.Value {
	v, found := w.outputs[id]
	switch {
	case !found:
		return notGiven("the output of "+id.String(), fmt.Sprintf("outputs = {%s = {%q: {…}}}", id.Kind, id.Name))
	case v.IsNull():
		return value.Unknownf(value.Absent, "%s has no outputs", id).Value()
	}
	return v.WithOrigin(&value.Origin{File: "the test's outputs", Key: id.String()})
}
