package undo

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tend/resource"
)

// scenario is what happens to a host that starts empty. The empty program follows its last step.
type scenario []step

type verb string

// These give tend a program.
const (
	apply    verb = "apply"    // in a new process
	reload   verb = "reload"   // in the one that runs
	deploy   verb = "deploy"   // likewise, with a journal
	rollback verb = "rollback" // of the last deploy, if no other program has come since
)

// These are what others do. Before the first program, they make the host.
const (
	put     verb = "put"     // a node at a path, which may be nothing
	addLine verb = "append"  // the node's text to a file
	chmod   verb = "chmod"   // to the node's mode
	release verb = "release" // the path is the source that "latest" leads to from now on
)

type step struct {
	verb    verb
	program []declaration
	path    string
	node    node
}

func (s step) isProgram() bool { return s.path == "" }

// declaration is a resource. Its paths are relative to the host, and it is undone unless it sets on_remove.
type declaration struct {
	kind, name string
	fields     map[string]string
}

func (d declaration) id() resource.ID { return resource.ID{Kind: d.kind, Name: d.name} }

func (d declaration) path() string { return cmp.Or(d.fields["path"], d.fields["dest"], d.name) }

func (d declaration) isEdit() bool { return d.fields["path"] != "" }

func (d declaration) isAbsent() bool { return d.fields["state"] == "absent" }

func (d declaration) has(field string) bool {
	_, found := d.fields[field]
	return found
}

func (d declaration) String() string {
	text := d.kind + " " + d.name
	for _, field := range slices.Sorted(maps.Keys(d.fields)) {
		text += fmt.Sprintf(" %s=%q", field, d.fields[field])
	}
	return text
}

// String gives what parse reads.
func (s scenario) String() string {
	var text strings.Builder
	for _, step := range s {
		line := string(step.verb) + " " + step.path
		if n := step.node; n != (node{}) {
			line += fmt.Sprintf(" %s %04o %q", n.form, n.mode, n.text)
		}
		if step.node.theirs {
			line += " theirs"
		}
		fmt.Fprintln(&text, strings.TrimSpace(line))
		for _, d := range step.program {
			fmt.Fprintln(&text, "\t"+d.String())
		}
	}
	return text.String()
}

var word = regexp.MustCompile(`(\w+=)?"(\\.|[^"\\])*"|\S+`)

func parse(text string) (s scenario, err error) {
	for line := range strings.Lines(text) {
		switch words := word.FindAllString(line, -1); {
		case len(words) == 0 || words[0] == "#":
		case line[0] == '\t':
			d := declaration{words[0], words[1], map[string]string{}}
			for _, pair := range words[2:] {
				field, quoted, _ := strings.Cut(pair, "=")
				if d.fields[field], err = strconv.Unquote(quoted); err != nil {
					return nil, fmt.Errorf("%q: %w", line, err)
				}
			}
			s[len(s)-1].program = append(s[len(s)-1].program, d)
		default:
			next := step{verb: verb(words[0]), path: append(words, "")[1], node: node{theirs: words[len(words)-1] == "theirs"}}
			if n := &next.node; len(words) > 2 {
				if _, err := fmt.Sscanf(strings.Join(words[2:], " "), "%s %o %q", &n.form, &n.mode, &n.text); err != nil {
					return nil, fmt.Errorf("%q: %w", line, err)
				}
			}
			s = append(s, next)
		}
	}
	return s, nil
}
