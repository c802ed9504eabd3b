package system

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/mounts"
	"tend/resource"
)

// spellings holds what the mount table shows for options that are in force.
// The kernel respells, rounds and hides options in more ways than can be
// listed, so it is watched instead. The keys are sums, as an option may be secret.
type spellings map[uint64]string

func spellingsOf(settings []mounts.Setting) spellings {
	known := spellings{}
	for _, s := range settings {
		known[textedit.Sum(s.Want)] = s.Shown
	}
	return known
}

// wrong gives the settings that call for a remount.
func (l *liveMount) wrong(v view) []mounts.Setting {
	return slices.DeleteFunc(slices.Clone(v.settings), func(s mounts.Setting) bool {
		shown, known := l.spellings[textedit.Sum(s.Want)]
		switch {
		case s.Agrees():
			return true
		case known:
			return s.Shown == shown
		}
		// Where the table cannot tell, an option that the entry had is taken to be in force.
		return !s.Contradicts() && slices.Contains(l.booted, s.Want)
	})
}

// confirm learns the spellings after a remount, but for the options that it has passed over in silence.
func (l *liveMount) confirm(before, after view) error {
	wrong := l.wrong(before)
	var ignored []mounts.Setting
	for _, s := range after.settings {
		// The server or the device had its say in one that the mount was made with.
		_, known := l.spellings[textedit.Sum(s.Want)]
		negotiated := !s.Flag && !known && slices.Contains(l.booted, s.Want) && isRemote(after.mount.Source)
		if slices.Contains(wrong, s) && s.Contradicts() && !negotiated {
			ignored = append(ignored, s)
		} else {
			l.spellings[textedit.Sum(s.Want)] = s.Shown
		}
	}
	if len(ignored) == 0 {
		return nil
	}
	change := optionsChange(ignored)
	if l.env.IsSecret("options") {
		change.From, change.To = "some options", "others"
	}
	return fmt.Errorf("a remount did not change %s to %s; unmount %s, and it is mounted afresh", change.From, change.To, l.point)
}

func isRemote(source string) bool {
	return strings.Contains(source, ":") || strings.HasPrefix(source, "//")
}

func optionsChange(wrong []mounts.Setting) resource.Change {
	var from, to []string
	for _, s := range wrong {
		if to = append(to, s.Want); s.Shown != "" {
			from = append(from, s.Shown)
		}
	}
	change := resource.Change{Field: "options", To: textedit.Brief(strings.Join(to, ","))}
	if len(from) > 0 {
		change.From = textedit.Brief(strings.Join(from, ","))
	}
	return change
}
