package foreign

import (
	"errors"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/resource"
)

// touchModule is in the JSON variant, has a dry run, and records all that it is sent.
const touchModule = `
read -r header; read -r _; echo "$header" >> "$here/heard"
printf 'touch 1 v1 json_based action_policy\n\n'
while read -r request && read -r _; do
  printf '%s\n' "$request" >> "$here/heard"
  path=${request#*'"promiser":"'}; path=${path%%'"'*}
  case $request in
    *'"terminate"'*) printf '{"operation":"terminate","result":"success"}\n\n'; exit ;;
    *'"bad"'*) printf 'log_error=no such attribute\n{"result":"invalid"}\n\n' ;;
    *'"crash"'*) exit 9 ;;
    *validate_promise*) printf '{"result":"valid"}\n\n' ;;
    *) if [ -e "$path" ]; then printf '{"result":"kept","result_classes":["there"]}\n\n'
       else case $request in
         *'"action_policy":"warn"'*) printf '{"result":"not_kept","log":[{"level":"warning","message":"would make it"}]}\n\n' ;;
         *) if echo made > "$path"; then printf 'log_info=made it\n{"result":"repaired"}\n\n'
            else printf 'log_error=cannot\n{"result":"not_kept"}\n\n'; fi ;;
       esac; fi ;;
  esac
done`

func TestOneProcessServesAModulesPromises(t *testing.T) {
	module, here := script(t, touchModule)
	promises := kind(t, "cfengine")
	a := conformance.Declare(t, promises, here+"/a", fields{"module": module, "type": "touch", "attributes": fields{"n": 5, "data": fields{"on": true}}})
	plan, _ := a.Plan()
	expect(t, "plan", conformance.Summary(plan.Changes), "module: -> reports: would make it")
	expect(t, "apply", conformance.Summary(a.MustConverge()), "module: -> reports: made it")
	expect(t, "classes", strings.Join(a.Outputs.(cfengineOutputs).Classes, ","), "there")

	_, err := a.Sibling(here+"/b", fields{"module": module, "always": true, "attributes": fields{"bad": 1}}).Converge()
	expectError(t, err, "invalid: no such attribute")
	expect(t, "untouched", errors.Is(err, resource.ErrUntouched), true)
	_, err = a.Sibling(here+"/no/folder", fields{"module": module}).Converge()
	expectError(t, err, "not kept: cannot", "standard error: ")
	heard := func(text string) int { return strings.Count(content(here+"/heard"), text) }
	expect(t, "starts", heard("cf-agent 3."), 1)
	expect(t, "real evaluations", heard(`{"attributes":{"data":{"on":true},"n":"5"},"filename":"tend","line_number":0,"log_level":"info",`+
		`"operation":"evaluate_promise","promise_type":"touch","promiser":"`+here+`/a"}`), 1)

	_, err = a.Sibling("c", fields{"module": module, "attributes": fields{"crash": 1}}).Converge()
	expectError(t, err, "exit code 9")
	a.MustConverge()
	expect(t, "starts after a crash", heard("cf-agent"), 2)
	write(t, module, content(module)+"\n")
	a.MustConverge()
	expect(t, "starts after an edit", heard("cf-agent"), 3)
	promises.Close()
	expect(t, "terminations", heard(`"terminate"`), 2)
}

func TestAModuleWithNoDryRunIsSentNoPromise(t *testing.T) {
	module, here := script(t, `: > "$here/started"; read a; read a; printf 'm 1 v1\n\n'; read a; echo "$a" >> "$here/heard"`)
	promises := kind(t, "cfengine")
	expectUnknown(t, conformance.Declare(t, promises, "it", fields{"module": module, "dry_run": false}))
	expect(t, "started", isFile(here+"/started"), false)
	expectUnknown(t, conformance.Declare(t, promises, "it", fields{"module": module}))
	_, err := conformance.Declare(t, promises, "it", fields{"module": module, "dry_run": true}).Plan()
	expectError(t, err, "does not advertise action_policy")
	for _, attribute := range []any{"a\noperation=terminate", []string{"a"}} {
		_, err = conformance.Declare(t, promises, "it", fields{"module": module, "attributes": fields{"text": attribute}}).Converge()
		expectError(t, err, "attribute_text must be one line")
	}
	promises.Close()
	expect(t, "heard", content(here+"/heard"), "operation=terminate\n")
}

func TestBreachesOfThePromiseProtocol(t *testing.T) {
	for _, c := range []struct{ header, response, want string }{
		{"hello", "", "header is not that of a promise module"},
		{"m 1 v2 json_based", "", "protocol v1"},
		{"m 1 v1 line_based action_policy", "stray text", `has no result: "stray text"`},
		{"m 1 v1 line_based action_policy", "result=fine", "unknown result"},
		{"m 1 v1 line_based action_policy", `operation=terminate\nresult=kept`, "for another operation"},
		{"m 1 v1 line_based action_policy", "result=repaired", "asked only to warn"},
		{"m 1 v1 line_based action_policy", `log_error=no disk\nresult=not_kept`, "not kept: no disk"},
		{"m 1 v1 line_based action_policy", `log_critical=a bug\nresult=error`, "reports an error: a bug"},
	} {
		module, _ := script(t, `skip() { while read -r l && [ -n "$l" ]; do :; done; }
			skip; printf '`+c.header+`\n\n'; skip; printf 'result=valid\n\n'; skip; printf '`+c.response+`\n\n'; skip`)
		_, err := conformance.Declare(t, kind(t, "cfengine"), "it", fields{"module": module}).Plan()
		expectError(t, err, c.want)
	}
}

func TestAPlanShowsAnErrorBesideAWarning(t *testing.T) {
	module, _ := script(t, `read a; read a; printf 'm 1 v1 action_policy\n\nresult=valid\n\nlog_error=no access\nlog_warning=old\nresult=not_kept\n\nresult=success\n\n'; cat >/dev/null`)
	plan, err := conformance.Declare(t, kind(t, "cfengine"), "it", fields{"module": module}).Plan()
	if err != nil || !strings.Contains(conformance.Summary(plan.Changes), "no access") {
		t.Errorf("got %+v, %v", plan, err)
	}
}
