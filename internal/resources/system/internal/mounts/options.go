package mounts

import (
	"slices"
	"strconv"
	"strings"
)

// SplitOptions parts a list of options at the commas that are outside quotes.
func SplitOptions(list string) (options []string) {
	start, quoted := 0, false
	for i := range len(list) + 1 {
		if i == len(list) || list[i] == ',' && !quoted {
			options, start = append(options, list[start:i]), i+1
		} else if list[i] == '"' {
			quoted = !quoted
		}
	}
	return options
}

// IsBind reports whether options ask for a bind mount.
func IsBind(options []string) bool {
	return slices.Contains(options, "bind") || slices.Contains(options, "rbind")
}

// flag is the spellings of a setting that every mount has. The first holds when none is named.
type flag []string

// flags lists those that the table always shows, so that an option which is left out can be told to be off.
func flags() []flag {
	return []flag{
		{"rw", "ro"}, {"suid", "nosuid"}, {"dev", "nodev"}, {"exec", "noexec"},
		{"relatime", "noatime", "strictatime"}, {"diratime", "nodiratime"}, {"symfollow", "nosymfollow"},
		{"async", "sync"}, {"nolazytime", "lazytime"},
	}
}

// perMount counts the flags that a bind mount has for itself.
const perMount = 7

// declared gives the last spelling that options name or imply.
func (f flag) declared(options []string) (spelling string) {
	for _, option := range options {
		implied := []string{option}
		switch option {
		case "user", "users":
			implied = []string{"noexec", "nosuid", "nodev"}
		case "owner", "group":
			implied = []string{"nosuid", "nodev"}
		case "atime":
			implied = []string{"relatime"}
		}
		if at := slices.IndexFunc(implied, func(name string) bool { return slices.Contains(f, name) }); at >= 0 {
			spelling = implied[at]
		}
	}
	return spelling
}

func (f flag) shown(m *Mount) string {
	if at := slices.IndexFunc(m.Options, func(option string) bool { return slices.Contains(f, option) }); at >= 0 {
		return m.Options[at]
	}
	if f[0] == "relatime" {
		return "strictatime" // the table has no word for it
	}
	return f[0]
}

// Flags spells out all of a mount's flags.
func (m *Mount) Flags() (all []string) {
	for _, f := range flags() {
		all = append(all, f.shown(m))
	}
	return all
}

// isForFilesystem is false for flags, and for options that speak to mount(8), its helpers or the boot.
func isForFilesystem(option string) bool {
	name, _, _ := strings.Cut(option, "=")
	const others = " defaults auto noauto nofail _netdev user users nouser owner group comment loop offset sizelimit atime " +
		"norelatime nostrictatime bind rbind shared rshared slave rslave private rprivate unbindable runbindable " +
		"bg fg retry credentials password pass sloppy silent loud "
	return !strings.Contains(others, " "+name+" ") && !strings.HasPrefix(strings.ToLower(name), "x-") &&
		!slices.ContainsFunc(flags(), func(f flag) bool { return slices.Contains(f, option) })
}

// Setting is one option that should be in force, and how the table has it.
type Setting struct {
	Want string
	// Shown is empty where the table says nothing, as it does of most defaults.
	Shown string
	Flag  bool
}

// Settings sets declared options beside a mount's. For a bind mount, inherited is the mount that it was made from.
func (m *Mount) Settings(options []string, inherited *Mount) (settings []Setting) {
	bind := IsBind(options)
	for i, f := range flags() {
		s := Setting{Want: f.declared(options), Shown: f.shown(m), Flag: true}
		switch {
		case bind && i >= perMount:
			continue
		case s.Want != "":
		case bind && inherited != nil && f.shown(inherited) == s.Shown, f[0] == "rw" && isReadOnlyType(m.Type):
			s.Want = s.Shown
		default:
			s.Want = f[0]
		}
		settings = append(settings, s)
	}
	for i, option := range options {
		sameName := func(other string) bool { return nameOf(other) == nameOf(option) && isForFilesystem(other) }
		if bind || !isForFilesystem(option) || slices.ContainsFunc(options[i+1:], sameName) {
			continue
		}
		s := Setting{Want: option}
		if at := slices.IndexFunc(m.Options, sameName); at >= 0 {
			s.Shown = m.Options[at]
		}
		settings = append(settings, s)
	}
	return settings
}

func isReadOnlyType(name string) bool {
	return name == "iso9660" || name == "squashfs" || name == "erofs" || name == "cramfs"
}

// nameOf is the same for an option, its opposite and its other values.
func nameOf(option string) string {
	name, _, _ := strings.Cut(option, "=")
	switch name {
	case "nfsvers":
		return "vers"
	case "hard":
		return "soft"
	}
	return strings.TrimPrefix(name, "no")
}

// Agrees reports whether the table shows the option, in its own spelling or a known one.
func (s Setting) Agrees() bool {
	name, want, valued := strings.Cut(s.Want, "=")
	_, shown, _ := strings.Cut(s.Shown, "=")
	want, shown = strings.Trim(want, `"`), strings.Trim(shown, `"`)
	switch {
	case s.Shown == "" || !valued:
		return s.Want == s.Shown
	case nameOf(name) == "vers":
		return want == shown || strings.HasPrefix(shown, want+".")
	case name == "subvol":
		return strings.Trim(want, "/") == strings.Trim(shown, "/")
	}
	a, isNumber := amount(want)
	b, isNumberToo := amount(shown)
	return want == shown || isNumber && isNumberToo && a == b
}

// Contradicts reports whether the table certainly shows something else, and not just a spelling that we do not know.
func (s Setting) Contradicts() bool {
	if s.Shown == "" || s.Agrees() {
		return false
	}
	_, want, valued := strings.Cut(s.Want, "=")
	_, shown, _ := strings.Cut(s.Shown, "=")
	_, isNumber := amount(want)
	_, isNumberToo := amount(shown)
	// A word may stand for a number, as a user's name or 50% does, or be short for another word.
	return !valued || isNumber || !isNumberToo && !strings.HasPrefix(shown, want)
}

// amount reads a number with a binary suffix. Leading zeros count for nothing, so modes compare too.
func amount(text string) (uint64, bool) {
	const suffixes, bitsEach = "kmgtp", 10
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, suffixes)
	n, err := strconv.ParseUint(digits, 10, 64)
	if suffix := text[len(digits):]; suffix != "" {
		n <<= bitsEach * (1 + strings.IndexByte(suffixes, suffix[0]))
	}
	return n, err == nil
}
