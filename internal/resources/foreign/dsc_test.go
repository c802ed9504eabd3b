package foreign

import (
	"cmp"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/resource"
)

// recorder prints the file that its first argument names, and records how it was called. After set or delete, the state is the next.
const recorder = `op=$1; shift
printf '%s\n' "$op|$*|$(cat)|$name|$ports" >> calls
case $op in set|delete) cp next get; cp next test ;; *) cat "$op" ;; esac`

// declareDSC takes the manifest's operations, in which @op stands for the start of one.
func declareDSC(t *testing.T, operations string, properties fields, files ...string) (r *conformance.Resource, here string) {
	_, here = script(t, recorder)
	for _, op := range []string{"get", "set", "test", "delete", "schema"} {
		operations = strings.ReplaceAll(operations, "@"+op, `"executable": "sh", "args": ["module", "`+op+`"`)
	}
	write(t, here+"/a.dsc.resource.json", `{"type": "A/B", "version": "1.0.0", `+operations+`}`)
	for i := 0; i < len(files); i += 2 {
		write(t, here+"/"+files[i], files[i+1])
	}
	return conformance.Declare(t, kind(t, "dsc"), "it", fields{"type": "a/b", "env": fields{"DSC_RESOURCE_PATH": here}, "properties": properties}), here
}

func TestDSCInputStyles(t *testing.T) {
	const input = `{"name":"x","ports":["1","2"]}`
	r, here := declareDSC(t, `"get": {@get], "input": "env"}, "test": {@test], "input": "stdin"},
		"set": {@set, {"jsonInputArg": "--in"}, {"whatIfArg": "-w"}, {"resourceTypeArg": "-t"}]}`,
		fields{"name": "x", "ports": []string{"1", "2"}}, "get", `{"name": "y", "ports": ["2", "1"]}`, "test", "", "next", input)
	expect(t, "changes", conformance.Summary(r.MustConverge()), "name: y -> x")
	check := "test||" + input + "||\nget|||x|1,2\n"
	expect(t, "calls", content(here+"/calls"), check+"set|--in "+input+" -t A/B|||\n"+check)
	expect(t, "outputs", r.Outputs, any(dscOutputs{resource.Data{JSON: input}}))
}

func TestDSCVerdicts(t *testing.T) {
	const get, state, diff = `"get": {@get]}`, `"get": {@get]}, "test": {@test], "return": "state"}`, `"get": {@get]}, "test": {@test], "return": "stateAndDiff"}`
	const schema = `{"$defs": {"key": {"writeOnly": true}}, "additionalProperties": false, "required": ["n"],
		"properties": {"n": {"default": 1}, "key": {"$ref": "#/$defs/key"}}}`
	for _, c := range []struct {
		operations      string
		desired         fields
		actual, verdict string
	}{
		{get, fields{"n": 1, "o": fields{"a": true}}, `{"n": 1.0, "o": {"a": true, "b": 2}, "more": 3}`, ""},
		{get, fields{"o": fields{"a": true}}, `{"o": {"a": false}}`, `o: {"a":false} -> {"a":true}`},
		{get, fields{"l": []string{"a"}}, `{"l": ["a", "b"]}`, `l: ["a","b"] -> ["a"]`},
		{get, fields{"l": []string{"a", "a"}}, `{"l": ["a", "b"]}`, `l: ["a","b"] -> ["a","a"]`},
		{get, fields{"l": []string{"b", "a", "a"}}, `{"l": ["a", "a", "b"]}`, ""},
		{get, fields{"o": fields{}}, `{"o": 3}`, `o: 3 -> {}`},
		{get, fields{}, `{"_exist": false}`, "_exist: false -> true"},
		{get, fields{"n": 1, "_exist": false}, `{"_exist": "false"}`, ""},
		{get, fields{"_exist": false}, `{}`, "_exist: true -> false"},
		{get + `, "schema": {"embedded": ` + schema + `}`, fields{"n": 1, "key": "k"}, `{}`, ""},
		{get + `, "schema": {"command": {@schema]}}`, fields{"n": 1, "kye": "k"}, `{}`, `no property "kye"`},
		{get + `, "schema": {"command": {@schema]}}`, fields{"key": "k"}, `{}`, `requires the property "n"`},
		{state, fields{"n": 1}, `{"n": 2, "_inDesiredState": true}`, ""},
		{state, fields{"n": 1}, `{"n": 1, "_inDesiredState": false}`, "module: -> reports a change"},
		{state, fields{"n": 1}, `{"_inDesiredState": "yes"}`, "neither true nor false"},
		{diff, fields{"n": 1, "m": 1}, "{\"n\": 2}\n[\"n\"]\n", "n: 2 -> 1"},
		{diff, fields{"n": 1}, "{\"n\": 2}\n[]\n", ""},
		{diff, fields{"n": 1}, `{"n": 1}`, "no list of properties"},
		{`"get": {@get], "input": "env"}`, fields{"o": fields{"a": 1}}, `{}`, "o must be a scalar"},
		{`"get": {@get, {"jsonInputArg": "-i"}]}`, fields{"key": conformance.Secret("hunter2")}, `{}`, "on the command line"},
		{`"get": {@get], "input": "pipe"}`, fields{}, `{}`, "input must be stdin or env"},
		{`"get": 3`, fields{}, `{}`, "get cannot be a JSON number"},
		{get + `, "kind": "adapter"`, fields{}, `{}`, "only plain resources"},
	} {
		r, _ := declareDSC(t, c.operations, c.desired, "get", c.actual, "test", c.actual, "schema", schema)
		if plan, err := r.Plan(); err != nil {
			expectError(t, err, cmp.Or(c.verdict, "nothing"))
		} else {
			expect(t, c.actual, conformance.Summary(plan.Changes), c.verdict)
		}
	}
}

