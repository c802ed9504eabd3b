package foreign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tend/internal/model/data"
	"tend/resource"
)

// manifest has what tend uses of a resource's manifest.
type manifest struct {
	Type      string            `json:"type"`
	Version   string            `json:"version"`
	Kind      string            `json:"kind"`
	Adapter   json.RawMessage   `json:"adapter"`
	Get       *operation        `json:"get"`
	Test      *operation        `json:"test"`
	Set       *operation        `json:"set"`
	Delete    *operation        `json:"delete"`
	ExitCodes map[string]string `json:"exitCodes"`
	Schema    struct {
		Embedded json.RawMessage `json:"embedded"`
		Command  *operation      `json:"command"`
	} `json:"schema"`

	path string
}

type operation struct {
	Executable      string            `json:"executable"`
	Args            []json.RawMessage `json:"args"`
	Input           string            `json:"input"`
	Return          string            `json:"return"`
	HandlesExist    bool              `json:"handlesExist"`
	SecurityContext string            `json:"requireSecurityContext"`
}

// readManifests reads a file with one manifest, or with a list of them under "resources".
func readManifests(path string) ([]*manifest, error) {
	text, err := readSource(path)
	if err != nil {
		return nil, err
	}
	format := data.JSON
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		format = data.YAML
	}
	v, err := format.Decode(path, strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return nil, err
	}
	list := "[" + encoded(v) + "]"
	if several := at(v, "resources"); !several.IsNull() {
		list = encoded(several)
	}
	var manifests []*manifest
	if err := json.Unmarshal([]byte(list), &manifests); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mistyped.Field, "a manifest"), mistyped.Value)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	manifests = slices.DeleteFunc(manifests, func(m *manifest) bool { return m == nil })
	for _, m := range manifests {
		m.path = path
	}
	return manifests, nil
}

func (s *dsc) variable(name string) string { return cmp.Or(s.Env[name], os.Getenv(name)) }

func (s *dsc) manifestFiles() (files []string) {
	if s.Manifest != "" {
		return []string{s.Manifest}
	}
	for _, folder := range filepath.SplitList(cmp.Or(s.variable("DSC_RESOURCE_PATH"), s.variable("PATH"))) {
		entries, _ := os.ReadDir(folder) // A folder on a search path need not exist.
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			extension := filepath.Ext(name)
			if filepath.IsAbs(folder) && slices.Contains([]string{".json", ".yaml", ".yml"}, extension) &&
				(strings.HasSuffix(name, ".dsc.resource"+extension) || strings.HasSuffix(name, ".dsc.manifests"+extension)) {
				files = append(files, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return files
}

// findManifest takes the newest version of the type. A broken manifest matters only if there is none.
func (s *dsc) findManifest() (*manifest, error) {
	var found []*manifest
	var broken error
	for _, file := range s.manifestFiles() {
		manifests, err := readManifests(file)
		broken = cmp.Or(broken, err)
		found = append(found, slices.DeleteFunc(manifests, func(m *manifest) bool { return s.Type != "" && !strings.EqualFold(m.Type, s.Type) })...)
	}
	switch {
	case len(found) == 0 && s.Manifest != "":
		return nil, cmp.Or(broken, fmt.Errorf("%s has no manifest of the type %q", s.Manifest, s.Type))
	case len(found) == 0:
		return nil, resource.Missing(errors.Join(fmt.Errorf("no manifest of the type %s is on DSC_RESOURCE_PATH, or without that on PATH", s.Type), broken))
	case len(found) > 1 && s.Type == "":
		return nil, fmt.Errorf("%s has %d resources; pick one with type", s.Manifest, len(found))
	}
	m := slices.MaxFunc(found, func(a, b *manifest) int { return slices.Compare(a.rank(), b.rank()) })
	if err := m.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	return m, nil
}

// rank orders versions, with a release after its previews.
func (m *manifest) rank() (numbers []int) {
	version, _, _ := strings.Cut(m.Version, "+")
	release, preview, _ := strings.Cut(version, "-")
	for part := range strings.SplitSeq(release, ".") {
		n, _ := strconv.Atoi(part) // What is no number comes first.
		numbers = append(numbers, n)
	}
	if preview == "" {
		return append(numbers, 1)
	}
	return numbers
}

func (m *manifest) validate() error {
	switch {
	case m.Kind != "" && !strings.EqualFold(m.Kind, "resource") || len(m.Adapter) > 0:
		return fmt.Errorf("its kind is %s, and tend runs only plain resources", cmp.Or(m.Kind, "adapter"))
	case m.Type == "" || m.Get == nil:
		return errors.New("a manifest needs a type and a get")
	}
	for _, op := range []*operation{m.Get, m.Test, m.Set, m.Delete, m.Schema.Command} {
		switch {
		case op == nil:
		case op.Executable == "":
			return errors.New("each operation needs an executable")
		case !slices.Contains([]string{"", "stdin", "env"}, op.Input):
			return fmt.Errorf("input must be stdin or env, not %q", op.Input)
		case !slices.Contains([]string{"", "state", "stateAndDiff"}, op.Return):
			return fmt.Errorf("return must be state or stateAndDiff, not %q", op.Return)
		}
	}
	return nil
}
