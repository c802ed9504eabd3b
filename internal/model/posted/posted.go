// Package posted is the form in which exports and shares cross the cluster.
// What it reads was written by another node, and may be anything.
package posted

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

const version = 1

// The kinds whose resources post.
const (
	ExportKind = "export"
	ShareKind  = "share"
)

// BodyField is the field of an export resource that holds an encoded Export.
const BodyField = "body"

// ExportID gives the resource that posts an export of id.
func ExportID(id resource.ID) resource.ID {
	return resource.ID{Kind: ExportKind, Name: id.Kind + ":" + id.Name}
}

// Exported undoes ExportID, given the name.
func Exported(name string) resource.ID {
	kind, name, _ := strings.Cut(name, ":")
	return resource.ID{Kind: kind, Name: name}
}

// Export is a resource that one node offers to others.
type Export struct {
	// Fields is a record of the kind's own fields.
	Fields value.Value
	Tags   []string
	Edges  []Edge
}

// Edge ties an exported resource to one of its collector's.
type Edge struct {
	// Field is one of EdgeFields.
	Field string
	Other resource.ID
}

// EdgeFields lists the edges that cross with an export.
func EdgeFields() []string { return []string{"before", "notify", "subscribe"} }

// Encode gives the body of the export's notice. Equal exports give equal text.
func (e Export) Encode() (string, error) {
	fields, err := spell(e.Fields, 0)
	if err != nil {
		return "", err
	}
	parts := []value.Entry{value.Field("version", value.Int(version)), value.Field("fields", fields)}
	if tags := slices.Compact(slices.Sorted(slices.Values(e.Tags))); len(tags) > 0 {
		parts = append(parts, value.Field("tags", value.Strs(tags)))
	}
	var edges []value.Value
	for _, edge := range e.Edges {
		edges = append(edges, value.StrMap(map[string]string{"field": edge.Field, "kind": edge.Other.Kind, "name": edge.Other.Name}))
	}
	if slices.SortFunc(edges, value.Compare); edges != nil {
		parts = append(parts, value.Field("edges", value.List(edges...)))
	}
	return data.JSON.Encode(value.Record(parts...))
}

// DecodeExport reads the body of an export's notice.
func DecodeExport(body []byte) (e Export, err error) {
	whole, err := open(body, "fields", "tags", "edges")
	if err != nil {
		return e, err
	}
	fields, _ := whole.Field("fields")
	if e.Fields, err = unspell(fields); err != nil {
		return e, err
	}
	if e.Fields.Kind() != value.RecordKind {
		return e, errors.New("its fields are not a record")
	}
	tags, _ := whole.Field("tags")
	if !isListOf(tags, value.StrKind) {
		return e, errors.New("its tags are not a list of str")
	}
	for _, tag := range tags.Items() {
		e.Tags = append(e.Tags, tag.Str())
	}
	e.Edges, err = decodeEdges(whole)
	return e, err
}

func decodeEdges(whole value.Value) (edges []Edge, err error) {
	list, _ := whole.Field("edges")
	if !isListOf(list, value.MapKind) {
		return nil, errors.New("its edges are not a list of records")
	}
	for _, item := range list.Items() {
		text := func(key string) string {
			v, _ := item.Field(key)
			return v.Str()
		}
		edge := Edge{text("field"), resource.ID{Kind: text("kind"), Name: text("name")}}
		if !slices.Contains(EdgeFields(), edge.Field) || edge.Other.Kind == "" || edge.Other.Name == "" {
			return nil, fmt.Errorf("%s is not an edge", item)
		}
		edges = append(edges, edge)
	}
	return edges, nil
}

// isListOf takes null for an empty list.
func isListOf(v value.Value, kind value.Kind) bool {
	return v.IsNull() || v.Kind() == value.ListKind && !slices.ContainsFunc(v.Items(), func(item value.Value) bool { return item.Kind() != kind })
}

// open reads a body of this version that has no key but these.
func open(body []byte, keys ...string) (value.Value, error) {
	whole, err := data.JSON.Decode("", string(body))
	if err != nil {
		return whole, fmt.Errorf("it is not JSON: %w", err)
	}
	switch found, _ := whole.Field("version"); {
	case found.Kind() != value.IntKind:
		return whole, errors.New("it has no version")
	case found.Int() != version:
		return whole, fmt.Errorf("it has version %d of the format, and this release of tend reads version %d", found.Int(), version)
	}
	for _, entry := range whole.Entries() {
		if key := entry.Key.Str(); key != "version" && !slices.Contains(keys, key) {
			return whole, fmt.Errorf("it has the unknown key %s", entry.Key)
		}
	}
	return whole, nil
}
