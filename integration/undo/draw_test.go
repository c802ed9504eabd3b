package undo

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// There are few paths, so that resources and outsiders meet often.
var (
	folderPaths = []string{"d", "d", "e", "d/d", "d/e"}
	filePaths   = []string{"f", "f", "g", "d/f", "d/f", "d/g", "d/d/f", "d/e/g", "e/f"}
	jsonPaths   = []string{"j", "d/j"}
	texts       = []string{
		"", "\n", "a = 1\n", "a = 1\nb = 2\n", "b = 2\na = 0", "a = 0\r\nb = 2\r\n", "a = 0\n\na = 2\nb = 1\na = 0\n", "\xff\x00\x01",
		"# a = 5\n[s]\na = 0\n\n[t]\nb = 2\n", "\ufeffb = 2\n", "one\n# BEGIN tend: x\nold\n# END tend: x\ntwo\n",
	}
	jsonTexts = []string{"", "{}\n", `{"a": "0"}`, "{\n  \"a\": \"1\",\n  \"s\": {\n    \"b\": \"0\"\n  }\n}\n"}
	kinds     = []string{"file", "file", "file", "dir", "dir", "dir", "symlink", "line", "line", "block", "setting", "setting", "archive", "download"}
)

type dice struct {
	*rand.Rand
	// kinds are those of one scenario. With few, they meet their like.
	kinds []string
	// keeps lets resources stay when they leave.
	keeps bool
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func draw(seed uint64) (s scenario) {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0)), kinds: kinds}
	if d.keeps = d.oneIn(6); d.oneIn(2) {
		d.kinds = []string{pick(d, kinds...), pick(d, kinds...), pick(d, kinds...)}
	}
	for range d.IntN(10) {
		s = append(s, d.placing())
	}
	verbs := pick(d, []verb{apply}, []verb{reload}, []verb{apply, reload}, []verb{deploy, rollback}, []verb{deploy, rollback}, []verb{apply, reload, deploy, rollback})
	meddles := d.oneIn(2)
	var program []declaration
	var earlier [][]declaration
	for range 2 + d.IntN(5) {
		switch next := pick(d, verbs...); {
		case next == rollback && len(earlier) > 0:
			program, earlier = earlier[len(earlier)-1], earlier[:len(earlier)-1]
			s = append(s, step{verb: rollback})
		case next == deploy, next == rollback:
			earlier, program = append(earlier, program), d.edit(program)
			s = append(s, step{verb: deploy, program: program})
		default:
			earlier, program = nil, d.edit(program)
			s = append(s, step{verb: next, program: program})
		}
		for meddles && d.oneIn(2) {
			s = append(s, d.interference(program, len(s)))
		}
		if d.oneIn(8) {
			s = append(s, step{verb: release, path: pick(d, "v1", "v2", "v3")})
		}
	}
	return append(s, step{verb: pick(d, apply, reload)})
}

// path mostly gives one of those that suit.
func (d dice) path(suitable []string) string {
	if d.oneIn(8) {
		suitable = pick(d, folderPaths, filePaths)
	}
	return pick(d, suitable...)
}

func (d dice) placing() step {
	s := step{verb: put, node: d.node()}
	switch {
	case s.node.form == folder:
		s.path = d.path(folderPaths)
	case s.node.form == file && d.oneIn(6):
		s.path, s.node.text = pick(d, jsonPaths...), pick(d, jsonTexts...)
	default:
		s.path = d.path(filePaths)
	}
	return s
}

func (d dice) node() node {
	switch theirs := d.oneIn(6); d.IntN(8) {
	case 0:
		return node{form: link, text: d.target(), theirs: theirs}
	case 1, 2:
		return node{form: folder, mode: pick[uint32](d, 0o755, 0o700, 0o2775, 0o1777), theirs: theirs}
	default:
		return node{form: file, mode: pick[uint32](d, 0o644, 0o644, 0o600, 0o755, 0o4755), text: pick(d, texts...), theirs: theirs}
	}
}

func (d dice) target() string { return pick(d, "f", "g", "e", "nowhere", "nowhere") }

// interference is mostly at, or in, what the program manages. What it appends is told apart by mark.
func (d dice) interference(program []declaration, mark int) step {
	s := d.placing()
	if len(program) > 0 && !d.oneIn(3) {
		victim := pick(d, program...)
		if s.path = victim.path(); (victim.kind == "dir" || victim.kind == "archive") && !d.oneIn(3) {
			s.path += pick(d, "/f", "/g", "/d", "/new")
		}
	}
	switch d.IntN(6) {
	case 0:
		s.node = node{}
	case 1:
		s.verb, s.node = chmod, node{form: file, mode: 0o711}
	case 2, 3:
		s.verb, s.node = addLine, node{form: file, text: fmt.Sprintf("theirs%d = 1\n", mark)}
	}
	return s
}

