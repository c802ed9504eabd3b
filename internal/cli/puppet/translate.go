package puppet

import (
	"maps"
	"slices"
	"strings"

	"tend/resource"
)

func translatorOf(puppetType string) func(*draft) {
	switch strings.ToLower(puppetType) {
	case "anchor":
		return func(d *draft) { d.role = anchor }
	case "concat_file":
		return (*draft).concatFile
	case "concat_fragment":
		return (*draft).concatFragment
	case "cron":
		return (*draft).cron
	case "exec":
		return (*draft).exec
	case "file":
		return (*draft).file
	case "file_line":
		return (*draft).fileLine
	case "group":
		return (*draft).group
	case "host":
		return (*draft).host
	case "ini_setting":
		return (*draft).iniSetting
	case "mount":
		return (*draft).mount
	case "notify":
		return (*draft).notify
	case "package":
		return (*draft).pkg
	case "service":
		return (*draft).service
	case "ssh_authorized_key":
		return (*draft).sshKey
	case "user":
		return (*draft).user
	case "yumrepo":
		return (*draft).yumRepo
	}
	return nil
}

func (m *model) translate() {
	m.inherit()
	m.assignFragments()
	for _, n := range m.nodes {
		if n.role == container {
			continue
		}
		d := &draft{node: n, model: m, read: map[string]bool{}}
		switch translator := translatorOf(n.Type); {
		case translator == nil:
			d.reject("tend has no kind for this type")
		case n.Exported:
			d.reject("it is exported; see tend doc export")
		default:
			n.role = translated
			translator(d)
			d.metaparameters()
		}
		if other := m.taken[n.id]; other != nil {
			d.reject("%s manages %s already", other, n.id)
		}
		if len(d.refusals) > 0 {
			n.refuse(strings.Join(d.refusals, "; "))
		} else if n.role == translated {
			m.taken[n.id] = n
		}
	}
}

// inherit hands down from containers the metaparameters that hold a resource back.
func (m *model) inherit() {
	var handDown func(n *node, parameter string)
	handDown = func(n *node, parameter string) {
		for _, child := range n.children {
			if child.Parameters[parameter] == nil {
				child.Parameters = maps.Clone(child.Parameters)
				if child.Parameters == nil {
					child.Parameters = map[string]any{}
				}
				child.Parameters[parameter] = n.Parameters[parameter]
				handDown(child, parameter)
			}
		}
	}
	for _, n := range m.nodes {
		for _, parameter := range []string{"noop", "schedule"} {
			if n.Parameters[parameter] != nil {
				handDown(n, parameter)
			}
		}
	}
}

// metaparameters translates what every type has, and refuses the resource for any parameter that is left.
func (d *draft) metaparameters() {
	d.ignore("name", "alias", "stage", "require", "subscribe", "before", "notify")
	d.omit("loglevel", "audit")
	d.ignore("noop")
	if d.role != anchor {
		d.copyFlag("noop", "audit")
	}
	if d.is("concat_file") || d.is("concat_fragment") {
		d.ignore("tag") // It only pairs them.
	} else {
		d.copyTexts("tag", "tags")
	}
	if d.has("name") {
		d.str("name")
	}
	for _, parameter := range slices.Sorted(maps.Keys(d.Parameters)) {
		if !d.read[parameter] && d.has(parameter) {
			d.unsupported(parameter)
		}
	}
}

// freeID gives an ID that no resource has yet.
func (m *model) freeID(kind, name string) resource.ID {
	name = unique(printable(name), " ", func(name string) bool { return m.taken[resource.ID{Kind: kind, Name: name}] != nil })
	return resource.ID{Kind: kind, Name: name}
}

// claim gives a node a free ID.
func (m *model) claim(n *node, kind, name string) {
	n.id = m.freeID(kind, name)
	m.taken[n.id] = n
}

func (n *node) field(name string) (expr, bool) {
	at := slices.IndexFunc(n.fields, func(f field) bool { return f.name == name })
	if at < 0 {
		return expr{}, false
	}
	return n.fields[at].value, true
}

// without gives the fields but those named.
func (n *node) without(names ...string) []field {
	return slices.DeleteFunc(slices.Clone(n.fields), func(f field) bool { return slices.Contains(names, f.name) })
}
