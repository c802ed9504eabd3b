package puppet

import (
	"maps"
	"path"
	"slices"
	"strings"
)

func (d *draft) pkg() {
	d.declare("pkg", d.name())
	d.allow("provider", "apt", "aptitude", "dnf", "yum")
	d.allow("allow_virtual", "true", "yes")
	d.allow("configfiles", "keep")
	d.allow("reinstall_on_refresh", "false")
	d.omit("allow_virtual", "configfiles", "reinstall_on_refresh")
	switch ensure := d.str("ensure"); {
	case ensure == "" || ensure == "present" || ensure == "installed":
	case ensure == "latest" || ensure == "absent" || ensure == "purged":
		d.set("state", text(ensure))
	case ensure == "held":
		d.set("held", boolean(true))
	case ensure == "disabled" || strings.ContainsAny(ensure, "<>= "):
		d.unsupported("ensure")
	default:
		d.set("version", text(ensure))
	}
	if d.has("mark") && d.plain("ensure") != "held" {
		d.set("held", boolean(d.str("mark") == "hold"))
	}
	if options := flatten(d.Parameters["install_options"]); len(options) == 0 {
		d.ignore("install_options")
	} else if len(options) == 1 && options[0] == any("--no-install-recommends") {
		d.ignore("install_options")
		d.set("recommends", boolean(false))
	}
}

func (d *draft) yumRepo() {
	d.declare("repo", d.name())
	d.set("provider", text("dnf"))
	d.allow("provider", "inifile")
	d.present()
	if urls := strings.Fields(d.str("baseurl")); len(urls) > 0 && urls[0] != "absent" {
		d.set("url", texts(urls...))
	}
	d.copyText("descr", "description")
	if d.allow("enabled", "absent"); d.has("enabled") && !d.read["enabled"] && !d.flag("enabled") {
		d.set("enabled", boolean(false))
	}
	if d.allow("gpgcheck", "absent"); d.has("gpgcheck") && !d.read["gpgcheck"] && !d.flag("gpgcheck") {
		d.set("trusted", boolean(true))
	}
	options := map[string]string{}
	for _, parameter := range slices.Sorted(maps.Keys(d.Parameters)) {
		if isRepoOption(parameter) && d.str(parameter) != "absent" {
			options[parameter] = d.str(parameter)
		}
	}
	d.setMap("options", options)
}

func isRepoOption(parameter string) bool {
	const options = "bandwidth cost deltarpm_metadata_percentage deltarpm_percentage enablegroups exclude failovermethod gpgcakey gpgkey " +
		"http_caching includepkgs keepalive metadata_expire metalink minrate mirrorlist mirrorlist_expire module_hotfixes priority protect " +
		"proxy proxy_username repo_gpgcheck retries skip_if_unavailable sslcacert sslclientcert sslclientkey sslverify throttle timeout username"
	return slices.Contains(strings.Fields(options), parameter)
}

func (d *draft) service() {
	unit := d.name()
	d.declare("service", unit)
	d.allow("provider", "systemd", "debian", "redhat")
	d.ignore("hasstatus", "hasrestart")
	d.omit("status", "pattern", "path", "timeout")
	switch d.str("ensure") {
	case "":
	case "running", "true":
		d.set("state", text("running"))
	case "stopped", "false":
		d.set("state", text("stopped"))
	default:
		d.unsupported("ensure")
	}
	if d.str("enable") == "mask" {
		d.set("masked", boolean(true))
	} else if d.has("enable") {
		d.set("enabled", boolean(d.flag("enable")))
	}
	if !d.has("restart") {
		return
	}
	switch verb := serviceVerb(d.str("restart"), unit); verb {
	case "reload":
		d.set("on_refresh", text(verb))
	case "restart":
	default:
		d.unsupported("restart")
	}
}

// serviceVerb gives what a command has the service manager do to a unit, or "" if it does anything else.
func serviceVerb(command, unit string) string {
	isUnit := func(word string) bool {
		return strings.TrimSuffix(word, ".service") == strings.TrimSuffix(unit, ".service")
	}
	switch words := strings.Fields(command); {
	case len(words) == 3 && path.Base(words[0]) == "systemctl" && isUnit(words[2]):
		return words[1]
	case len(words) == 3 && path.Base(words[0]) == "service" && isUnit(words[1]):
		return words[2]
	case len(words) == 2 && path.Dir(words[0]) == "/etc/init.d" && isUnit(path.Base(words[0])):
		return words[1]
	}
	return ""
}
