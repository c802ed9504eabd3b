package foreign

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/internal/engine"
	"tend/internal/model/confine"
	"tend/internal/model/core"
	"tend/internal/model/desired"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

type fields = conformance.Fields

func kind(t *testing.T, name string) resource.Kind {
	k := conformance.Find(t, Kinds(), name)
	if k.Close != nil {
		t.Cleanup(k.Close)
	}
	return k
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// script makes a module in a folder of its own, which it knows as $here.
func script(t *testing.T, body string) (path, here string) {
	here = t.TempDir()
	return write(t, here+"/module", "#!/bin/sh\nhere="+"'"+here+"'\n"+body), here
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs("../../../examples/borrowing/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("the error should say %q, but is: %v", word, err)
		}
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectUnknown(t *testing.T, r *conformance.Resource) {
	t.Helper()
	if plan, err := r.Plan(); err != nil || len(plan.Changes) > 0 || plan.Attempt == nil {
		t.Errorf("a dry run should not know, but gave %+v, %v", plan, err)
	}
}

func TestConformance(t *testing.T) {
	subject := func(name string, declare func(t *testing.T, path string) fields, observe func(string) string, want string) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			path := t.TempDir() + "/it"
			declared := declare(t, path)
			declared["watch"] = path
			return conformance.Subject{
				Name: path, Fields: declared, Want: want, Observe: func() string { return observe(path) },
				Drifts: []conformance.Drift{{Name: "removed", Do: func() { _ = os.Remove(path) }}},
			}
		}}
	}
	note := func(name string, vouched bool) conformance.Case {
		return subject(name, func(t *testing.T, path string) fields {
			return fields{"source": example(t, "library/note"), "dry_run": vouched, "args": fields{"path": path, "text": conformance.Secret("it's $(mine)")}}
		}, content, "it's $(mine)\n")
	}
	conformance.Run(t, kind(t, "ansible"), note("vouched", true), note("blind", false))
	conformance.Run(t, kind(t, "cfengine"),
		subject("lines", func(t *testing.T, _ string) fields {
			return fields{"module": example(t, "promises/link.sh"), "attributes": fields{"target": "a=b"}}
		}, func(path string) string {
			target, _ := os.Readlink(path)
			return target
		}, "a=b"),
		subject("json", func(t *testing.T, _ string) fields {
			module, _ := script(t, touchModule)
			return fields{"module": module}
		}, content, "made\n"))
	conformance.Run(t, kind(t, "dsc"), subject("get", func(t *testing.T, path string) fields {
		return fields{"manifest": example(t, "dsc/folder.dsc.resource.yaml"), "properties": fields{"path": path, "mode": "750"}}
	}, func(path string) string {
		if info, err := os.Stat(path); err == nil {
			return info.Mode().String()
		}
		return ""
	}, "drwxr-x---"))
}

func TestFaultsInDeclarations(t *testing.T) {
	for _, c := range []struct {
		kind   string
		fields fields
		want   string
	}{
		{"ansible", fields{}, "must say which module"},
		{"ansible", fields{"module": "file", "source": "/m"}, "together with module"},
		{"ansible", fields{"module": "../file"}, "must be a name"},
		{"ansible", fields{"module": "file", "args": "path=/a"}, "a record or a map"},
		{"ansible", fields{"module": "file", "args": fields{"_ansible_check_mode": false}}, "tend's to set"},
		{"ansible", fields{"module": "ansible.builtin.template"}, "no module to run"},
		{"ansible", fields{"module": "copy", "args": fields{"content": "x"}}, "copy takes content"},
		{"ansible", fields{"module": "command", "args": fields{"cmd": "true"}}, "must say when it runs"},
		{"ansible", fields{"module": "systemd", "args": fields{"state": "restarted"}}, "must say when it runs"},
		{"ansible", fields{"module": "ping", "refresh_only": true, "always": true}, "contradicts"},
		{"cfengine", fields{"module": "/m", "attributes": fields{"action_policy": "fix"}}, "tend's to set"},
		{"cfengine", fields{"module": "/m", "attributes": fields{"a b": "c"}}, "only letters"},
		{"dsc", fields{}, "must say which resource"},
		{"dsc", fields{"type": "Motd"}, "must have the form"},
		{"dsc", fields{"type": "A/B", "properties": fields{"_exist": "no"}}, "true or false"},
	} {
		expectError(t, conformance.Faults(t, kind(t, c.kind), "it", c.fields), c.want)
	}
}

