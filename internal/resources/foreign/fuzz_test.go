package foreign

import (
	"bufio"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"unicode"

	"tend/internal/host/child"
	"tend/internal/host/command"
	"tend/resource"
)

func FuzzAnsibleResult(f *testing.F) {
	f.Add("noise\n{\"changed\": true, \"warnings\": [\"w\"], \"diff\": [{\"before\": \"a\\nb\", \"after\": \"a\\nc\\n\"}, {\"before\": {\"k\": 1}, \"after\": {}, \"prepared\": \"p\"}]}\nmore")
	f.Add(`{"failed": "yes", "rc": 2, "msg": "no"}`)
	module := &task{voice: voice{env: &resource.Env{Log: slog.New(slog.DiscardHandler)}}}
	f.Fuzz(func(t *testing.T, output string) {
		a, err := module.read(command.Result{Stdout: output}, false)
		if err != nil {
			return
		}
		if !json.Valid([]byte(a.result)) || isTrue(at(firstObject(output), "changed")) != (len(a.changes) > 0) {
			t.Fatalf("the answer is %+v", a)
		}
		for _, change := range module.voice.shown(a.changes) {
			if strings.ContainsFunc(change.Field+change.From+change.To, unicode.IsControl) {
				t.Fatalf("the change %+v could steer a terminal", change)
			}
		}
	})
}

func FuzzDSCState(f *testing.F) {
	f.Add(`{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"default": 1}}, "required": ["l"]}`, `{"a": 1.0, "l": [{"k": 1}, {"k": 1, "j": 2}], "_exist": true}`, `{"warn": "w"}`)
	f.Fuzz(func(t *testing.T, schema, state, stderr string) {
		root, desired := decoded(resource.Data{JSON: schema}), decoded(resource.Data{JSON: state})
		s := stateSchema{root, root}
		if names := s.differences(desired, desired); s.admits(desired) == nil && len(names) > 0 {
			t.Errorf("%s differs from itself in %q", state, names)
		}
		if all, warnings := readTrace(stderr); len(warnings) > len(all) {
			t.Errorf("the warnings %q are not among %q", warnings, all)
		}
	})
}

func FuzzPromiseResponse(f *testing.F) {
	f.Add("\nlog_info=a=b\r\nstray\noperation=evaluate_promise\nresult=repaired\nresult_classes=a,,b\n\n", false)
	f.Add("log_error=x\n"+`{"result": "kept", "log": [{"level": "info", "message": "m"}]}`+"\n\n", true)
	f.Fuzz(func(t *testing.T, output string, isJSON bool) {
		const operation = "evaluate_promise"
		s := &session{conn: &child.Conn{}, lines: bufio.NewReader(strings.NewReader(output)), isJSON: isJSON}
		r, err := s.readResponse(operation)
		if err == nil && !slices.Contains(resultsOf(operation), r.Result) || err != nil && strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Fatalf("got %+v, %q", r, err)
		}
	})
}

func FuzzADSCTraceKeepsItsError(f *testing.F) {
	f.Add("plain\n{\"warn\":\"w\"}\n{\"level\":\"INFO\",\"fields\":{\"message\":\"m\"}}")
	f.Fuzz(func(t *testing.T, before string) {
		all, warnings := readTrace(before + "\n" + `{"level":"ERROR","message":"last"}`)
		if !strings.HasSuffix(all, "last\n") {
			t.Errorf("got %q", all)
		}
		for line := range strings.Lines(warnings) {
			if !strings.Contains(all, line) {
				t.Errorf("%q lacks the warning %q", all, line)
			}
		}
	})
}
