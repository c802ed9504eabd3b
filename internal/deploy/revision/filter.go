package revision

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	// IgnoreName is the file, at the top, that lists what to leave out. It is spelled as a .gitignore is.
	IgnoreName    = ".tendignore"
	maxIgnoreFile = 64 << 10
	maxPatterns   = 1000

	// The modules that lockName pins are in modulesDir, each in a folder named by its hash.
	lockName   = "tend.lock"
	modulesDir = ".tend/modules"

	// droppings are ignored unless the ignore file says otherwise.
	droppings = "*~\n.*.sw[a-p]\n\\#*#\n.#*\n.DS_Store\n._*\n.hg\n.svn\n.jj\n.tend-*\n"
)

// filter decides what belongs to a revision.
type filter struct {
	rules  []rule
	exists func(path string) bool
	// folders has the verdict on each folder that has been asked about.
	folders map[string]bool
	notes   []string
}

func newFilter(ignoreFile []byte, exists func(path string) bool) (*filter, error) {
	if len(ignoreFile) > maxIgnoreFile {
		return nil, fmt.Errorf("%w: %s may have %d KiB", ErrTooLarge, IgnoreName, maxIgnoreFile>>10)
	}
	f := &filter{exists: exists, folders: map[string]bool{}}
	if f.isState(".") {
		return nil, invalid("this is a state folder; keep the program in a folder of its own")
	}
	for line := range strings.Lines(droppings + strings.TrimPrefix(string(ignoreFile), "\uFEFF")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		r, err := parseRule(line)
		if err != nil {
			return nil, invalid("%s has the malformed pattern %q", IgnoreName, line)
		}
		if f.rules = append(f.rules, r); len(f.rules) > maxPatterns+strings.Count(droppings, "\n") {
			return nil, fmt.Errorf("%w: %s may have %d patterns", ErrTooLarge, IgnoreName, maxPatterns)
		}
	}
	return f, nil
}

func isInGit(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

// admits reports whether a path belongs, which it does not if a folder above it is left out.
func (f *filter) admits(name string, isDir bool) bool {
	if !isDir {
		return f.judge(name, false)
	}
	verdict, known := f.folders[name]
	if !known {
		verdict = f.judge(name, true)
		f.folders[name] = verdict
	}
	return verdict
}

func (f *filter) judge(name string, isDir bool) bool {
	switch rest, inModules := strings.CutPrefix(name, modulesDir+"/"); {
	case isInGit(name) || name == SignatureName:
		return false
	case inModules:
		// A module must stay whole, to keep its hash.
		hash, _, _ := strings.Cut(rest, "/")
		return isHash(hash)
	case name == IgnoreName || name == modulesDir || name == path.Dir(modulesDir):
		return true
	case strings.HasPrefix(name, path.Dir(modulesDir)+"/"):
		return false
	case path.Dir(name) != "." && !f.admits(path.Dir(name), true):
		return false
	}
	if last := f.lastMatch(name, isDir); last != nil && !last.keep {
		return false
	}
	return !isDir || !f.isState(name) || f.insists(name, true, "a state folder")
}

func (f *filter) isState(dir string) bool {
	return f.exists(path.Join(dir, "state.db")) || f.exists(path.Join(dir, "cluster/member.json"))
}

// admitsKey is for a file that is a private key.
func (f *filter) admitsKey(name string) bool {
	return strings.HasPrefix(name, modulesDir+"/") || f.insists(name, false, "a private key")
}

// insists reports whether the ignore file asks for just this path, with no wildcard. If not, it notes that it is left out.
func (f *filter) insists(name string, isDir bool, what string) bool {
	if last := f.lastMatch(name, isDir); last != nil && strings.TrimPrefix(path.Join(last.parts...), "**/") == name {
		return last.keep
	}
	f.notes = append(f.notes, fmt.Sprintf("%s is left out, since it looks like %s; to ship it, add !/%[1]s to %[3]s", name, what, IgnoreName))
	return false
}

func (f *filter) lastMatch(name string, isDir bool) *rule {
	parts := strings.Split(name, "/")
	for i := len(f.rules) - 1; i >= 0; i-- {
		if r := &f.rules[i]; (isDir || !r.foldersOnly) && r.matches(parts) {
			return r
		}
	}
	return nil
}

// rule is one line of an ignore file.
type rule struct {
	parts       []string
	keep        bool
	foldersOnly bool
}

func parseRule(line string) (r rule, err error) {
	line, r.keep = strings.CutPrefix(line, "!")
	line, r.foldersOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*"
	}
	line = strings.ReplaceAll(strings.TrimPrefix(line, "/"), "[!", "[^")
	r.parts = strings.Split(line, "/")
	_, err = path.Match(line, "")
	return r, err
}

// matches returns only to the latest "**", so its work is bounded however many there are.
func (r *rule) matches(parts []string) bool {
	p, star, resume := 0, -1, 0
	for n := 0; n < len(parts); {
		switch {
		case p < len(r.parts) && r.parts[p] == "**":
			star, resume = p, n
			p++
		case p < len(r.parts) && matchName(r.parts[p], parts[n]):
			p, n = p+1, n+1
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return p == len(r.parts)
}

func matchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
