// Package rules compiles policies, and judges resources and plans by them.
//
// A policy is a program that only asserts. It has none of the built-ins that
// read the host, and the evaluator gives it no input but the World.
package rules

import (
	"bytes"
	"errors"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/lang/check"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/stdlib"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
)

// Policy is a compiled policy. It never changes.
type Policy struct {
	kinds *schema.Set
	code  *ir.Program
	survey

	// Resolved and TypeOf are for describing it.
	Resolved *resolve.Program
	TypeOf   func(*syntax.Ident) *types.Type
}

// Compile checks a policy. name is for positions.
func Compile(kinds *schema.Set, name string, source []byte) (*Policy, diag.List) {
	resolved, errs := parse(name, source)
	if len(errs) > 0 {
		return nil, errs.Sorted()
	}
	library := stdlib.Modules()
	if errs = refusals(resolved.Entry.File, library); len(errs) > 0 {
		return nil, errs.Sorted()
	}
	code, typeOf, errs := check.Policy(resolved, kinds, append(library, Module()))
	if len(errs) > 0 {
		return nil, errs.Sorted()
	}
	return &Policy{kinds: kinds, code: code, survey: surveyOf(code), Resolved: resolved, TypeOf: typeOf}, nil
}

// Code gives the checked program.
func (p *Policy) Code() *ir.Program { return p.code }

// Is reports whether a source is meant as a policy: it uses the module policy, and does not define that name.
func Is(source []byte) bool {
	if !bytes.Contains(source, []byte(moduleName)) {
		return false
	}
	file, _ := new(syntax.Parser).Parse("", source)
	return IsFile(file)
}

// IsFile is Is for a source that has been parsed.
func IsFile(file *syntax.File) bool {
	selected, mentions := 0, 0
	syntax.Inspect(file.Body, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.Member:
			if of, ok := node.Of.(*syntax.Ident); ok && of.Name == moduleName {
				selected++
			}
		case *syntax.Import:
			if resolve.Alias(node).Name == moduleName {
				mentions++
			}
		case *syntax.Ident:
			if node.Name == moduleName {
				mentions++
			}
		}
	})
	return selected > 0 && selected == mentions
}

// lone is the resolve.Loader of a policy, which never touches the disk.
type lone struct {
	name   string
	source []byte
}

func (lone) Key(string) string                     { return "" }
func (l lone) Read(string) (string, []byte, error) { return l.name, l.source, nil }

func (lone) Locate(string, string) (string, error) {
	return "", errors.New("a policy is one file, and imports nothing")
}

func parse(name string, source []byte) (*resolve.Program, diag.List) {
	return resolve.Load(lone{name, source}, "/policy.tend")
}

// refusals lists what a program may have, and a policy may not.
func refusals(file *syntax.File, library []builtin.Module) (errs diag.List) {
	refuse := func(node syntax.Node, hint, format string, args ...any) {
		d := diag.Errorf(node.Where(), format, args...)
		d.Hint = hint
		errs = append(errs, d)
	}
	asserts := false
	syntax.Inspect(file.Body, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.Assert:
			asserts = true
		case *syntax.Resource, *syntax.Chain, *syntax.Component, *syntax.TypeDef:
			refuse(node, "it takes let, fn, for, if and assert", "a policy declares nothing")
		case syntax.Expr:
			if module, name := builtinOf(node); readsHost(library, module, name) {
				refuse(node, "of the node it sees host.name, host.labels and policy.environment", "a policy cannot read the host")
			}
		}
	})
	if !asserts && errs == nil {
		errs = append(errs, diag.Errorf(diag.Span{File: file.Source}, "this policy has no assert, so it could never fail"))
	}
	return errs
}

// builtinOf gives the built-in that an expression may name. The name is empty if it names none.
func builtinOf(e syntax.Expr) (module, name string) {
	switch e := e.(type) {
	case *syntax.Ident:
		if e.Binding == nil {
			return "", e.Name
		}
	case *syntax.Member:
		if outer, prefix := builtinOf(e.Of); outer == "" && prefix == "std" {
			return "", e.Name.Name
		} else if outer == "" && prefix != "" {
			return prefix, e.Name.Name
		}
	}
	return "", ""
}

// readsHost is for a clear message at once. What it misses fails when it is evaluated.
func readsHost(library []builtin.Module, module, name string) bool {
	switch module {
	case "fs", "net", "time", "sys", "secret", "cluster":
	case "host":
		return name != "name" && name != "labels"
	default:
		if name != "template" && name != "load" && name != "layers" {
			return false
		}
	}
	return slices.ContainsFunc(library, func(m builtin.Module) bool {
		return m.Name == module && slices.ContainsFunc(m.Funcs, func(fn *builtin.Func) bool { return fn.Name == name })
	})
}
