package pkg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	// dpkgJournal holds the changes that dpkg has not yet folded into its status file.
	dpkgJournal = "/var/lib/dpkg/updates"
)

// stanza is the part of a status entry that matters here.
type stanza struct {
	name, architecture, version, provides string
	// want, flag and status are the three words of the Status field.
	want, flag, status string
	essential          bool
}

func readDpkg(status, journal string) (*inventory, error) {
	// The journal is read first: dpkg writes the status file before it empties the journal.
	var later []stanza
	for _, path := range journalFiles(journal) {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		later = append(later, parseStanzas(string(text))...)
	}
	text, err := os.ReadFile(status)
	if err != nil {
		return nil, fmt.Errorf("cannot read dpkg's database: %w", err)
	}
	return indexStanzas(append(parseStanzas(string(text)), later...)), nil
}

func journalFiles(journal string) (paths []string) {
	entries, _ := os.ReadDir(journal) // no journal is an empty one
	for _, entry := range entries {
		if strings.Trim(entry.Name(), "0123456789") == "" {
			paths = append(paths, filepath.Join(journal, entry.Name()))
		}
	}
	return paths
}

func parseStanzas(text string) (stanzas []stanza) {
	var current stanza
	for line := range strings.SplitSeq(text+"\n\n", "\n") {
		if line == "" {
			if current.name != "" {
				stanzas = append(stanzas, current)
			}
			current = stanza{}
		} else if line[0] != ' ' {
			key, value, _ := strings.Cut(line, ":")
			current.set(key, strings.TrimSpace(value))
		}
	}
	return stanzas
}

// set clones what it keeps, so that the inventory does not hold on to the whole file.
func (s *stanza) set(key, value string) {
	switch key {
	case "Package":
		s.name = strings.Clone(value)
	case "Architecture":
		s.architecture = strings.Clone(value)
	case "Version":
		s.version = strings.Clone(value)
	case "Provides":
		s.provides = strings.Clone(value)
	case "Essential", "Protected", "Important":
		s.essential = s.essential || value == "yes"
	case "Status":
		if words := strings.Fields(strings.Clone(value)); len(words) == 3 {
			s.want, s.flag, s.status = words[0], words[1], words[2]
		}
	}
}

func (s stanza) installed() installed {
	found := installed{status: s.status, version: s.version, held: s.want == "hold", essential: s.essential}
	switch {
	case s.flag == "reinstreq", s.status == "half-installed":
		found.condition, found.status = damaged, "half-installed"
	case s.status == "installed", s.status == "triggers-pending", s.status == "triggers-awaited":
		found.condition = working
	case s.status == "unpacked", s.status == "half-configured":
		found.condition = unconfigured
	case s.status == "config-files":
		found.condition = configOnly
	}
	return found
}

// indexStanzas files each package as name:architecture, and a native one by its bare name too. Later stanzas win.
func indexStanzas(stanzas []stanza) *inventory {
	var native string
	for _, s := range stanzas {
		if s.name == "dpkg" && s.installed().onDisk() {
			native = s.architecture
		}
	}
	have := newInventory()
	have.native = native
	isNative := func(s stanza) bool { return native == "" || s.architecture == native || s.architecture == "all" }
	for _, s := range stanzas {
		found := s.installed()
		if isNative(s) {
			have.packages[s.name] = found
			found.alias = true
			have.packages[s.name+":"+native] = found
		}
		have.packages[s.name+":"+s.architecture] = found
	}
	for _, s := range stanzas {
		if current := have.packages[s.name]; isNative(s) && current.condition == working && current.version == s.version {
			for item := range strings.SplitSeq(s.provides, ",") {
				if words := strings.Fields(item); len(words) > 0 {
					have.provided[words[0]] = true
				}
			}
		}
	}
	return have
}
