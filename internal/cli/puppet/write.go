package puppet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tend/internal/model/schema"
)

// longestChain keeps a statement of manifest order short enough to read.
const longestChain = 40

const presentFile = `# As ensure => present, with no content. A plain file would replace a link or an empty directory.
component ` + presentKind + `(owner: any = null, group: any = null, mode: str? = null) {
  exec "${name} is a link or a directory" {
    only_if = ["test", "-L", name, "-o", "-d", name]
    run = "echo declare it as a symlink or a dir >&2; false"
    before = @file[name]
  }

  file name { owner = owner, group = group, mode = mode }
}`

// write gives the program, which is yet to be formatted.
func (m *model) write(sequence []step, kinds *schema.Set) string {
	parts := []string{"# Imported from the Puppet catalog of " + printable(cmp.Or(m.host, "a node")) + "."}
	parts[0] += m.caveats()
	parts = append(parts, m.nameEnvironments()...)
	l := newLayout(m, kinds)
	for _, c := range l.components {
		l.define(c)
	}
	var top []string
	for _, n := range l.top {
		top = append(top, l.statement([]*node{n}, nil, nil))
	}
	parts = append(parts, paragraphs(top))
	slices.SortStableFunc(l.components, func(a, b *component) int { return cmp.Compare(a.instances[0].index, b.instances[0].index) })
	for _, c := range l.components {
		first := c.instances[0]
		origin := "Defined type " + strings.ToLower(first.Type)
		if first.isSingular() {
			origin = first.Type + " " + strings.ToLower(first.Title)
		}
		header := enclose("component "+c.name+"(", c.parameters, ",", ")")
		parts = append(parts, fmt.Sprintf("# %s.\n%s {%s}", printable(origin), header, c.body))
	}
	parts = append(parts, l.standIn(anchorKind, "A point in the order.")...)
	parts = append(parts, l.standIn(gapKind, "Keeps the place in the order of a resource that was not translated.")...)
	if slices.ContainsFunc(m.nodes, func(n *node) bool { return n.id.Kind == presentKind }) {
		parts = append(parts, presentFile)
	}
	return strings.Join(append(parts, l.manifestOrder(sequence)...), "\n\n") + "\n"
}