func TestDSCRemoval(t *testing.T) {
	for operations, want := range map[string]string{
		`"set": {@set]}, "delete": {@delete]}`:                       "delete|",
		`"set": {@set], "handlesExist": true}, "delete": {@delete]}`: "set|",
		`"set": {@set]}`: "",
	} {
		r, here := declareDSC(t, `"get": {@get]}, `+operations, fields{"_exist": false}, "get", `{}`, "next", `{"_exist": false}`)
		if _, err := r.Converge(); want == "" {
			expectError(t, err, "has no delete")
		} else if calls := strings.Split(content(here+"/calls"), "\n"); err != nil || len(calls) != 4 || !strings.HasPrefix(calls[1], want) {
			t.Errorf("%s: got %q, %v", operations, calls, err)
		}
	}
}

func TestDSCFailuresAreExplained(t *testing.T) {
	r, here := declareDSC(t, `"get": {@get]}, "exitCodes": {"4": "Disk full"}`, fields{})
	write(t, here+"/module", `printf '%s\n' '{"debug": "chatter"}' '{"error": "no room"}' 'at line 3' >&2; exit 4`)
	_, err := r.Converge()
	expectError(t, err, "A/B: get: exit code 4 (Disk full); standard error: no room\nat line 3")
}

func TestDSCTakesTheNewestManifest(t *testing.T) {
	here := t.TempDir()
	write(t, here+"/broken.dsc.resource.json", "{")
	write(t, here+"/a.dsc.resource.yaml", "{type: A/B, version: 1.9.0, get: {executable: x}}")
	write(t, here+"/b.dsc.manifests.json", `{"resources": [{"type": "A/B", "version": "1.10.0-rc.1", "get": {"executable": "x"}},
		{"type": "A/B", "version": "1.10.0", "get": {"executable": "x"}}, {"type": "A/C", "version": "2.0.0"}]}`)
	spec := &dsc{Type: "A/B", Env: map[string]string{"DSC_RESOURCE_PATH": "/nowhere:" + here}}
	if m, err := spec.findManifest(); err != nil || m.Version != "1.10.0" {
		t.Errorf("got %+v, %v", m, err)
	}
	spec.Type = "A/D"
	_, err := spec.findManifest()
	expectError(t, err, "no manifest of the type A/D", "broken.dsc.resource.json")
}
