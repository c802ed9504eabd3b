// Package edit provides the kinds that manage a part of a file: line, block, setting and hosts_entry.
package edit

import (
	"context"
	"fmt"

	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
)

// Kinds gives the line, block, setting and hosts_entry kinds, which edit through editor.
func Kinds(editor *textedit.Editor) []resource.Kind {
	shared := part{State: present, editor: editor}
	return []resource.Kind{
		{Name: "line", Doc: lineDoc, Example: lineExample, New: func() resource.Spec {
			return &line{filePart: filePart{part: shared}}
		}},
		{Name: "block", Doc: blockDoc, Example: blockExample, New: func() resource.Spec {
			return &block{filePart: filePart{part: shared}, Comment: "#"}
		}},
		{Name: "setting", Doc: settingDoc, Example: settingExample, New: func() resource.Spec {
			return &setting{filePart: filePart{part: shared}}
		}},
		{Name: "hosts_entry", Doc: hostsDoc, Example: hostsExample, New: func() resource.Spec {
			return &hostsEntry{part: shared, Path: "/etc/hosts"}
		}},
	}
}

// part is what all the kinds have.
type part struct {
	State     string           `tend:"state" enum:"present,absent" doc:"Whether the file holds it."`
	Create    bool             `tend:"create" doc:"Make the file if it is missing. Otherwise that is an error, since a mistyped path or a package that is not installed yet is the likelier cause."`
	Validator resource.Command `tend:"validate" doc:"A command that must succeed on the file, with all its edits, before it is put in place. {} stands for the path of the candidate."`

	editor *textedit.Editor
}

func (p *part) target(path string) textedit.Target {
	// What only removes is content with a missing file, and never writes one.
	return textedit.Target{Path: path, Create: p.Create || p.State == absent, Removes: p.State == absent, Validate: p.Validator}
}

func (p *part) faults() textedit.Faults {
	return textedit.Faults{safefile.ValidateCommand(p.Validator)}
}

func (p *part) Stop(_ context.Context, env *resource.Env) error {
	p.editor.Forget(env.ID)
	return nil
}

// filePart is a part of a file that the program names.
type filePart struct {
	Path string `tend:"path,required,path" doc:"The file to edit."`
	part
}

func (f *filePart) Watches() []resource.Watch { return f.target(f.Path).Watches() }

func (f *filePart) Scheduling() resource.Scheduling { return f.target(f.Path).Scheduling() }

// claim names a part of a file. It has no name while the path is unknown.
func claim(class, what, path string) resource.Claim {
	if path == "" {
		return resource.Claim{Class: class}
	}
	return resource.Claim{Class: class, Name: fmt.Sprintf("%s in %s", what, path)}
}
