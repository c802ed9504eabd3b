package api

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"testing"

	"tend/internal/api/access"
	"tend/internal/testkit/promise"
)

func TestPromisedRoutes(t *testing.T) {
	server := &Server{}
	description, err := server.describe(t.Context(), access.Grant{}, None{})
	if err != nil {
		t.Fatal(err)
	}
	s := speller{known: description.Components.Schemas, open: map[string]string{}}
	for _, route := range server.routes() {
		method, at, _ := strings.Cut(route.pattern, " ")
		s.operation(route.pattern, description.Paths[at][strings.ToLower(method)])
		s.Add("%s is served by voters", route.pattern)
		if route.venue >= votersOrAlone {
			s.Add("%s is served by a lone node", route.pattern)
		}
		if route.venue == anyDaemon {
			s.Add("%s is served by every member", route.pattern)
		}
	}
	for code, status := range statuses() {
		s.Add("error %s has the status %d", code, status)
	}
	s.Hold(t, "routes")
}

// speller puts the description in lines. The names of its schemas are those of Go types, and are not promised.
type speller struct {
	promise.List
	known schemas
	open  map[string]string
}

func (s *speller) operation(route string, o operation) {
	if len(o.Security) == 0 {
		s.Add("%s needs no token", route)
	} else {
		// They share a line, since one more would widen tokens that exist.
		s.Add("%s is for %v", route, slices.Sorted(slices.Values(o.Roles)))
	}
	for _, p := range o.Parameters {
		s.value(route+" "+p.In, p.Name, p.Schema, "")
	}
	bodies := map[string]*content{route + " takes": o.RequestBody, route + " gives": o.Responses["200"], "every error is": o.Responses["default"]}
	for title, body := range bodies {
		if body == nil {
			continue
		}
		for mediaType, shape := range body.Content {
			s.Add("%s %s", title, mediaType)
			s.value(title, "", shape["schema"], "")
		}
	}
}

func (s *speller) value(title, at string, shape *schema, note string) {
	if shape.Ref != "" {
		if first, within := s.open[shape.Ref]; within {
			s.Add("%s: %s like %s%s", title, at, cmp.Or(first, "."), note)
			return
		}
		s.open[shape.Ref] = at
		defer delete(s.open, shape.Ref)
		shape = s.known[path.Base(shape.Ref)]
	}
	s.Add("%s: %s %s%s", title, cmp.Or(at, "."), cmp.Or(shape.Format, shape.Type), note)
	for _, choice := range shape.Enum {
		s.Add("%s: %s may be %q", title, at, choice)
	}
	if shape.Items != nil {
		s.value(title, at+"[]", shape.Items, "")
	}
	if shape.Values != nil {
		s.value(title, at+".*", shape.Values, "")
	}
	for name, property := range shape.Properties {
		if slices.Contains(shape.Required, name) {
			s.value(title, at+"."+name, property, "")
		} else {
			s.value(title, at+"."+name, property, ", optional")
		}
	}
}
