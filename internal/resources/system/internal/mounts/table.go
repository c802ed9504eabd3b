// Package mounts reads the kernel's mount table, and compares what is there with what is declared.
package mounts

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tend/internal/base/pathname"
)

// Mount is one line of mountinfo.
type Mount struct {
	id, parent string
	// device is major:minor, and root the folder of its filesystem that shows at Point.
	device, root string

	Point, Type, Source string
	// Options has the mount's own flags, then the filesystem's options.
	Options []string
}

// Table is all that is mounted.
type Table []Mount

// Read gives the table as it is now.
func Read() (Table, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	return Parse(string(text)), err
}

// Parse reads the text of mountinfo.
func Parse(text string) (table Table) {
	for line := range strings.Lines(text) {
		first, second, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		own, filesystem := strings.Split(first, " "), strings.Split(second, " ")
		if len(own) < 6 || len(filesystem) < 3 {
			continue
		}
		// The filesystem's own ro is left out: after a disk error, it is not drift to be repaired.
		options := slices.Concat(SplitOptions(own[5]), SplitOptions(filesystem[2])[1:])
		for i, option := range options {
			options[i] = Unescape(option)
		}
		table = append(table, Mount{
			id: own[0], parent: own[1], device: own[2], root: Unescape(own[3]), Point: Unescape(own[4]),
			Type: filesystem[0], Source: Unescape(filesystem[1]), Options: options,
		})
	}
	return table
}

// Escape writes a field of fstab.
func Escape(field string) string {
	var out strings.Builder
	for i := range len(field) {
		if c := field[i]; c <= ' ' || c == '\\' || c == '#' && i == 0 {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// Unescape reads a field of fstab or mountinfo.
func Unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	var out strings.Builder
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+3 < len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				c, i = byte(code), i+3
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

// holding gives the mount that a lookup of a path with no links ends in, or
// nil. It goes by the table alone, so a server that is down cannot stall it.
func (t Table) holding(at string) (found *Mount) {
	on := slices.DeleteFunc(slices.Clone(t), func(m Mount) bool { return !pathname.Within(at, m.Point) })
	isNext := func(m Mount) bool {
		if found != nil {
			return m.parent == found.id && m.id != found.id
		}
		return m.parent == m.id || !slices.ContainsFunc(on, func(other Mount) bool { return other.id == m.parent })
	}
	for range on {
		// Of a mount's children, the one nearest the root hides the others.
		var next *Mount
		for i, m := range on {
			if isNext(m) && (next == nil || len(m.Point) <= len(next.Point)) {
				next = &on[i]
			}
		}
		if next == nil {
			break
		}
		found = next
	}
	return found
}

// At gives what is seen mounted at a path, or nil.
func (t Table) At(at string) *Mount {
	if m := t.holding(at); m != nil && m.Point == at {
		return m
	}
	resolved, err := filepath.EvalSymlinks(at)
	if m := t.holding(resolved); err == nil && m != nil && m.Point == resolved {
		return m
	}
	return nil
}

// Origin gives a path elsewhere that shows the same as m, and was there first, as the source of a bind mount was.
func (t Table) Origin(m *Mount) (string, bool) {
	for _, other := range t {
		if other.id == m.id {
			break
		}
		if other.device != m.device || other.Point == m.Point || !pathname.Within(m.root, other.root) {
			continue
		}
		at := path.Join(other.Point, strings.TrimPrefix(m.root, other.root))
		if seen := t.holding(at); seen != nil && (seen.id == other.id || seen.id == m.id) {
			return at, true
		}
	}
	return "", false
}

// Inherited gives the mount that m, a bind mount of source, took its flags from, or nil.
func (t Table) Inherited(source string, m *Mount) *Mount {
	if resolved, err := filepath.EvalSymlinks(source); err == nil {
		source = resolved
	}
	// A path may be bound onto itself.
	return slices.DeleteFunc(slices.Clone(t), func(other Mount) bool { return other.id == m.id }).holding(source)
}
