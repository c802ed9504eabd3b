package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tend/internal/host/command"
	"tend/resource"
)

type ansible struct {
	Label       string            `tend:"label,name" doc:"Any name for the task."`
	Module      string            `tend:"module" doc:"A module of ansible-core, such as lineinfile, or the full name of a collection's, such as ansible.posix.sysctl."`
	Source      string            `tend:"source,source" doc:"The file of a module, in place of module."`
	Args        resource.Data     `tend:"args" doc:"The module's arguments, as a record or a map. They are never on a command line."`
	Collections []string          `tend:"collections,source,orone" doc:"Folders that hold an ansible_collections folder, searched before the usual ones."`
	Python      string            `tend:"python" doc:"The interpreter, which must have ansible-core; /usr/bin/python3 by default."`
	Env         map[string]string `tend:"env" doc:"Environment variables to set for the module."`
	DryRun      *bool             `tend:"dry_run" doc:"Whether the module changes nothing in check mode. By default only a Python module that declares supports_check_mode is trusted to."`
	common

	pythons *searchPaths
}

type ansibleOutputs struct {
	Result resource.Data `tend:"result" doc:"What the module last returned, less changed, failed, diff, invocation and its warnings."`
}

func (s *ansible) Validate() error {
	faults := []error{s.validate(), validateKeyed("args", s.Args), command.ValidateEnv(s.Env)}
	switch {
	case s.Module == "" && s.Source == "":
		faults = append(faults, &resource.FieldError{Message: "an ansible resource must say which module it runs", Hint: "set module or source"})
	case s.Module != "" && s.Source != "":
		faults = append(faults, resource.Invalid("source", "cannot be set together with module"))
	case s.Module != "" && !isModuleName(s.Module):
		faults = append(faults, &resource.FieldError{
			Field: "module", Message: "must be a name such as lineinfile or ansible.posix.sysctl", Hint: "for a file beside the program, use source",
		})
	}
	for _, arg := range decoded(s.Args).Entries() {
		if strings.HasPrefix(arg.Key.Str(), "_ansible_") {
			faults = append(faults, resource.Invalid("args", "the keys that begin with _ansible_ are tend's to set"))
			break
		}
	}
	return errors.Join(append(faults, s.validateBuiltin())...)
}

func isModuleName(name string) bool {
	parts := strings.Split(name, ".")
	for _, part := range parts {
		if !isIdentifier(part) {
			return false
		}
	}
	return len(parts) != 2
}

func isIdentifier(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

func (s *ansible) Watches() []resource.Watch     { return s.watches(s.Source) }
func (s *ansible) Relations() resource.Relations { return s.relations(s.Source) }
func (*ansible) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

func (s *ansible) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	t := &task{ansible: s, voice: s.voice(env), python: cmp.Or(s.Python, defaultPython())}
	if err := t.locate(ctx); err != nil {
		return resource.Plan{}, t.errorf(err)
	}
	return s.plan(ctx, env, t, t.file, fmt.Sprint(s.Args.JSON, s.Env, t.file))
}

// name is the module's own, with no collection, folder or extension.
func (s *ansible) name() string {
	if s.Source != "" {
		return strings.TrimSuffix(filepath.Base(s.Source), filepath.Ext(s.Source))
	}
	return s.Module[strings.LastIndexByte(s.Module, '.')+1:]
}
