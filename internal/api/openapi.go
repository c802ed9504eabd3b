package api

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"tend/internal/api/access"
)

// Description is the API in OpenAPI 3.0.
type Description struct {
	OpenAPI    string                          `json:"openapi"`
	Info       map[string]string               `json:"info"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas         schemas                      `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	ID          string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Description string                `json:"description"`
	Roles       []access.Role         `json:"x-roles,omitempty"`
	Security    []map[string][]string `json:"security"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	RequestBody *content              `json:"requestBody,omitempty"`
	Responses   map[string]*content   `json:"responses"`
}

type parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description,omitempty"`
	Required    bool    `json:"required"`
	Explode     bool    `json:"explode"`
	Schema      *schema `json:"schema"`
}

type content struct {
	Description string                        `json:"description"`
	Content     map[string]map[string]*schema `json:"content"`
}

func contentOf(description, mediaType string, shape *schema) *content {
	return &content{description, map[string]map[string]*schema{mediaType: {"schema": shape}}}
}

func (s *Server) describe(context.Context, access.Grant, None) (Description, error) {
	d := Description{OpenAPI: "3.0.3", Paths: map[string]map[string]operation{}, Info: map[string]string{
		"title": "tend", "version": "1", "description": "Deploys, status and history in a tend cluster. Every voter serves this, on the cluster's port plus 2.",
	}}
	d.Components.Schemas = schemas{}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	for _, route := range s.routes() {
		method, path, _ := strings.Cut(route.pattern, " ")
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = route.operation(d.Components.Schemas)
	}
	return d, nil
}

func (r route) operation(known schemas) operation {
	o := operation{
		ID:      strings.NewReplacer(" /v1/", "_", "/", "_", ".", "_", "{", "", "}", "").Replace(strings.ToLower(r.pattern)),
		Summary: r.summary, Description: "It takes no token.", Security: []map[string][]string{},
		Responses: map[string]*content{
			"200":     contentOf("Success.", r.answerType, known.of(r.out)),
			"default": contentOf("An error.", jsonType, known.of(reflect.TypeFor[Error]())),
		},
	}
	if r.alsoAccepted {
		o.Responses["202"] = o.Responses["200"]
	}
	if r.reach != public {
		o.Roles, o.Security = r.right.Holders(), []map[string][]string{{"token": {}}}
		o.Description = "It takes the role " + anyOf(o.Roles) + ", and keeps to the token's environments."
	}
	if r.reach == wholeCluster {
		o.Description = "It takes the role " + anyOf(o.Roles) + ", and a token for all environments."
	}
	for _, part := range partsOf(r.in) {
		switch doc := part.Tag.Get("doc"); part.place {
		case archiveType:
			o.RequestBody = contentOf(doc, archiveType, &schema{Type: "string", Format: "binary"})
		case jsonType:
			o.RequestBody = contentOf(cmp.Or(doc, "Unknown fields are refused."), jsonType, known.of(part.Type))
		default:
			o.Parameters = append(o.Parameters, parameter{
				Name: part.name, In: part.place, Description: doc, Required: part.place == "path", Schema: known.of(part.Type),
				Explode: part.Type == reflect.TypeFor[Repeated](),
			})
		}
	}
	return o
}
