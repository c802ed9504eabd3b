package system

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/mounts"
)

const fstabFile = "/etc/fstab"

func fstabTarget() textedit.Target { return textedit.Target{Path: fstabFile, Create: true} }

// fstabEntry is the fields of a line, unescaped. It is zero for a line that has none.
type fstabEntry struct{ device, point, fstype, options, dump, pass string }

func parseFstab(doc *textedit.Doc) []fstabEntry {
	entries := make([]fstabEntry, len(doc.Lines()))
	for i, line := range doc.Lines() {
		words := textedit.Words(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) < 2 {
			continue
		}
		fields := [...]string{"", "", "auto", "defaults", "0", "0"}
		for j, word := range words[:min(len(words), len(fields))] {
			fields[j] = mounts.Unescape(word)
		}
		entries[i] = fstabEntry{fields[0], path.Clean(fields[1]), fields[2], fields[3], fields[4], fields[5]}
	}
	return entries
}

func (e fstabEntry) String() string {
	fields := []string{e.device, e.point, e.fstype, e.options, e.dump, e.pass}
	for i, field := range fields {
		fields[i] = mounts.Escape(field)
	}
	return strings.Join(fields, " ")
}

// over gives the entry that the resource makes of an earlier one, which may be zero.
func (m *mount) over(e fstabEntry) fstabEntry {
	number := func(declared *int, have string) string {
		if declared != nil {
			return strconv.Itoa(*declared)
		}
		return cmp.Or(have, "0")
	}
	if e.device != m.Device {
		e.fstype = "" // it was another device's
	}
	e.device, e.point = m.Device, m.Path
	e.options = cmp.Or(strings.Join(m.Options, ","), e.options, "defaults")
	if e.fstype = cmp.Or(m.Type, e.fstype, "auto"); m.Type == "" && e.fstype == "auto" && mounts.IsBind(mounts.SplitOptions(e.options)) {
		e.fstype = "none"
	}
	e.dump, e.pass = number(m.Dump, e.dump), number(m.Pass, e.pass)
	return e
}

// entries gives the file's entries, and the lines of those for the mount point.
func (m *mount) entries(doc *textedit.Doc) (entries []fstabEntry, ours []int) {
	entries = textedit.Parsed(doc, "fstab", parseFstab)
	for i, e := range entries {
		if e.point == m.Path {
			ours = append(ours, i)
		}
	}
	return entries, ours
}

func (m *mount) cuts(doc *textedit.Doc) ([]textedit.Cut, error) {
	entries, ours := m.entries(doc)
	remove := func(at int) textedit.Cut { return doc.Replace("entry", at, 1) }
	switch {
	case m.State == absent:
		return textedit.Each(ours, remove), nil
	case len(ours) == 0:
		// At boot, a mount must come before those beneath it.
		at := slices.IndexFunc(entries, func(e fstabEntry) bool { return strings.HasPrefix(e.point, strings.TrimSuffix(m.Path, "/")+"/") })
		if at < 0 {
			at = len(entries)
		}
		return []textedit.Cut{doc.Replace("entry", at, 0, m.over(fstabEntry{}).String())}, nil
	}
	isRight := func(at int) bool { return m.over(entries[at]) == entries[at] }
	rewrite := func(at int) textedit.Cut { return doc.Replace("entry", at, 1, m.over(entries[at]).String()) }
	return textedit.KeepOne(ours, isRight, rewrite, remove), nil
}
