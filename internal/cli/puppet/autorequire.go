package puppet

import (
	"cmp"
	"strings"
)

// autorequire adds the relationships that Puppet's agent works out, which are not in a catalog.
func (m *model) autorequire() {
	related, groupsByID := map[edge]bool{}, map[string]*node{}
	for _, n := range m.nodes {
		if gid, ok := scalar(n.Parameters["gid"]); ok && n.is("group") {
			groupsByID[gid] = n
		}
		for _, l := range n.links {
			from, to := l.ends(n)
			related[edge{from, to}] = true
		}
	}
	for _, n := range m.nodes {
		if n.role == container || n.repeats != nil {
			continue
		}
		for _, other := range m.required(n, groupsByID) {
			if other == nil || other == n || related[edge{other, n}] || related[edge{n, other}] {
				continue
			}
			l := link{other: other, relation: require(), automatic: true}
			// tend removes a folder only after what the program declares in it.
			if other.is("file") && n.is("file") && other.plain("ensure") == "absent" && n.plain("ensure") == "absent" {
				l.relation = before()
			}
			from, to := l.ends(n)
			related[edge{from, to}] = true
			n.link(l)
		}
	}
}

// required gives what a resource autorequires. Those that the catalog lacks are nil.
func (m *model) required(n *node, groupsByID map[string]*node) (found []*node) {
	named := func(puppetType string, parameters ...string) {
		for _, parameter := range parameters {
			for _, name := range stringsIn(n.Parameters[parameter]) {
				found = append(found, m.find(puppetType, name))
			}
		}
	}
	switch strings.ToLower(n.Type) {
	case "file", "concat_file":
		found = append(found, m.above("file", n.name()))
		if ensure := n.plain("ensure"); strings.HasPrefix(ensure, "/") {
			named("file", "ensure")
		}
		named("file", "target")
		named("user", "owner")
		named("group", "group")
		for mount := m.above("mount", n.name()); mount != nil; mount = m.above("mount", mount.name()) {
			found = append(found, mount)
		}
	case "exec":
		named("file", "cwd")
		named("user", "user")
		for _, program := range programsOf(n) {
			found = append(found, m.find("file", program))
		}
	case "user":
		named("group", "gid", "groups")
		if gid, ok := scalar(n.Parameters["gid"]); ok {
			found = append(found, groupsByID[gid])
		}
	case "package":
		named("file", "responsefile", "adminfile", "source")
	case "cron", "ssh_authorized_key":
		named("user", "user")
	case "file_line":
		named("file", "path")
	case "ini_setting":
		found = append(found, m.above("file", n.plain("path")))
	case "mount":
		found = append(found, m.above("mount", n.name()))
	}
	return found
}

// programsOf gives the absolute paths that lead the lines of an exec's command and guards.
func programsOf(n *node) (programs []string) {
	commands := []string{cmp.Or(n.plain("name"), n.Title)}
	if words := stringsIn(n.Parameters["command"]); len(words) > 0 {
		commands = words[:1]
	}
	for _, guard := range []any{n.Parameters["onlyif"], n.Parameters["unless"]} {
		items, isList := guard.([]any)
		if !isList {
			items = []any{guard}
		}
		for _, item := range items {
			words := stringsIn(item)
			commands = append(commands, words[:min(1, len(words))]...)
		}
	}
	for line := range strings.Lines(strings.Join(commands, "\n")) {
		if quoted, ok := strings.CutPrefix(line, `"`); ok {
			program, _, _ := strings.Cut(quoted, `"`)
			programs = append(programs, program)
		} else if strings.HasPrefix(line, "/") {
			programs = append(programs, strings.Fields(line)[0])
		}
	}
	return programs
}
