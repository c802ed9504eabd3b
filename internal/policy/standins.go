package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"tend/internal/catalog"
	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/model/desired"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	standInsName    = "policy-held.json"
	standInsVersion = 1
)

// standIns remembers across restarts the specs that are enforced in place of refused
// ones, since no program declares them any more. One that holds a secret is not written down.
type standIns struct {
	// path is empty if nothing is remembered.
	path     string
	enforced map[resource.ID]*version
	// awaited has those of the file whose resources have not come back yet.
	awaited map[resource.ID]storedSpec
	saved   []byte
	stale   bool
}

type standInsFile struct {
	Version int          `json:"version"`
	Specs   []storedSpec `json:"specs"`
}

// storedSpec has its two records in the form of an export, which keeps their very types.
type storedSpec struct {
	resource.ID
	Exporter string          `json:"exporter,omitempty"`
	Fields   json.RawMessage `json:"fields"`
	Common   json.RawMessage `json:"common,omitempty"`
}

// openStandIns takes a file that is missing or damaged for an empty one. What is refused is then only held.
func openStandIns(dir string) *standIns {
	s := &standIns{enforced: map[resource.ID]*version{}, awaited: map[resource.ID]storedSpec{}}
	if dir == "" {
		return s
	}
	s.path = filepath.Join(dir, standInsName)
	var file standInsFile
	if s.saved, _ = durable.Read(s.path); json.Unmarshal(s.saved, &file) == nil && file.Version == standInsVersion {
		for _, spec := range file.Specs {
			s.awaited[spec.ID] = spec
		}
	}
	return s
}

// recall gives, once, the spec that stood in for a resource before the restart, or nil.
func (s *standIns) recall(kinds *schema.Set, p catalog.Proposal) *desired.Spec {
	stored, found := s.awaited[p.ID]
	if !found {
		return nil
	}
	delete(s.awaited, p.ID)
	if s.stale = true; stored.Exporter != p.Exporter {
		return nil
	}
	return stored.decode(kinds, p.Wanted)
}

// forgetCollected is for a reload, which may be just what refuses them.
func (s *standIns) forgetCollected() {
	s.forget(func(spec storedSpec) bool { return spec.Exporter != "" })
}

func (s *standIns) stopWaiting() { s.forget(func(storedSpec) bool { return true }) }

func (s *standIns) forget(selects func(storedSpec) bool) {
	before := len(s.awaited)
	maps.DeleteFunc(s.awaited, func(_ resource.ID, spec storedSpec) bool { return selects(spec) })
	s.stale = s.stale || len(s.awaited) != before
}

func (s *standIns) note(id resource.ID, v *version) {
	if s.stale = s.stale || s.enforced[id] != v; v == nil {
		delete(s.enforced, id)
	} else {
		s.enforced[id] = v
	}
}

func (s *standIns) save() error {
	if s.path == "" || !s.stale {
		return nil
	}
	file := standInsFile{standInsVersion, slices.Collect(maps.Values(s.awaited))}
	for _, v := range s.enforced {
		fields, err := encodeRecord(v.spec.Fields)
		if common, commonErr := encodeRecord(v.spec.CommonFields); cmp.Or(err, commonErr) == nil {
			file.Specs = append(file.Specs, storedSpec{v.ID, v.Exporter, fields, common})
		}
	}
	slices.SortFunc(file.Specs, func(a, b storedSpec) int { return a.Compare(b.ID) })
	text, err := json.Marshal(file)
	if err == nil {
		text = salvage.Stamp(text)
	}
	if err == nil && !bytes.Equal(text, s.saved) {
		err = errors.Join(durable.MakeFolder(filepath.Dir(s.path)), durable.Write(s.path, text, 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot record what is enforced in place of what the policies refuse: %w", err)
	}
	s.saved, s.stale = text, false
	return nil
}

// encodeRecord fails for one that holds a secret.
func encodeRecord(record value.Value) (json.RawMessage, error) {
	if record.IsNull() {
		return nil, nil
	}
	text, err := posted.Export{Fields: record}.Encode()
	return json.RawMessage(text), err
}

func decodeRecord(text json.RawMessage) (value.Value, error) {
	if text == nil {
		return value.Null(), nil
	}
	export, err := posted.DecodeExport(text)
	return export.Fields, err
}

// decode gives nil for a spec that its kind no longer takes.
func (s storedSpec) decode(kinds *schema.Set, wanted *desired.Spec) *desired.Spec {
	fields, err := decodeRecord(s.Fields)
	common, commonErr := decodeRecord(s.Common)
	if cmp.Or(err, commonErr) != nil || fields.IsNull() {
		return nil
	}
	decoded, err := wanted.Kind.Decode(s.Name, fields)
	if validator, ok := decoded.(resource.Validator); ok && err == nil {
		err = validator.Validate()
	}
	settings, commonErr := kinds.DecodeCommon(common)
	if cmp.Or(err, commonErr) != nil {
		return nil
	}
	spec := new(desired.Maker).Make(wanted.Kind, s.Name, decoded, common, &settings)
	spec.Fields, spec.Ordinal = fields, wanted.Ordinal
	return spec
}
