package foreign

import (
	"errors"
	"testing"

	"tend/internal/conformance"
	"tend/resource"
)

func TestAnsibleResults(t *testing.T) {
	for _, c := range []struct{ output, changes, failure string }{
		{output: `{}`},
		{output: "motd\n{\n\"changed\": false, \"rc\": 1, \"failed\": false}\nlogout"},
		{output: `{"changed": "True", "msg": "did it"}`, changes: "module: -> reports: did it"},
		{output: `{"changed": true, "diff": {"before": {"path": "/a", "mode": "0600"}, "after": {"path": "/a", "mode": "0644"}}}`, changes: "mode: 0600 -> 0644"},
		{output: `{"changed": true, "diff": [{"before": "a", "after": "b", "after_header": "/a (content)"}, {}]}`, changes: "content: -> of /a"},
		{output: `{"failed": true, "msg": "no room", "stderr": "df says"}`, failure: "it failed: no room; standard error: df says"},
		{output: `{"rc": 2, "msg": "bad"}`, failure: "it failed: bad"},
		{output: ``, failure: "gave no JSON object (exit code 0)"},
		{output: `[true]`, failure: "gave no JSON object"},
	} {
		module, here := script(t, `cat "$here/output"`)
		write(t, here+"/output", c.output)
		changes, err := conformance.Declare(t, kind(t, "ansible"), "it", fields{"source": module}).Converge()
		if expect(t, c.output, conformance.Summary(changes), c.changes); err != nil || c.failure != "" {
			expectError(t, err, c.failure)
			expect(t, c.output+" fails", c.failure != "", true)
		}
	}
}

func TestAnsibleArgumentsAreInAPrivateFile(t *testing.T) {
	module, here := script(t, `# WANT_JSON
		echo "$# $(stat -L -c %a "$1")" > "$here/argv"; : | cat "$1" > "$here/args"
		echo '{"size": 3, "invocation": {"token": "hunter2"}}'`)
	r := conformance.Declare(t, kind(t, "ansible"), "it", fields{"source": module, "args": fields{"token": conformance.Secret("hunter2"), "ports": []string{"a"}}})
	expectUnknown(t, r)
	expect(t, "after a plan", content(here+"/argv"), "")
	r.MustConverge()
	expect(t, "argv", content(here+"/argv"), "1 600\n")
	expect(t, "args", content(here+"/args"),
		`{"_ansible_check_mode":false,"_ansible_diff":false,"_ansible_module_name":"module","_ansible_no_log":true,"ports":["a"],"token":"hunter2"}`)
	expect(t, "outputs", r.Outputs, any(ansibleOutputs{resource.Data{JSON: `{"size":3}`}}))
	expect(t, "the memo is secret", r.Env.SecretMemo, true)
}

func TestAModuleThatDeniesCheckModeIsNotStartedByAPlan(t *testing.T) {
	module := write(t, t.TempDir()+"/m.py", "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}, supports_check_mode = False)")
	expectUnknown(t, conformance.Declare(t, kind(t, "ansible"), "it", fields{"source": module, "python": "false"}))
}

func TestAnsibleRealRunHasTheLastWord(t *testing.T) {
	for check, planned := range map[string]int{`{"changed": true}`: 1, `{"skipped": true}`: 0} {
		module, _ := script(t, `. "$1"; if [ $_ansible_check_mode = True ]; then echo '`+check+`'; else echo '{}'; fi`)
		r := conformance.Declare(t, kind(t, "ansible"), "it", fields{"source": module, "dry_run": true})
		if plan, err := r.Plan(); err != nil || len(plan.Changes) != planned || plan.Attempt == nil {
			t.Errorf("%s gave %+v, %v", check, plan, err)
		}
		expect(t, check, len(r.MustConverge()), 0)
	}
}

func TestADiffHasOnlyTheLinesThatChange(t *testing.T) {
	expect(t, "diff", *differing("key=s3cret\na\nz\n", "key=s3cret\nb\nc\nz\n"), resource.Text{Before: "a\n", After: "b\nc\n", Skipped: 1})
	expect(t, "between two changes", *differing("a\nkey=s3cret\nz", "b\nkey=s3cret\ny"), resource.Text{Before: "a\n…\nz", After: "b\n…\ny"})
}

func TestAMisspeltModuleGetsAHint(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/ansible/module_utils/basic.py", "")
	write(t, root+"/ansible/modules/lineinfile.py", "")
	expectError(t, (&task{ansible: &ansible{Module: "lineinfle"}}).find([]string{root}), `did you mean "lineinfile"?`)
}

func TestAnsibleFindsModules(t *testing.T) {
	root := t.TempDir()
	collection := root + "/ansible_collections/acme/tools"
	write(t, collection+"/plugins/modules/hello.sh", "#!/bin/sh\necho '{\"changed\": true}'")
	write(t, collection+"/plugins/modules/remote.py", "DOCUMENTATION = ''")
	write(t, collection+"/plugins/action/remote.py", "")
	write(t, collection+"/meta/runtime.yml", "plugin_routing: {modules: {old: {redirect: acme.tools.hello}, loop: {redirect: acme.tools.loop}}}")
	for module, want := range map[string]string{
		"acme.tools.hello": "", "acme.tools.old": "", "acme.tools.loop": "circle", "acme.tools.remote": "no module to run",
		"acme.tools.nothing": "has no such module", "acme.toys.hello": "acme.toys is not installed", "file": "ansible-core is not installed",
	} {
		found := &task{ansible: &ansible{Module: module, Collections: []string{root}}}
		err := found.find(nil)
		if want == "" {
			expect(t, module, err == nil && found.file == collection+"/plugins/modules/hello.sh", true)
		} else {
			expectError(t, err, want)
		}
		expect(t, module+" may come later", errors.Is(err, resource.ErrMissing), module == "file" || module == "acme.toys.hello")
	}
}
