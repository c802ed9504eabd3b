package api

import (
	"encoding"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"tend/internal/api/access"
	"tend/internal/model/deploy"
	"tend/internal/observe/insight"
)

type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Nullable    bool               `json:"nullable,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
}

// schemas has one for each struct, by a name such as deploy.Run.
type schemas map[string]*schema

func enum[T ~string](values ...T) *schema {
	s := &schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}

// special describes the types whose kind does not say enough.
func special(t reflect.Type) *schema {
	switch reflect.Zero(t).Interface().(type) {
	case time.Time:
		return &schema{Type: "string", Format: "date-time"}
	case encoding.TextMarshaler:
		return &schema{Type: "string", Description: "A duration, such as 30s or 1h30m."}
	case Description:
		return &schema{Type: "object"}
	case Code:
		return enum(slices.Sorted(maps.Keys(statuses()))...)
	case insight.Standing:
		return enum(insight.Standings()...)
	case access.Role:
		return enum(access.Roles()...)
	case deploy.Level:
		return enum(deploy.Advisory, deploy.SoftMandatory, deploy.HardMandatory)
	case deploy.State:
		return enum(
			deploy.Queued, deploy.Planning, deploy.PolicyCheck, deploy.AwaitingOverride, deploy.AwaitingApproval,
			deploy.RollingOut, deploy.RollingBack, deploy.Applied, deploy.RolledBack, deploy.Discarded, deploy.Errored,
		)
	}
	return nil
}

// of describes a type as encoding/json writes it.
func (known schemas) of(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s := special(t); s != nil {
		return s
	}
	switch t.Kind() {
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Float64:
		return &schema{Type: "number"}
	case reflect.Slice:
		return &schema{Type: "array", Items: known.of(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: known.of(t.Elem())}
	case reflect.Struct:
		name := path.Base(t.PkgPath()) + "." + t.Name()
		if known[name] == nil {
			// It is listed first, since it may contain itself.
			known[name] = &schema{Type: "object", Properties: map[string]*schema{}}
			known.addFields(known[name], t)
		}
		return &schema{Ref: "#/components/schemas/" + name}
	}
	return &schema{Type: "integer"}
}

func (known schemas) addFields(object *schema, t reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			known.addFields(object, field.Type)
		}
		if name == "" || name == "-" {
			continue
		}
		property := known.of(field.Type)
		if object.Properties[name] = property; options == "" {
			object.Required = append(object.Required, name)
			property.Nullable = field.Type.Kind() == reflect.Slice || field.Type.Kind() == reflect.Map
		}
	}
}
