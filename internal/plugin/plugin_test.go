package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/resources/fs"
	"tend/resource"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func builtin() *schema.Set { return must(schema.NewSet(fs.Kinds()...)) }

func newHost(t *testing.T) *Host {
	h := NewHost(slog.New(slog.DiscardHandler))
	t.Cleanup(h.Close)
	return h
}

// install writes a plugin with its manifest, and retains it.
func install(t *testing.T, h *Host, script string) *Plugin {
	t.Helper()
	path := write(t, filepath.Join(t.TempDir(), "plug"), "#!/bin/sh\n"+script)
	manifest, _, err := Interview(t.Context(), path, builtin())
	if err != nil {
		t.Fatal(err)
	}
	write(t, path+ManifestSuffix, string(manifest))
	p := must(h.Load(path, Disk{}, builtin()))
	h.Retain([]*Plugin{p})
	return p
}

// inShell gives a plugin of the kind thing, with more of its schema, and functions.
func inShell(more, functions string) string {
	return `eval "$TEND_SHELL_LIBRARY"; set -eu; schema() { echo '{"name": "thing", ` + more + `}'; }` + "\n" + functions + "\nserve\n"
}

func TestAManifestWithFaultsIsRefused(t *testing.T) {
	t.Parallel()
	kind := func(text string) string { return `{"protocol": 1, "kinds": [{` + text + `}]}` }
	field := func(text string) string { return kind(`"name": "k", "fields": [{` + text + `}]`) }
	path := write(t, filepath.Join(t.TempDir(), "plug"), "#!/bin/sh")
	for manifest, want := range map[string]string{
		`{`:               "it is not JSON",
		`[]`:              "it must be a JSON object",
		`{"protocol": 2}`: `its "protocol" is 2, and this tend speaks 1`,
		`{"protocol": 1}`: "it has no kinds",
		`{"protocol": 1, "files": ["../x"], "kinds": [{"name": "k"}]}`: "not beneath the plugin's folder",
		`{"protocol": 1, "files": ["gone"], "kinds": [{"name": "k"}]}`: "gone: no such file",

		kind(`"name": "file"`):                 "a built-in kind has that name",
		kind(`"name": "../x"`):                 "a name is a lower-case letter",
		kind(`"name": "let"`):                  "has a meaning in the language",
		kind(`"name": "k"}, {"name": "k"`):     "it is there twice",
		kind(`"name": "k", "undoes": true`):    `it has the unknown key "undoes"`,
		kind(`"name": "k", "poll": "1s"`):      "kinds.poll cannot be a JSON string",
		kind(`"name": "k", "poll": 1e-9`):      "poll and timeout are in seconds",
		field(`"name": "notify"`):              "that name is taken",
		field(`"name": "a", "type": "list["`):  `"list[" is not a type`,
		field(`"name": "a", "default": 1`):     "its default must be str, not int",
		field(`"name": "a", "claims": ["is"]`): "is not owns, edits",

		field(`"name": "a", "enum": ["x"], "default": "y"`): "its default must be one of",
		field(`"name": "a", "claims": ["owns path"]`):       `needs "path": true`,
		field(`"name": "a", "type": "int or bool"`):         "is not a type",
	} {
		write(t, path+ManifestSuffix, manifest)
		if _, err := (*Host)(nil).Load(path, Disk{}, builtin()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", manifest, err, want)
		}
	}
}

