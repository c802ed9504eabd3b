package foreign

import (
	"slices"
	"strings"

	"tend/internal/model/value"
	"tend/resource"
)

// builtinName gives the short name of a module of ansible-core, or nothing.
func builtinName(module string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(module, "ansible.builtin."), "ansible.legacy.")
	if strings.Contains(name, ".") {
		return ""
	}
	return name
}

// insteadOf gives tend's way to do what an action plugin with no module does, or nothing for a real module.
func insteadOf(name string) string {
	switch name {
	case "template":
		return "use a file, with content = template(…)"
	case "shell", "raw", "script", "reboot":
		return "use an exec"
	case "package":
		return "use a pkg, or the module apt or dnf"
	case "fetch":
		return "read the file with fs.read, and give it to other nodes with share"
	case "assert", "fail", "validate_argument_spec":
		return "use an assert statement"
	case "set_fact", "set_stats", "include_vars":
		return "use let, with yaml.decode for a file"
	case "gather_facts":
		return "use host, or the module setup"
	case "pause", "wait_for_connection":
		return "use a probe, or the module wait_for"
	case "debug":
		return "tend why shows what a resource was given"
	case "add_host", "group_by":
		return "give nodes labels"
	case "meta", "async_status", "async_wrapper":
		return "resources run in parallel unless edges order them"
	case "include", "import_playbook", "import_role", "import_tasks", "include_role", "include_tasks":
		return "use import and components"
	}
	return ""
}

// validateBuiltin refuses what works only through an action plugin, and what is known never to settle.
func (s *ansible) validateBuiltin() error {
	name, args := builtinName(s.Module), decoded(s.Args)
	has := func(key string) bool { return !at(args, key).IsNull() }
	isService := slices.Contains([]string{"service", "systemd", "systemd_service", "sysvinit"}, name)
	state, triggered := at(args, "state").Str(), s.Always || s.RefreshOnly
	switch {
	case insteadOf(name) != "":
		return &resource.FieldError{Field: "module", Message: "this is an action of Ansible's controller, with no module to run", Hint: insteadOf(name)}
	case name == "copy" && has("content"):
		return &resource.FieldError{Field: "args", Message: "copy takes content only through Ansible's controller", Hint: "use a file, with content"}
	case name == "unarchive" && has("creates"):
		return &resource.FieldError{Field: "args", Message: "unarchive heeds creates only through Ansible's controller", Hint: "leave it out, or use an archive"}
	case name == "command" && !has("creates") && !has("removes") && !triggered:
		return &resource.FieldError{Message: "a command must say when it runs", Hint: "add creates or removes to args, or set refresh_only = true or always = true"}
	case isService && (state == "restarted" || state == "reloaded") && !triggered:
		return &resource.FieldError{Message: "a restart or reload must say when it runs", Hint: "set refresh_only = true or always = true"}
	}
	return nil
}

// arguments does to the args what the module's action plugin would.
func (s *ansible) arguments() []value.Entry {
	args := decoded(s.Args)
	switch builtinName(s.Module) {
	case "copy", "unarchive", "assemble":
		// Otherwise copy takes src for the controller's upload, and moves it away.
		return append(without(args, "remote_src"), value.Field("remote_src", value.Bool(true)))
	case "command":
		if cmd := at(args, "cmd"); !cmd.IsNull() {
			return append(without(args, "cmd", "_raw_params"), value.Field("_raw_params", cmd))
		}
	}
	return without(args)
}
