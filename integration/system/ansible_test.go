//go:build system

package system

import (
	"fmt"
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

func TestAnsibleCoreModules(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.Run(`printf 'key=s3cret\nport=1\n' >/run/conf; echo original >/run/src`)
	const reactive = `
		ansible "port" { module = "ansible.builtin.lineinfile", args = {path = "/run/conf", regexp = "^port", line = "port=2"}, watch = "/run/conf" }`
	const program = reactive + `
		ansible "dir" { module = "file", args = {path = "/run/made", state = "directory", mode = "0750"} }
		ansible "copy" { module = "copy", args = {src = "/run/src", dest = "/run/made/copy"}, after = @ansible["dir"] }
		ansible "user" { module = "user", args = {name = "borrowed", create_home = false} }
		ansible "once" { module = "command", args = {cmd = "touch /run/once", creates = "/run/once"} }`

	r := h.Plan(program)
	expectOutcome(t, r, "ansible", "copy", report.Pending)
	if diff := entryOf(r, "ansible", "port").Changes[0].Diff; r.Summary.Drifted != 4 || !strings.Contains(diff, "-port=1\n+port=2") || strings.Contains(diff, "s3cret") {
		t.Errorf("the plan is %+v", r)
	}
	h.Run("! id borrowed && test ! -e /run/made -a ! -e /run/once && grep port=1 /run/conf")

	expectEvery(t, h.Apply(program), report.Repaired)
	expectWords(t, h, "cat /run/src /run/made/copy; stat -c %a /run/made; id -un borrowed; ls /run/once", "original original 750 borrowed /run/once")
	expectEvery(t, h.Apply(program), report.Kept)

	h.Daemon(reactive)
	h.Run("echo port=3 >/run/conf")
	h.Eventually("grep port=2 /run/conf")
}

func TestAnsibleModulesFromElsewhere(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	const module = `#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
%s
import os
module = AnsibleModule(dict(path=dict(), token=dict())%s)
path, token = module.params["path"], module.params["token"]
if token:
    module.fail_json(msg="refused " + token.upper())
changed = not os.path.exists(path)
if changed and not module.check_mode:
    open(path, "w").write(WORD)
module.exit_json(changed=changed, word=WORD)
`
	const collection = "/usr/share/ansible/collections/ansible_collections/acme/tools/plugins"
	h.WriteFile(collection+"/module_utils/words.py", `WORD = "collected"`)
	h.WriteFile(collection+"/modules/mark.py", fmt.Sprintf(module, "from ..module_utils.words import WORD", ", supports_check_mode=True"))
	h.WriteFile("/etc/tend/module_utils/words.py", `WORD = "beside"`)
	h.WriteFile("/etc/tend/library/mark.py", fmt.Sprintf(module, "from ansible.module_utils.words import WORD", ""))
	const program = `
		ansible "collected" { module = "acme.tools.mark", args = {path = "/run/a"} }
		ansible "beside" { source = "library/mark.py", args = {path = "/run/b"} }
		ansible "command" { module = "command", args = {argv = ["echo", "said"]}, always = true }
		file "/run/c" { content = "${@ansible["command"].result.stdout} ${@ansible["collected"].result.word}" }`

	r := h.Plan(program)
	expectOutcome(t, r, "ansible", "collected", report.Drifted)
	expectOutcome(t, r, "ansible", "beside", report.Unknown)
	expectOutcome(t, r, "ansible", "command", report.Unknown)
	h.Run("test ! -e /run/a -a ! -e /run/b")
	expectEvery(t, h.Apply(program), report.Repaired)
	expectWords(t, h, "grep -h . /run/a /run/b /run/c; ls /etc/tend/module_utils", "collected beside said collected words.py")

	h.Run("printf hunter2 >/run/token")
	r = h.Apply(`
		ansible "secret" { source = "library/mark.py", args = {token = secret.file("/run/token")} }
		ansible "typo" { module = "file", args = {path = "/run/a", colour = "red"} }
		ansible "none" { module = "fiel" }`)
	expectOutcome(t, r, "ansible", "secret", report.Failed, "it failed: (secret)")
	expectOutcome(t, r, "ansible", "typo", report.Failed, "Unsupported parameters", "colour")
	expectOutcome(t, r, "ansible", "none", report.Failed, "no such module")
	h.Run("journalctl --sync; ! journalctl | grep -i hunter2")
}