// caveats gives a line of comment for each that any resource has.
func (m *model) caveats() string {
	var lines []string
	for _, n := range m.nodes {
		for _, caveat := range n.caveats {
			if line := "\n# NOTE: " + caveat; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "")
}

// paragraphs sets apart the statements that have more than one line.
func paragraphs(statements []string) string {
	isLong := func(statement string) bool {
		return strings.Contains(statement, "\n") || strings.HasPrefix(statement, "#")
	}
	var out strings.Builder
	for i, statement := range statements {
		if i > 0 && (isLong(statement) || isLong(statements[i-1])) {
			out.WriteString("\n")
		}
		out.WriteString(statement + "\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// nameEnvironments defines once each environment that many commands have, as from a default for Exec.
func (m *model) nameEnvironments() (definitions []string) {
	const many = 3
	var sources []string
	users := map[string][]*expr{}
	for _, n := range m.nodes {
		if at := slices.IndexFunc(n.fields, func(f field) bool { return f.name == "env" }); at >= 0 {
			source := speller{}.spell(n.fields[at].value)
			if users[source] = append(users[source], &n.fields[at].value); len(users[source]) == many {
				sources = append(sources, source)
			}
		}
	}
	for i, source := range sources {
		name := "common_env"
		if i > 0 {
			name += "_" + strconv.Itoa(i+1)
		}
		definitions = append(definitions, "let "+name+" = "+source)
		for _, value := range users[source] {
			*value = code(name, value.typ)
		}
	}
	return definitions
}

// standIn defines a component that manages nothing, if the program uses it.
func (l *layout) standIn(kind, doc string) []string {
	used, relays := false, false
	for _, n := range slices.Concat(l.nodes, l.steps) {
		if n.id.Kind == kind {
			used, relays = true, relays || n.relays
		}
	}
	switch {
	case relays:
		const definition = "# %s With relays, it passes refreshes on.\ncomponent %[2]s(relays: bool = false) {\n" +
			"if relays {\nexec \"%[2]s ${name} relays\" { run = [\"true\"], refresh_only = true }\n}\n}"
		return []string{fmt.Sprintf(definition, doc, kind)}
	case used:
		return []string{fmt.Sprintf("# %s\ncomponent %s() {}", doc, kind)}
	}
	return nil
}

func (l *layout) manifestOrder(sequence []step) (parts []string) {
	var s speller
	var chain []string
	for i, link := range sequence {
		if len(chain) == 0 {
			chain = append(chain, s.spell(refs(link.from)))
		}
		chain = append(chain, s.spell(refs(link.to)))
		if i+1 == len(sequence) || len(chain) == longestChain || !slices.Equal(link.to, sequence[i+1].from) {
			line := strings.Join(chain, " -> ")
			if len(line) > widest {
				line = strings.Join(chain, "\n-> ")
			}
			parts, chain = append(parts, line), nil
		}
	}
	if len(parts) == 0 {
		return nil
	}
	for _, n := range l.steps {
		parts = append(parts, l.statement([]*node{n}, nil, nil))
	}
	const heading = "# Manifest order: Puppet ran these in turn, though no relationship asked for it.\n" +
		"# A failure blocks all that follows it here, so remove what is not needed."
	return append([]string{heading}, parts...)
}

// define writes a component's body, and gives its instances their arguments.
func (l *layout) define(c *component) {
	var statements []string
	for i := range l.bodies[c.instances[0]] {
		versions := make([]*node, len(c.instances))
		for j, instance := range c.instances {
			versions[j] = l.bodies[instance][i]
		}
		statements = append(statements, l.statement(versions, c.instances[0], c))
	}
	if len(statements) > 0 {
		c.body = "\n" + paragraphs(statements) + "\n"
	}
}

// statement writes one statement for its version in each instance of c, which is nil at the top.
func (l *layout) statement(versions []*node, within *node, c *component) string {
	first := versions[0]
	var lines []string
	isHome := l.homes[first] == within
	for _, comment := range first.comments() {
		if isHome {
			lines = append(lines, "# "+printable(comment))
		}
	}
	if first.id.Kind == "" {
		return strings.Join(lines, "\n")
	}
	names, fields := make([]expr, len(versions)), make([][]field, len(versions))
	for i, n := range versions {
		if names[i] = text(n.id.Name); isHome {
			fields[i] = n.allFields()
		}
	}
	head := first.id.Kind + " " + l.common(c, first.id.Kind, "name", names) + " {"
	var assignments []string
	for at, f := range fields[0] {
		values := make([]expr, len(versions))
		for i := range versions {
			values[i] = fields[i][at].value
		}
		assignments = append(assignments, f.name+" = "+l.common(c, first.id.Kind, f.name, values))
	}
	return strings.Join(append(lines, enclose(head, assignments, "", "}")), "\n")
}

// common gives one expression for a value in each instance: a constant, one made from the instance's name, or else a new parameter.
func (l *layout) common(c *component, kind, name string, values []expr) string {
	agreed := func(spellerOf func(i int) speller) (string, bool) {
		source := spellerOf(0).spell(values[0])
		for i := 1; i < len(values); i++ {
			if spellerOf(i).spell(values[i]) != source {
				return "", false
			}
		}
		return source, true
	}
	if source, ok := agreed(func(int) speller { return speller{} }); ok {
		return source
	}
	if source, ok := agreed(func(i int) speller { return speller{instance: c.instances[i].id.Name} }); ok {
		return source
	}
	if name == "name" || isReserved(name) || l.kinds.IsCommon(name) {
		name = kind + "_" + name
	}
	name = unique(name, "_", func(name string) bool {
		return slices.ContainsFunc(c.parameters, func(p string) bool { return strings.HasPrefix(p, name+":") })
	})
	typ := cmp.Or(values[0].typ, "any")
	for i, value := range values {
		if value.typ != typ {
			typ = "any"
		}
		c.instances[i].fields = append(c.instances[i].fields, field{name, value})
	}
	c.parameters = append(c.parameters, name+": "+typ)
	return name
}
