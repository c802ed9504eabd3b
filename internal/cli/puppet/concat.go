package puppet

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// fragment is a piece of a file that the module puppetlabs/concat assembles.
type fragment struct {
	*node
	order   string
	content expr
}

// concatFragment has no statement of its own: concatFile takes its text.
func (d *draft) concatFragment() {
	d.role = anchor
	d.ignore("target", "order", "content", "source", "schedule")
	if d.model.assembledIn[d.node] == nil {
		d.reject("its target is not in the catalog")
	}
}

// concatFile writes the fragments as one file, or none of them: a part of a file is worse than the old one.
func (d *draft) concatFile() {
	d.allowFileDefaults()
	d.allow("format", "plain")
	d.ignore("force")
	if d.str("ensure") == "absent" {
		d.ignore("order", "ensure_newline", "format", "show_diff", "owner", "group", "mode", "replace", "validate_cmd")
		d.removeFile(d.name())
	} else {
		d.assembled = new(d.joined(d.sortedFragments()))
		d.regularFile(d.name(), "file")
	}
	d.omitFileOptions()
}

// assignFragments finds the file of each fragment.
func (m *model) assignFragments() {
	byTag := map[string]*node{}
	for _, n := range m.nodes {
		if tag := n.plain("tag"); tag != "" && n.is("concat_file") {
			byTag[tag] = n
		}
	}
	for _, n := range m.nodes {
		if !n.is("concat_fragment") {
			continue
		}
		for _, file := range slices.Compact([]*node{m.find("concat_file", n.plain("target")), byTag[n.plain("tag")]}) {
			if file != nil {
				m.assembledIn[n], file.fragments = file, append(file.fragments, n)
			}
		}
	}
}

// refuseStrandedFragments names the fragments whose file was left out.
func (m *model) refuseStrandedFragments() {
	for n, file := range m.assembledIn {
		if file.role == untranslated {
			n.refuse("it is a part of " + file.String() + ", which is not translated")
		}
	}
}

// sortedFragments gives them in the order of the file.
func (d *draft) sortedFragments() (fragments []fragment) {
	for _, n := range d.fragments {
		part := &draft{node: n, model: d.model, read: map[string]bool{}}
		fragments = append(fragments, fragment{n, cmp.Or(part.str("order"), "10"), part.fragmentContent()})
		for _, reason := range part.refusals {
			d.reject("in %s, %s", n, reason)
		}
		d.notes, n.notes = append(d.notes, n.notes...), nil
	}
	compare := strings.Compare
	if cmp.Or(d.str("order"), "numeric") == "numeric" {
		compare = d.compareNumerically
	}
	slices.SortStableFunc(fragments, func(a, b fragment) int {
		if order := compare(a.order, b.order); order != 0 {
			return order
		}
		return compare(a.name(), b.name())
	})
	return fragments
}

func (d *draft) compareNumerically(a, b string) int {
	isNumber := func(s string) bool { return strings.Trim(s, "0123456789") == "" }
	if isNumber(a) != isNumber(b) {
		d.reject("order is numeric, and Puppet cannot compare %q with %q", min(a, b), max(a, b))
	}
	if !isNumber(a) {
		return strings.Compare(a, b)
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func (d *draft) fragmentContent() expr {
	if !d.has("source") {
		return d.content("content")
	}
	source := d.source()
	if source != "" && !path.IsAbs(source) {
		d.reject("source has no equivalent beside the program")
	}
	read := call("fs.read", text(source))
	read.standIn = source
	return read
}

// joined merges the texts that are neighbours, so that the file reads as it will on the host.
func (d *draft) joined(fragments []fragment) expr {
	var parts []expr
	add := func(part expr) {
		if last := len(parts) - 1; last >= 0 && parts[last].form == textForm && part.form == textForm {
			parts[last].text += part.text
		} else {
			parts = append(parts, part)
		}
	}
	endsLines := d.flag("ensure_newline")
	for _, f := range fragments {
		switch {
		case !endsLines:
			add(f.content)
		case f.content.form == textForm:
			add(text(strings.TrimSuffix(f.content.text, "\n") + "\n"))
		default:
			add(expr{form: callForm, text: "str.trim_suffix", items: []expr{f.content, text("\n")}, typ: "str"})
			add(text("\n"))
		}
	}
	switch len(parts) {
	case 0:
		return text("")
	case 1:
		return parts[0]
	}
	return call("str.join", list(parts...))
}
