package puppet

import "strings"

// managed refuses a resource that has neither ensure nor a property, with which Puppet does nothing.
func (d *draft) managed(properties ...string) {
	if !d.has("ensure") && !d.hasAny(properties...) {
		d.reject("it has no ensure, and nothing else to manage")
	}
}

func (d *draft) localAccount(provider string) {
	d.allow("provider", provider)
	d.allow("allowdupe", "false", "no")
	d.ignore("forcelocal")
}

func (d *draft) user() {
	d.declare("user", d.name())
	d.localAccount("useradd")
	d.managed("uid", "gid", "groups", "comment", "shell", "home", "password", "expiry")
	d.allow("purge_ssh_keys", "false")
	d.omit("purge_ssh_keys", "password_max_age", "password_min_age", "password_warn_days")
	if !d.present() {
		d.ignore("uid", "gid", "groups", "membership", "comment", "shell", "home", "password", "expiry", "system")
		d.copyFlag("managehome", "remove_home")
		return
	}
	d.copyNumber("uid", "uid")
	d.copyAccount("gid", "group")
	d.copyTexts("groups", "groups")
	if d.str("membership") == "inclusive" && d.has("groups") {
		d.set("exclusive", boolean(true))
	}
	d.copyFlag("system", "system")
	d.copyText("comment", "comment")
	d.copyText("shell", "shell")
	d.copyText("home", "home")
	d.set("create_home", boolean(d.flag("managehome")))
	d.password()
	if d.str("expiry") == "absent" {
		d.set("expires", text("never"))
	} else {
		d.copyText("expiry", "expires")
	}
}

// password treats a hash as sensitive whether or not it is marked so, as Puppet's own log does.
func (d *draft) password() {
	switch hash := d.plain("password"); {
	case !d.has("password"):
	case hash != "" && strings.Trim(hash, "!*") == "":
		d.ignore("password")
		d.set("password", text("*"))
		if hash[0] == '!' {
			d.set("locked", boolean(true))
		}
	default:
		secret := d.secret("password")
		secret.standIn = "*"
		d.set("password", secret)
	}
}

func (d *draft) group() {
	d.declare("group", d.name())
	d.localAccount("groupadd")
	d.managed("gid", "members")
	if !d.present() {
		d.ignore("gid", "system", "members", "auth_membership")
		return
	}
	d.copyNumber("gid", "gid")
	d.copyFlag("system", "system")
	d.copyTexts("members", "members")
	if d.flag("auth_membership") && d.has("members") {
		d.set("exclusive", boolean(true))
	}
}

func (d *draft) sshKey() {
	d.label("ssh_key", d.Title)
	d.allow("provider", "parsed")
	d.allow("drop_privileges", "true")
	d.omit("drop_privileges")
	d.present()
	d.copyText("user", "user")
	if !d.has("type") || !d.has("key") {
		d.reject("tend knows a key by its type and key, and not by its name")
	}
	algorithm := d.str("type")
	switch algorithm {
	case "rsa", "ed25519":
		algorithm = "ssh-" + algorithm
	case "dsa":
		algorithm = "ssh-dss"
	}
	d.set("key", text(algorithm+" "+d.str("key")+" "+d.name()))
	if d.allow("options", "absent"); !d.read["options"] {
		d.copyTexts("options", "options")
	}
	d.copyText("target", "path")
}