func TestFieldsArriveInOneForm(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), inShell(`"fields": [{"name": "at", "path": true}, {"name": "ids", "type": "str or int or list[str or int]"},
		{"name": "run", "type": "command"}, {"name": "wait", "type": "duration", "default": 1.5}, {"name": "on", "type": "bool", "default": false},
		{"name": "peer", "type": "{host: str, port: int}"}, {"name": "none", "type": "list[str]"}, {"name": "unset"}]`,
		`check() { change all "" "$field_at|$field_ids|$field_run|$field_wait|$field_on|$field_peer|$field_none|${field_unset-no}"; }`))
	plan := must(conformance.DeclareAs(t, p.Kinds[0], "a", conformance.Fields{
		"at": "/a//b/", "ids": 7, "run": "true", "peer": conformance.Fields{"host": `"h\`}, "none": []string{},
	}).Plan())
	if got, want := plan.Changes[0].To, `/a/b|7|sh\n-c\ntrue|1.5|false|{"host":"\"h\\"}||no`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnyTextSurvivesTheShellLibrary(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), inShell(`"fields": [{"name": "text"}], "outputs": [{"name": "text"}, {"name": "name"}]`,
		`check() { echo noise; read -r nothing || :; output text "$field_text"; output name "$name"; }`))
	pieces := strings.Split(`\|\\|"|'|\n|\u0041|$(false)|`+"`false`"+`|%s|&|*| |-n|{|]|,|:|é|😀|end 0|`+"\n|\t|\r|\x01|\x02|\x03|\x1b|\x7f|\u2028|\b", "|")
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"", "\n", "a\n\n", strings.Join(pieces, "")}
	for range 20 {
		var text string
		for range 8 {
			text += pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, text)
	}
	r := conformance.DeclareAs(t, p.Kinds[0], "first", nil)
	for _, text := range texts {
		plan, err := r.Sibling("n"+text, conformance.Fields{"text": text}).Plan()
		want := value.Record(value.Field("text", value.Str(text)), value.Field("name", value.Str("n"+text)))
		if got := schema.Encode(plan.Outputs); err != nil || !value.Identical(got, want) {
			t.Errorf("%q came back as %s, %v", text, got, err)
		}
	}
}

func TestABadAnswerFailsItsResourceAlone(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), `while read -r line; do
		id=${line#*:}; id=${id%%,*}; name=${line#*\"name\":\"}; name=${name%%\"*}
		answer() { echo "oh $name" >&2; echo "{\"id\": $id, $1}"; }
		case $line in *'"op":"schema"'*) answer '"protocol": 1, "kinds": [{"name": "thing", "outputs": [{"name": "n", "type": "int"}]}]'; continue; esac
		case $name in
		words) echo oh >&2; printf 'Segmentation fault';;
		comma) printf '{"id": %s, "error": "%0300d",\n "outputs": {"n": 1,}}' $id 0;;
		twice) printf '{"id": %s}\n{}\n' $id;;
		stale) echo '{"id": 0}';;
		typo) answer '"change": []';;
		shape) answer '"changes": "all"';;
		nameless) answer '"changes": [{"to": "x"}]';;
		mistyped) answer '"outputs": {"n": "many"}';;
		lacking) answer '"outputs": {}';;
		relative) answer '"watch": [{"path": "x"}], "outputs": {"n": 1}';;
		refuses) answer '"error": "no \u001b[2J way", "missing": true';;
		*) answer '"outputs":
			{"n": 1}';;
		esac
	done`)
	well := conformance.DeclareAs(t, p.Kinds[0], "well", nil)
	must(well.Check())
	for name, want := range map[string]string{
		"words":    `plugin plug: its answer is not JSON: "Segmentation fault"; standard error: oh`,
		"comma":    `plugin plug: its answer is not JSON: invalid character '}' looking for beginning of object key string, at the end of: ` + strings.Repeat("0", 36) + `", "outputs": {"n": 1,}`,
		"twice":    `plugin plug: its answer goes on after its end: "{}"`,
		"stale":    `plugin plug: its answer to check has the "id" 0`,
		"typo":     `plugin plug: its answer to check is malformed: it has the unknown key "change"; standard error: oh typo`,
		"shape":    "plugin plug: its answer to check is malformed: changes cannot be a JSON string",
		"nameless": "plugin plug: a change must name its field",
		"mistyped": "plugin plug: outputs: n must be int, not str",
		"lacking":  "plugin plug: its check gave no output n",
		"relative": "plugin plug: a watch needs an absolute path",
		"refuses":  "no  [2J way; standard error: oh refuses",
	} {
		_, err := well.Sibling(name, nil).Check()
		if err == nil || !strings.HasPrefix(err.Error(), want) || errors.Is(err, resource.ErrMissing) != (name == "refuses") {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
		if _, err := well.Check(); err != nil {
			t.Errorf("after %s: %v", name, err)
		}
	}
}

func TestOnlyWhatWasLoadedIsRun(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	p := install(t, h, inShell(`"doc": "Old."`, "check() { :; }"))
	write(t, p.Path, "#!/bin/sh\n"+inShell(`"doc": "New."`, "check() { :; }"))
	for loaded, want := range map[*Plugin]string{
		p: "it has changed since the program was loaded", must(h.Load(p.Path, Disk{}, builtin())): "its schema differs from its manifest",
	} {
		if _, err := conformance.DeclareAs(t, loaded.Kinds[0], "a", nil).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestClaimsAndSchedulingComeFromTheManifest(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), inShell(`"poll": 0.5, "identity": {"path": true, "claims": ["owns path"]},
		"fields": [{"name": "state"}, {"name": "users", "type": "list[str]", "claims": ["needs user"]}]`, ""))
	relations, scheduling := schema.Traits(conformance.DeclareAs(t, p.Kinds[0], "/a/b", conformance.Fields{"state": "absent", "users": []string{"u"}}).Spec())
	want := resource.Relations{Owns: []resource.Claim{resource.Path("/a/b")}, Needs: []resource.Claim{resource.Path("/a"), resource.User("u")}, Absent: true}
	if !reflect.DeepEqual(relations, want) || scheduling.Poll != time.Second/2 || !scheduling.Slow {
		t.Errorf("got %+v and %+v", relations, scheduling)
	}
}

// keeper keeps its text in the file of its name, and tells all that it knows.
func keeper(version int) string {
	return inShell(fmt.Sprintf(`"undo": true, "doc": "Version %d.", "fields": [{"name": "text"}]`, version), `
		check() { now=$(cat "$name"); [ "$now" = "$field_text" ] || { change_text text "$now" "$field_text"; change note "" "to $field_text"; }; }
		apply() { [ ! -e "$name.locked" ] || { echo "$_tend_line" >&2; fail "cannot write $field_text"; }; echo "$field_text" > "$name"; }
		capture() { found text "$(cat "$name")"; }`)
}

func TestSecretsStayOutOfChangesErrorsAndRecords(t *testing.T) {
	t.Parallel()
	file := write(t, filepath.Join(t.TempDir(), "file"), "earlier-secret\n")
	// The resource fails the test if any of its secrets shows.
	r := conformance.DeclareAs(t, install(t, newHost(t), keeper(1)).Kinds[0], file, conformance.Fields{"text": conformance.Secret("earlier-secret")})
	r.Redeclare(conformance.Fields{"text": conformance.Secret(`hunter2"hunter3`)})
	r.Capture()
	write(t, file+".locked", "")
	if _, err := r.Converge(); err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), `cannot write (secret); standard error: {"id"`) {
		t.Errorf("got %v", err)
	}
	if err := os.Remove(file + ".locked"); err != nil {
		t.Fatal(err)
	}
	r.MustConverge()
	if r.MustUndo(); string(must(os.ReadFile(file))) != "earlier-secret\n" {
		t.Error("the undo has not put back what was there")
	}
}

