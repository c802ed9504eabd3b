package puppet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/resource"
)

// role is what a resource of the catalog becomes.
type role uint8

const (
	untranslated role = iota
	translated
	anchor
	container
)

// node is a resource of the catalog, and what is made of it.
type node struct {
	declaration
	role role
	// index is its place in the catalog, which breaks ties in Puppet's order.
	index             int
	parents, children []*node
	links             []link
	// repeats is set for the second run of an exec, which a refresh causes.
	repeats *node
	// fragments are those of a concat_file.
	fragments []*node

	id      resource.ID
	fields  []field
	notes   []string
	caveats []string
	// related is set if it is at either end of a link.
	related bool
	// relays is set for a stand-in that must pass refreshes on.
	relays bool
	// noInference is set where the order that tend infers is at odds with Puppet's.
	noInference bool
	// onlyPresent is set for a file that must not take the place of a link or a directory.
	onlyPresent bool
	// onRefresh is the command of an exec's second run, if it has one.
	onRefresh *expr
}

// link is a relationship, as the node that holds it would state it.
type link struct {
	other *node
	relation
	// automatic is set for an autorequire.
	automatic bool
}

type relation struct {
	// parameter is Puppet's name for it, and field tend's.
	parameter, field string
	first, refreshes bool
}

func require() relation { return relation{"require", "after", false, false} }
func before() relation  { return relation{"before", "before", true, false} }

func relations() []relation {
	return []relation{require(), {"subscribe", "subscribe", false, true}, before(), {"notify", "notify", true, true}}
}

// ends gives the earlier and the later node of a link that n holds.
func (l link) ends(n *node) (from, to *node) {
	if l.first {
		return n, l.other
	}
	return l.other, n
}

func (n *node) String() string { return n.Type + "[" + n.Title + "]" }

func (n *node) is(puppetType string) bool { return strings.EqualFold(n.Type, puppetType) }

func (n *node) isFile() bool { return n.is("file") || n.is("concat_file") }

func (n *node) place() string {
	if n.File == "" {
		return ""
	}
	file := n.File
	if at := strings.LastIndex(file, "/modules/"); at >= 0 {
		file = file[at+1:]
	}
	return printable(file) + ":" + strconv.Itoa(n.Line)
}

// refuse takes back the node's translation.
func (n *node) refuse(reason string) {
	n.role, n.id, n.fields, n.notes, n.caveats = untranslated, resource.ID{}, nil, []string{reason}, nil
}

// name gives the value of the type's namevar.
func (n *node) name() string {
	namevar := "name"
	if n.isFile() {
		namevar = "path"
	}
	name := cmp.Or(n.plain(namevar), n.Title)
	if n.isFile() || n.is("mount") {
		return path.Clean(name)
	}
	return name
}

// plain gives a parameter that is a string and not sensitive, or else "".
func (n *node) plain(parameter string) string {
	text, _ := n.Parameters[parameter].(string)
	if slices.Contains(n.Sensitive, parameter) {
		return ""
	}
	return text
}

type reference struct{ puppetType, name string }

func referenceTo(puppetType, name string) reference {
	switch puppetType = strings.ToLower(strings.TrimPrefix(puppetType, "::")); puppetType {
	case "class":
		name = strings.ToLower(strings.TrimPrefix(name, "::"))
	case "file":
		name = cmp.Or(strings.TrimRight(name, "/"), "/")
	}
	return reference{puppetType, name}
}

// model is a catalog whose references are resolved.
type model struct {
	host string
	// modules is the folder in which the program finds the files of modules.
	modules string
	nodes   []*node
	known   map[reference]*node
	taken   map[resource.ID]*node
	// steps are the anchors that manifest order needs.
	steps []*node
	// secrets holds the names of the files that stand for sensitive values.
	secrets map[string]bool
	// assembledIn holds the file of each fragment.
	assembledIn map[*node]*node
}

func newModel(doc *document) (*model, error) {
	m := &model{host: doc.Name, known: map[reference]*node{}, taken: map[resource.ID]*node{}, secrets: map[string]bool{}, assembledIn: map[*node]*node{}}
	for i, d := range doc.Resources {
		n := &node{declaration: d, index: i}
		if d.Type == "" || d.Title == "" {
			return nil, fmt.Errorf("resource %d of the catalog has no type or no title", i+1)
		}
		if !m.know(n, d.Title) {
			return nil, fmt.Errorf("the catalog has %s twice", printable(n.String()))
		}
		if n.is("class") || n.is("stage") || n.is("node") || n.Kind == "defined_type" {
			n.role = container
		}
		m.nodes = append(m.nodes, n)
	}
	for _, n := range m.nodes {
		if n.role != container {
			m.know(n, n.name())
		}
	}
	for _, n := range m.nodes {
		for _, alias := range stringsIn(n.Parameters["alias"]) {
			m.know(n, alias)
		}
		if command := n.plain("command"); n.is("exec") && command != "" {
			m.know(n, command)
		}
	}
	if err := m.contain(doc.Edges); err != nil {
		return nil, err
	}
	if err := m.relate(); err != nil {
		return nil, err
	}
	_, err := m.flow().sort()
	return m, err
}

// know gives a node one more name, unless that is taken.
func (m *model) know(n *node, name string) bool {
	ref := referenceTo(n.Type, name)
	if m.known[ref] != nil {
		return false
	}
	m.known[ref] = n
	return true
}

func (m *model) find(puppetType, name string) *node { return m.known[referenceTo(puppetType, name)] }

// resolve finds what a reference such as File[/etc/motd] stands for.
func (m *model) resolve(text string) *node {
	puppetType, rest, _ := strings.Cut(text, "[")
	if name, closed := strings.CutSuffix(rest, "]"); closed {
		return m.find(puppetType, name)
	}
	return nil
}

func (m *model) contain(edges []containment) error {
	for _, edge := range edges {
		parent, child := m.resolve(edge.Source), m.resolve(edge.Target)
		if parent == nil || child == nil {
			return fmt.Errorf("the catalog says that %s contains %s, but lacks one of them", printable(edge.Source), printable(edge.Target))
		}
		if !slices.Contains(child.parents, parent) {
			parent.role = container
			parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
		}
	}
	return nil
}

func (m *model) relate() error {
	for _, n := range m.nodes {
		for _, r := range relations() {
			for _, item := range flatten(n.Parameters[r.parameter]) {
				text, isText := item.(string)
				if !isText {
					return fmt.Errorf("the %s of %s is not a reference", r.parameter, printable(n.String()))
				}
				other := m.resolve(text)
				if other == nil {
					return fmt.Errorf("%s has %s => %s, which is not in the catalog", printable(n.String()), r.parameter, printable(text))
				}
				n.link(link{other: other, relation: r})
			}
		}
	}
	return nil
}

func (n *node) link(l link) {
	n.links = append(n.links, l)
	n.related, l.other.related = true, true
}

// flatten gives the items of nested arrays, or a lone value as one item.
func flatten(value any) []any {
	list, isList := value.([]any)
	if !isList && value != nil {
		return []any{value}
	}
	var items []any
	for _, item := range list {
		items = append(items, flatten(item)...)
	}
	return items
}

func stringsIn(value any) (texts []string) {
	for _, item := range flatten(value) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
