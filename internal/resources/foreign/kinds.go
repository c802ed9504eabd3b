// Package foreign runs other tools' modules as resources: those of Ansible, CFEngine and DSC.
package foreign

import (
	"hash/maphash"

	"tend/resource"
)

// Kinds gives the ansible, cfengine and dsc kinds.
func Kinds() []resource.Kind {
	seed := maphash.MakeSeed()
	shared, pythons, promisers := common{seed: seed, eras: &eras{seed: seed, paths: map[string]*era{}}}, &searchPaths{}, &pool{}
	return []resource.Kind{{
		Name: "ansible", Doc: ansibleDoc + commonDoc, Example: ansibleExample, Outputs: ansibleOutputs{}, Refreshable: true,
		New: func() resource.Spec { return &ansible{common: shared, pythons: pythons} },
	}, {
		Name: "cfengine", Doc: cfengineDoc + commonDoc, Example: cfengineExample, Outputs: cfengineOutputs{}, Refreshable: true,
		New:   func() resource.Spec { return &cfengine{common: shared, pool: promisers} },
		Close: promisers.close,
	}, {
		Name: "dsc", Doc: dscDoc + commonDoc, Example: dscExample, Outputs: dscOutputs{}, Refreshable: true,
		New: func() resource.Spec { return &dsc{common: shared} },
	}}
}

const commonDoc = "\n\n" +
	"tend cannot know what a module manages, so name it in `watch`, or set `poll`, to have drift repaired before the next resync. " +
	"A module that reports a change each time needs `always` or `refresh_only`. " +
	"With `secret = true`, or a secret in any field, the outputs are secret, and nothing that the module writes is shown. " +
	"A rollback cannot take back what it did."

const ansibleDoc = "Runs an Ansible module on this host.\n\n" +
	"The module is one of ansible-core, which must be installed, one of a collection, or a file beside the program. " +
	"It is checked in check mode, with its diff. One that has no check mode is never run by a plan, an audit or a pause, " +
	"and is `unknown` there. That goes for binary, WANT_JSON and old-style modules too, unless `dry_run = true` vouches for them. " +
	"Modules that are only action plugins, such as `template` and `shell`, are refused."

const ansibleExample = `ansible "quiet logins" {
  module = "lineinfile"
  args   = {path = "/etc/ssh/sshd_config", regexp = "^PrintMotd", line = "PrintMotd no"}
  watch  = "/etc/ssh/sshd_config"
}
`

const cfengineDoc = "Keeps a promise with a CFEngine promise module.\n\n" +
	"CFEngine itself is not needed. One process serves all the promises of a module, in the JSON or the line variant of the protocol. " +
	"Unless the module advertises `action_policy`, a plan, an audit or a pause sends it no promise, and the resource is `unknown` there."

const cfengineExample = `cfengine "/srv/site" {
  module     = "/var/cfengine/modules/promises/git.py"
  attributes = {repository = "https://git.example.com/site.git", version = "main"}
  poll       = 5m
}
`

const dscDoc = "Manages an instance of a DSC v3 command resource.\n\n" +
	"DSC itself is not needed. A check runs the manifest's `test`, or compares the properties with what `get` gives. " +
	"A repair runs `set`, or `delete` for `_exist = false` unless `set` handles that."

const dscExample = `dsc "curl" {
  type       = "DSC.PackageManagement/Apt"
  properties = {packageName = "curl"}
  watch      = "/var/lib/dpkg/status"
}
`