func TestASecretThatSpellsAFieldsNameDisturbsNoChange(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), inShell(`"fields": [{"name": "password"}]`, `
		check() { change password earlier-secret "$field_password"; change user; }
		apply() { printf %s "$changed" > "$name"; }`))
	file := filepath.Join(t.TempDir(), "changed")
	plan := must(conformance.DeclareAs(t, p.Kinds[0], file, conformance.Fields{"password": conformance.Secret(`{"user": "root", "password": "hunter2"}`)}).Plan())
	if want := []resource.Change{{Field: "password", From: value.Redacted, To: value.Redacted}, {Field: value.Redacted}}; !reflect.DeepEqual(plan.Changes, want) {
		t.Errorf("got %+v", plan.Changes)
	}
	if err := plan.Apply(t.Context()); err != nil || string(must(os.ReadFile(file))) != "password\nuser" {
		t.Errorf("the apply was told to change %q: %v", must(os.ReadFile(file)), err)
	}
}

func TestWhatACaptureFindsIsKeptEncrypted(t *testing.T) {
	t.Parallel()
	kind := install(t, newHost(t), keeper(1)).Kinds[0]
	for _, fields := range []conformance.Fields{{"text": "plain"}, {"text": conformance.Secret("hunter2")}} {
		file := write(t, filepath.Join(t.TempDir(), "file"), "earlier-secret\n")
		r := conformance.DeclareAs(t, kind, file, fields)
		undoer := r.Spec().(resource.Undoer)
		record := must(undoer.Capture(t.Context(), &r.Env, nil))
		r.MustConverge()
		record = must(undoer.Capture(t.Context(), &r.Env, record))
		stored := string(record)
		for _, path := range must(filepath.Glob(r.Env.UndoDir + "/*")) {
			stored += string(must(os.ReadFile(path)))
		}
		if strings.Contains(stored, "earlier-secret") {
			t.Errorf("with %v, it is stored as %s", fields, stored)
		}
		if err := must(undoer.Undo(t.Context(), &r.Env, record)).Apply(t.Context()); err != nil || string(must(os.ReadFile(file))) != "earlier-secret\n" {
			t.Errorf("with %v, the undo has not put back what was there: %v", fields, err)
		}
	}
}

