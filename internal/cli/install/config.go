package install

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Setting is one that the config file is to have.
type Setting struct {
	// Table is "label", "var" or empty.
	Table string `json:"table,omitempty"`
	Key   string `json:"key"`
	Value string `json:"value"`
	// IsDefault is set if another value will do.
	IsDefault bool `json:"is_default,omitempty"`
}

func (s Setting) String() string { return strings.TrimPrefix(s.Table+"."+s.Key, ".") }

// table is loosely typed, since the file may hold any flag of the daemon.
type table = map[string]any

// withSettings adds to a config file what it lacks, and keeps its comments. It changes a value only with overwrite.
// Then, or if the file's layout leaves no place for a line, the whole file is written anew.
func withSettings(text []byte, wanted []Setting, overwrite bool) (_ []byte, anew bool, err error) {
	whole, edited := table{}, bytes.TrimPrefix(text, []byte("\uFEFF"))
	if err := toml.Unmarshal(edited, &whole); err != nil {
		return nil, false, fmt.Errorf("%s: %w", ConfigPath, err)
	}
	var differing []string
	for _, s := range slices.Backward(wanted) {
		place, key, err := s.placeIn(whole)
		if err != nil {
			return nil, false, err
		}
		switch old, found := place[key]; {
		case !found:
			if edited, err = s.addTo(edited); err != nil {
				return nil, false, err
			}
			text = edited
		case s.IsDefault || fmt.Sprint(old) == s.Value:
			continue
		default:
			differing = slices.Insert(differing, 0, s.String())
		}
		place[key] = s.Value
	}
	if len(differing) > 0 && !overwrite {
		return nil, false, fmt.Errorf("%s has another value for %s; to replace it, use --overwrite", ConfigPath, strings.Join(differing, ", "))
	}
	rewritten, err := toml.Marshal(whole)
	if len(differing) == 0 && bytes.Equal(canonical(edited), rewritten) {
		return text, false, nil
	}
	return rewritten, true, err
}

// canonical gives nil for what is not TOML.
func canonical(text []byte) []byte {
	whole := table{}
	if toml.Unmarshal(text, &whole) != nil {
		return nil
	}
	text, _ = toml.Marshal(whole)
	return text
}

// placeIn finds where the setting is, however the file spells it, or else where it belongs.
func (s Setting) placeIn(whole table) (place table, key string, err error) {
	if s.Table != "" {
		if whole[s.Table] == nil {
			whole[s.Table] = table{}
		}
		place, isTable := whole[s.Table].(table)
		if !isTable {
			return nil, "", fmt.Errorf("cannot add %s to %s, where %s is not a table", s, ConfigPath, s.Table)
		}
		return place, s.Key, nil
	}
	isIt := func(name string) bool {
		return strings.ReplaceAll(name, "_", "-") == strings.ReplaceAll(s.Key, "_", "-")
	}
	for name, value := range whole {
		if isIt(name) {
			return whole, name, nil
		}
		section, _ := value.(table)
		for key := range section {
			if isIt(name + "-" + key) {
				return section, key, nil
			}
		}
	}
	return whole, s.Key, nil
}

// addTo puts the setting's line first in its table.
func (s Setting) addTo(text []byte) ([]byte, error) {
	line, err := toml.Marshal(map[string]string{s.Key: s.Value})
	if s.Table == "" {
		return slices.Concat(line, text), err
	}
	header, end := "["+s.Table+"]", 0
	for old := range bytes.Lines(text) {
		if end += len(old); bytes.HasPrefix(bytes.TrimSpace(old), []byte(header)) {
			return slices.Concat(bytes.TrimSuffix(text[:end], []byte("\n")), []byte("\n"), line, text[end:]), err
		}
	}
	return slices.Concat(text, []byte("\n"+header+"\n"), line), err
}
