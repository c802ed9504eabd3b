// Package wire is the protocol between tend and a plugin, as docs/plugins.md describes it.
package wire

import "encoding/json"

// Protocol is the version that this tend speaks.
const Protocol = 1

// The operations.
const (
	Schema    = "schema"
	Watch     = "watch"
	Check     = "check"
	Apply     = "apply"
	Capture   = "capture"
	Inventory = "inventory"
)

// Request is one line of a plugin's standard input. A plugin ignores the keys that it does not know.
type Request struct {
	ID       int    `json:"id"`
	Op       string `json:"op"`
	Protocol int    `json:"protocol,omitempty"`

	Kind   string          `json:"kind,omitempty"`
	Name   string          `json:"name,omitempty"`
	Fields json.RawMessage `json:"fields,omitempty"`
	// Secrets names the fields that hold one, and Changed those that an apply is to mend.
	Secrets []string `json:"secrets,omitempty"`
	Changed []string `json:"changed,omitempty"`

	DryRun  bool `json:"dry_run"`
	Refresh bool `json:"refresh"`
	First   bool `json:"first"`
	Undo    bool `json:"undo"`

	Memo     json.RawMessage `json:"memo,omitempty"`
	Prior    json.RawMessage `json:"prior,omitempty"`
	StateDir string          `json:"state_dir,omitempty"`
	UndoDir  string          `json:"undo_dir,omitempty"`

	// Within narrows an inventory.
	Within string `json:"within,omitempty"`
}

// Answer is what a plugin writes for one request. An unknown key is an error, since a misspelt one would pass for "all is well".
type Answer struct {
	ID    int    `json:"id"`
	Error string `json:"error,omitempty"`
	// Missing and Untouched qualify an Error, as the functions of those names in package resource do.
	Missing   bool `json:"missing,omitempty"`
	Untouched bool `json:"untouched,omitempty"`

	Manifest

	Watch   []Watched       `json:"watch,omitempty"`
	Changes []Change        `json:"changes,omitempty"`
	Outputs json.RawMessage `json:"outputs,omitempty"`
	Memo    json.RawMessage `json:"memo,omitempty"`
	// Secret has the outputs and the memo kept secret.
	Secret bool `json:"secret,omitempty"`

	// A capture gives either Fields or a Prior.
	Fields json.RawMessage `json:"fields,omitempty"`
	Prior  json.RawMessage `json:"prior,omitempty"`

	Resources []Found `json:"resources,omitempty"`
}

// Watched is a path after whose events a resource is checked again.
type Watched struct {
	Path string `json:"path"`
	// Scope is one of Scopes, or empty for the first.
	Scope  string `json:"scope,omitempty"`
	Follow bool   `json:"follow,omitempty"`
}

// Scopes names each resource.Scope, in their order.
func Scopes() []string { return []string{"entry", "children", "tree"} }

// Change is one property that differs.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// Before and After are shown as a diff.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Found is one resource of an inventory.
type Found struct {
	Name   string          `json:"name"`
	Fields json.RawMessage `json:"fields,omitempty"`
}

// Manifest is the answer to Schema, and the file beside the executable.
type Manifest struct {
	Protocol int    `json:"protocol,omitempty"`
	Kinds    []Kind `json:"kinds,omitempty"`
	// Files lists what else the plugin consists of, relative to its folder.
	Files []string `json:"files,omitempty"`
}

// Kind is the schema of one kind.
type Kind struct {
	Name     string  `json:"name"`
	Doc      string  `json:"doc,omitempty"`
	Example  string  `json:"example,omitempty"`
	Identity Field   `json:"identity,omitzero"`
	Fields   []Field `json:"fields,omitempty"`
	Outputs  []Field `json:"outputs,omitempty"`

	Refresh   bool `json:"refresh,omitempty"`
	Undo      bool `json:"undo,omitempty"`
	Inventory bool `json:"inventory,omitempty"`
	Monitor   bool `json:"monitor,omitempty"`
	Collect   bool `json:"collect,omitempty"`
	// Poll and Timeout are in seconds.
	Poll    float64 `json:"poll,omitempty"`
	Timeout float64 `json:"timeout,omitempty"`
}

// Field is the schema of a field, an output or a name.
type Field struct {
	Name     string          `json:"name"`
	Type     string          `json:"type,omitempty"`
	Doc      string          `json:"doc,omitempty"`
	Required bool            `json:"required,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"`
	Enum     []string        `json:"enum,omitempty"`
	Path     bool            `json:"path,omitempty"`
	Source   bool            `json:"source,omitempty"`
	// Claims says how the resource stands to what the field names, as in "owns path" or "needs user".
	Claims []string `json:"claims,omitempty"`
}