// edit adds, drops, changes and renames some resources.
func (d dice) edit(program []declaration) []declaration {
	program = slices.Clone(program)
	for range 1 + d.IntN(3) {
		fresh := d.declaration(pick(d, d.kinds...), "")
		if len(program) > 0 && !d.oneIn(3) {
			at := d.IntN(len(program))
			switch old := program[at]; d.IntN(5) {
			case 0, 1:
				program = slices.Delete(program, at, at+1)
				continue
			case 2:
				fresh = d.declaration(fresh.kind, old.path())
			case 3:
				if fresh = d.declaration(old.kind, old.path()); old.name != old.path() {
					fresh = d.declaration(old.kind, pick(d, old.path(), old.path(), ""))
					fresh = fresh.renamed(old.name)
				}
			case 4:
				if fresh = old.renamed(d.path([]string{old.path()})); old.name != old.path() {
					fresh = old.renamed(d.label())
				}
				program = slices.Delete(program, at, at+1)
			}
		}
		program = append(slices.DeleteFunc(program, fresh.displaces), fresh)
	}
	return program
}

func (d declaration) renamed(name string) declaration {
	fields := maps.Clone(d.fields)
	if d.kind == "archive" {
		fields["dest"] = d.path()
	}
	return declaration{d.kind, name, fields}
}

// displaces spares most programs a conflict.
func (d declaration) displaces(other declaration) bool {
	shares := func(a, b declaration) bool {
		return a.isEdit() && (b.isEdit() || b.kind == "file" && !b.has("content") && !b.isAbsent()) ||
			a.kind == "archive" && (b.kind == "archive" || b.kind == "dir" && !b.has("purge") && !b.isAbsent())
	}
	return d.id() == other.id() || d.path() == other.path() && !shares(d, other) && !shares(other, d)
}

func (d dice) label() string { return pick(d, "x", "y", "z") }

// declaration draws a path too, unless it is given one.
func (d dice) declaration(kind, at string) declaration {
	fields, suitable := map[string]string{}, filePaths
	maybe := func(odds int, field string, values ...string) {
		if d.oneIn(odds) {
			fields[field] = pick(d, values...)
		}
	}
	switch kind {
	case "file":
		if maybe(2, "mode", "0600", "0755", "4755"); !d.oneIn(3) {
			maybe(1, "content", "", "a = 1\n", "ours")
		}
	case "dir":
		suitable = folderPaths
		maybe(2, "mode", "0700", "0750")
		maybe(3, "source", "v1", "v2", "v3", latest)
		maybe(3, "recurse", "true")
		maybe(4, "purge", "true")
	case "symlink":
		fields["target"] = d.target()
	case "download":
		maybe(1, "url", "one", "two")
		maybe(3, "mode", "0755")
	case "archive":
		suitable = folderPaths
		maybe(1, "source", "v1", "v2", "v3", latest)
	case "line":
		maybe(1, "text", "a = 1", "a = 3", "b = 2", "c", "")
		maybe(2, "match", "^a", "^b")
		maybe(5, "insert_before", "^")
	case "block":
		maybe(1, "text", "in\n", "in\nside\n", "")
		maybe(5, "insert_before", "^")
	case "setting":
		fields["format"], fields["key"], fields["value"] = "ini", pick(d, "a", "b"), pick(d, "1", "3")
		if slices.Contains(jsonPaths, at) || at == "" && d.oneIn(3) {
			suitable, fields["format"], fields["key"] = jsonPaths, "json", pick(d, "a", "s.a", "s.b")
		} else {
			maybe(2, "section", "s", "u")
		}
	}
	if at == "" {
		at = d.path(suitable)
	}
	if maybe(6, "state", "absent"); d.keeps {
		maybe(3, "on_remove", "keep")
	}
	switch kind {
	case "line", "block", "setting":
		maybe(2, "create", "true")
		fields["path"] = at
		return declaration{kind, d.label(), fields}
	case "archive":
		maybe(5, "owner", "stranger")
		fields["dest"] = at
		return declaration{kind, d.label(), fields}
	}
	maybe(5, "owner", "stranger")
	maybe(8, "group", "stranger")
	return declaration{kind, at, fields}
}
