package schema

import (
	"context"
	"strings"
	"testing"

	"tend/resource"
)

type inert struct{}

func (inert) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{}, nil
}

type sound struct {
	inert
	Name string `tend:"id,name"`
	Text string `tend:"text"`
}

func TestAMistakeInAKindIsNamed(t *testing.T) {
	of := func(name string, spec resource.Spec) resource.Kind {
		return resource.Kind{Name: name, New: func() resource.Spec { return spec }}
	}
	if _, err := NewSet(of("note", &sound{})); err != nil {
		t.Fatal(err)
	}
	for want, kind := range map[string]resource.Kind{
		"kind My-Note: a name is a lower-case": of("My-Note", &sound{}),
		"has a meaning in the language":        of("for", &sound{}),
		"it has no New":                        {Name: "note"},
		"a pointer to a struct, not schema.":   of("note", sound{}),
		"a pointer to a struct, not <nil>":     of("note", nil),
		"Outputs must be a struct, not *":      {Name: "note", New: of("", &sound{}).New, Outputs: &sound{}},
		"no field has the name option":         of("note", &inert{}),
		"name option must be a string": of("note", &struct {
			inert
			Port int `tend:"port,name"`
		}{}),
		"field size: it has a tag, so it must be exported": of("note", &struct {
			sound
			size int `tend:"size"`
		}{}),
		"field Size: a name is a lower-case": of("note", &struct {
			sound
			Size int `tend:"max-size"`
		}{}),
		"field Body: another is named text too": of("note", &struct {
			sound
			Body string `tend:"text"`
		}{}),
	} {
		if _, err := NewSet(kind); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
