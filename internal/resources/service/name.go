package service

import (
	"path"
	"slices"
	"strings"

	systemdbus "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"tend/internal/base/lazy"
	"tend/resource"
)

// unitName is a unit's whole name, with its type.
type unitName string

const longestName = 255

var namePattern = lazy.Regexp(`^[\w:.\\-]+(@[\w:.\\@-]+)?\.[a-z]+$`)

func nameOf(declared string) unitName {
	if slices.Contains([]string{
		".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap", ".slice", ".scope", ".device",
	}, path.Ext(declared)) {
		return unitName(declared)
	}
	return unitName(declared + ".service")
}

func (n unitName) validate() error {
	switch {
	case strings.HasSuffix(n.stem(), "@"):
		return &resource.FieldError{Message: "a template is not a unit", Hint: `name an instance of it, as in "getty@tty2"`}
	case len(n) > longestName:
		return resource.Invalid("", "a unit's name has at most %d characters", longestName)
	case !namePattern().MatchString(string(n)):
		return &resource.FieldError{
			Message: `a unit's name is made of letters, digits and : _ . - \ @`,
			Hint:    "systemd-escape spells other text as a name",
		}
	}
	return nil
}

func (n unitName) suffix() string { return path.Ext(string(n)) }

func (n unitName) stem() string { return strings.TrimSuffix(string(n), n.suffix()) }

func (n unitName) isService() bool { return n.suffix() == ".service" }

// prefix is the name without its instance and type.
func (n unitName) prefix() string {
	prefix, _, _ := strings.Cut(n.stem(), "@")
	return prefix
}

// files lists the names of the unit files that the unit needs in order to start.
func (n unitName) files() []string {
	stems, suffixes := []string{n.stem()}, []string{n.suffix()}
	if n.prefix() != n.stem() {
		stems = append(stems, n.prefix()+"@")
	}
	if slices.Contains([]string{".socket", ".timer", ".path"}, n.suffix()) {
		suffixes = append(suffixes, ".service")
	}
	var files []string
	for _, stem := range stems {
		for _, suffix := range suffixes {
			files = append(files, stem+suffix)
		}
	}
	return files
}

// object is the unit's path on the bus, which is also the topic of its events.
func (n unitName) object() dbus.ObjectPath {
	return managerObject + "/unit/" + dbus.ObjectPath(systemdbus.PathBusEscape(string(n)))
}