// Each body stands in for the work of a module of each kind.
func TestABadModuleFailsItsResource(t *testing.T) {
	declare := map[string]func(t *testing.T, body string) fields{
		"ansible": func(t *testing.T, body string) fields {
			module, _ := script(t, body)
			return fields{"source": module}
		},
		"cfengine": func(t *testing.T, body string) fields {
			module, _ := script(t, "read a; read a; printf 'm 1 v1 json_based\\n\\n'; read a; read a\n"+body)
			return fields{"module": module}
		},
		"dsc": func(t *testing.T, body string) fields {
			_, here := script(t, body)
			return fields{"manifest": write(t, here+"/m.json", `{"type": "A/B", "get": {"executable": "sh", "args": ["module"]}}`)}
		},
	}
	for name, fieldsFor := range declare {
		for _, c := range []struct{ name, body, want string }{
			{"crash", "kill -KILL $$", "SIGKILL"},
			{"exit", "exit 3", "exit code 3"},
			{"nonsense", "echo '{balderdash'; echo", "balderdash"},
			{"flood", "exec cat /dev/zero", "more than 16 MB"},
			{"hang", `: > "$HUNG"; exec sleep 600`, "enough"},
		} {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				hung := t.TempDir() + "/hung"
				r := conformance.Declare(t, kind(t, name), "it", fieldsFor(t, "HUNG='"+hung+"'; echo last words >&2\n"+c.body))
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				go func() {
					for ctx.Err() == nil && !isFile(hung) {
						time.Sleep(5 * time.Millisecond)
					}
					cancel(errors.New("enough"))
				}()
				plan, err := r.Spec().Check(ctx, &r.Env)
				if err == nil {
					_, err = plan.Attempt(ctx)
				}
				expectError(t, err, c.want, "standard error: last words")
			})
		}
		t.Run(name+"/secret", func(t *testing.T) {
			declared := fieldsFor(t, "echo hunter2; echo; echo hunter2 >&2; exit 1")
			declared["secret"] = true
			if _, err := conformance.Declare(t, kind(t, name), "it", declared).Converge(); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

const restlessModule = `. "$1"; [ "$_ansible_check_mode" = True ] || printf x >> "$here/runs"; echo '{"changed": true}'`

func restless(t *testing.T, extra fields) (r *conformance.Resource, runs string) {
	module, here := script(t, restlessModule)
	if extra["source"] = module; extra["refresh_only"] == nil {
		extra["watch"] = here + "/runs"
	}
	r = conformance.Declare(t, kind(t, "ansible"), "it", extra)
	r.Env.Daemon = true
	return r, here + "/runs"
}

func TestAModuleIsNotChasedByItsOwnWrites(t *testing.T) {
	r, runs := restless(t, fields{})
	expectUnknown(t, r)
	for range 6 {
		r.MustConverge()
		r.Env.Internal.Noticed = true
	}
	expect(t, "after its own events", content(runs), "xxx")
	expectUnknown(t, r)
	r.Env.Internal.Noticed = false
	r.MustConverge()
	expect(t, "after a poll", content(runs), "xxxx")
	r.Env.Internal.Noticed = true
	for range 6 {
		r.MustConverge()
	}
	write(t, runs, "")
	r.MustConverge()
	expect(t, "after another's write", content(runs), "x")
}

func TestModulesDoNotWakeEachOtherForEver(t *testing.T) {
	for _, always := range []bool{false, true} {
		module, here := script(t, `printf x >> "$here/runs"; echo '{}'`)
		a := conformance.Declare(t, kind(t, "ansible"), "a", fields{"source": module, "watch": here + "/runs", "always": always})
		b := a.Sibling("b", fields{"source": module, "watch": here, "always": always})
		settle := func() int {
			for range 8 {
				for _, r := range []*conformance.Resource{a, b} {
					r.Env.Daemon = true
					r.MustConverge()
					r.Env.Internal.Noticed = true
				}
			}
			return len(content(here + "/runs"))
		}
		runs := settle()
		expect(t, "runs once they have settled", settle(), runs)
		write(t, here+"/runs", "")
		expect(t, "runs after another's write", settle(), 2*mostRuns)
	}
}

func TestAModuleThatNeverSettlesFailsAndIsLeftAlone(t *testing.T) {
	r, runs := restless(t, fields{"dry_run": true})
	for range 6 {
		_, err := r.Converge()
		expectError(t, err, "still wrong", "always = true")
	}
	expect(t, "after retries", content(runs), "xxx")
	write(t, runs, "")
	_, _ = r.Converge()
	expect(t, "after another's write", content(runs), "x")
}

func TestTriggers(t *testing.T) {
	always, runs := restless(t, fields{"always": true, "dry_run": true})
	expectUnknown(t, always)
	always.MustConverge()
	always.MustConverge()
	expect(t, "always", content(runs), "x")
	write(t, runs, "--")
	always.MustConverge()
	expect(t, "after a watched change", content(runs), "--x")

	handler, runs := restless(t, fields{"refresh_only": true})
	handler.MustConverge()
	expect(t, "with no refresh", content(runs), "")
	handler.Env.Refresh = true
	expectUnknown(t, handler)
	handler.MustConverge()
	handler.MustConverge()
	expect(t, "after one refresh", content(runs), "x")
	if handler.Outputs == nil {
		t.Error("the outputs of the last run are lost")
	}
}

func TestCollectorsAcceptNoField(t *testing.T) {
	set, err := schema.NewSet(Kinds()...)
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range set.Kinds() {
		for _, name := range k.Names() {
			lacks := confine.NewPolicy(k, nil).Lacks([]value.Entry{value.Field(name, value.Str("x"))}, nil)
			expect(t, k.Name, strings.Join(lacks, ","), name)
		}
	}
}

func TestDeploysNeitherTrustNorTakeBackAModule(t *testing.T) {
	for _, k := range Kinds() {
		set, err := schema.NewSet(k)
		if err != nil {
			t.Fatal(err)
		}
		_, innocuous := k.New().(core.Innocuous)
		expect(t, k.Name+" is checked before approval", innocuous, false)
		spec := &desired.Spec{Traits: &desired.Traits{Kind: set.Kind(k.Name), Common: &schema.Common{}}}
		expect(t, k.Name+" is irreversible", engine.Irreversible(resource.ID{Kind: k.Name, Name: "it"}, spec, false), true)
	}
}