func TestACopyIsKeptWhileAnUndoNeedsIt(t *testing.T) {
	t.Parallel()
	h, state := newHost(t), t.TempDir()
	file := write(t, state+"/file", "before\n")
	capture := func(version int, undoDir string) (*resource.Env, resource.Prior) {
		p := install(t, h, keeper(version))
		defer os.RemoveAll(filepath.Dir(p.Path))
		r := conformance.DeclareAs(t, p.Kinds[0], file, conformance.Fields{"text": "after"})
		r.Env.StateDir, r.Env.UndoDir = state+"/thing", state+"/"+undoDir
		return &r.Env, must(r.Spec().(resource.Undoer).Capture(t.Context(), &r.Env, nil))
	}
	env, record := capture(1, "needed")
	capture(2, "done")
	if err := os.RemoveAll(state + "/done"); err != nil {
		t.Fatal(err)
	}
	if capture(3, "newest"); len(must(os.ReadDir(state+"/thing/versions"))) != 2 {
		t.Error("just the version that nothing needs should be gone")
	}

	write(t, file, "after\n")
	kinds := newHost(t).Undoing(builtin(), func(kind string) string { return state + "/" + kind })
	undoer := kinds.Kind("thing").Named(file).(resource.Undoer)
	if err := must(undoer.Undo(t.Context(), env, record)).Apply(t.Context()); err != nil || string(must(os.ReadFile(file))) != "before\n" {
		t.Errorf("the copy did not undo: %v", err)
	}
	if _, err := undoer.Undo(t.Context(), env, json.RawMessage(`{"version": 2}`)); err == nil || kinds.Kind("other") != nil {
		t.Error("a newer record, or a kind with no copy, was accepted")
	}
}

func TestAnInventoryIsSource(t *testing.T) {
	t.Parallel()
	p := install(t, newHost(t), inShell(`"inventory": true, "fields": [{"name": "n", "type": "int", "default": 1}, {"name": "all", "type": "list[str]"}]`,
		`inventory() { resource z n 1; resource "$within" n 2 all "$(printf 'a\nb')"; }`))
	var got string
	for _, found := range must(p.Inventory(t.Context(), "thing", "\"${x}\\\x1b")) {
		got += found.Source()
	}
	if want := `thing "\"\${x}\\\u001b" {all = ["a", "b"], n = 2}` + "\nthing \"z\" {}\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
