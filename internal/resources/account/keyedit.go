package account

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/core"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// keyPlace names an authorized_keys file. An empty Path is the one in the user's home.
type keyPlace struct {
	User string `json:"user"`
	Path string `json:"path,omitempty"`
}

func (p keyPlace) claim(fingerprint string) resource.Claim {
	name := fingerprint + " of " + p.User
	if p.Path != "" {
		name += " in " + p.Path
	}
	return resource.Claim{Class: "key", Name: name}
}

// keyEdit says which lines a file should have for some keys.
type keyEdit struct {
	keyPlace
	// Keys are the fingerprints whose lines give way to Lines. An empty one stands for the lines that are not keys.
	Keys  []string     `json:"keys"`
	Lines []placedLine `json:"lines,omitempty"`
	// NewFile and NewFolder are removed if the edit leaves them empty.
	NewFile   bool `json:"new_file,omitempty"`
	NewFolder bool `json:"new_folder,omitempty"`

	// only has every line but the comments give way.
	only bool
	// enforces is set for the edit of a present resource, which also sees to owners and modes.
	enforces bool
}

// placedLine is a line, and where it goes if its key has none yet.
type placedLine struct {
	// Text is bytes since JSON would mangle a comment that is not UTF-8.
	Text []byte `json:"text"`
	At   int    `json:"at"`
}

// sparing gives the edit less the keys that another resource wants there.
func (e keyEdit) sparing(env *resource.Env) keyEdit {
	wanted := func(fingerprint string) bool { return core.Wants(env, e.claim(fingerprint)) }
	e.Keys = slices.DeleteFunc(slices.Clone(e.Keys), wanted)
	e.Lines = slices.DeleteFunc(slices.Clone(e.Lines), func(line placedLine) bool { return wanted(fingerprintOf(string(line.Text))) })
	return e
}

// governs reports whether the edit has a say over a line, which holds the key with that fingerprint.
func (e keyEdit) governs(line, fingerprint string) bool {
	return !isRemark(line) && (e.only || slices.Contains(e.Keys, fingerprint))
}

// rewrite gives text with the edit made. All other bytes stay as they are.
func (e keyEdit) rewrite(text string) (string, []resource.Change) {
	var changes keyChanges
	var lines []string
	due := map[string][]int{}
	for i, line := range e.Lines {
		key := fingerprintOf(string(line.Text))
		due[key] = append(due[key], i)
	}
	placed := make([]bool, len(e.Lines))
	for line := range strings.Lines(text) {
		key := fingerprintOf(line)
		switch {
		case !e.governs(line, key):
			lines = append(lines, line)
		case len(due[key]) == 0:
			changes.add(describeLine(line), absent)
		default:
			i := due[key][0]
			due[key], placed[i] = due[key][1:], true
			if want := string(e.Lines[i].Text); strings.TrimSpace(line) != strings.TrimSpace(want) {
				changes.add(describeLine(line), describeLine(want))
				line = want
			}
			lines = append(lines, line)
		}
	}
	for i, line := range e.Lines {
		if !placed[i] {
			changes.add(absent, describeLine(string(line.Text)))
			lines = slices.Insert(lines, min(line.At, len(lines)), string(line.Text))
		}
	}
	return joinLines(lines), changes.done()
}

// joinLines ends each line that another follows.
func joinLines(lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		if text.WriteString(line); i < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// keyChanges lists the first changes of a file, and counts the rest.
type keyChanges struct {
	listed   []resource.Change
	unlisted int
}

func (c *keyChanges) add(from, to string) {
	if len(c.listed) == safefile.MaxListed {
		c.unlisted++
		return
	}
	c.listed = append(c.listed, resource.Change{Field: "key", From: style.Printable(from), To: style.Printable(to)})
}

func (c *keyChanges) done() []resource.Change {
	if c.unlisted == 0 {
		return c.listed
	}
	return append(c.listed, resource.Change{Field: "key", To: fmt.Sprintf("and %d more", c.unlisted)})
}
