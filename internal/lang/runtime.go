// Package lang compiles tend programs, and evaluates them to declarations that follow their inputs.
package lang

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/watch"
	"tend/internal/lang/builtin"
	"tend/internal/lang/check"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/lang/stdlib"
	"tend/internal/lang/vet"
	"tend/internal/model/diag"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/plugin"
)

// Config describes the node that programs run on.
type Config struct {
	Kinds *schema.Set
	// Plugins runs the plugins of programs. Without it they give only their schemas.
	Plugins *plugin.Host
	// Fleet is the way to the cluster. It may be nil where nothing live is read.
	Fleet *fleet.Link
	// AWS is nil unless the node asks for facts or secrets from it.
	AWS *awsconfig.Client
	// Hub may be nil: then nothing is watched, and no timer runs.
	Hub          *watch.Hub
	Name         string
	Labels, Vars map[string]string
	StateDir     string
	// FactsDirs are the folders of custom facts, and Identities the files of age keys.
	FactsDirs, Identities []string
	// ReadOnly is set when nothing may be stored, as in a plan.
	ReadOnly bool
	// Confine, if set, is the absolute folder of a program that nobody has approved. Its imports and
	// files cannot lead out of that, and what it would read of the node's files and secrets is pending.
	Confine string
	// Anonymous is for checking a program for any node: Name, Labels and Vars are pending.
	Anonymous bool
}

// Runtime holds what outlasts a reload.
type Runtime struct {
	kinds    *schema.Set
	plugins  *plugin.Host
	hub      *watch.Hub
	host     *builtin.Host
	builtins []builtin.Module
	limits   eval.Limits
}

// New makes a runtime.
func New(config Config) *Runtime {
	return &Runtime{
		kinds:    config.Kinds,
		plugins:  config.Plugins,
		hub:      config.Hub,
		builtins: stdlib.Modules(),
		limits:   eval.DefaultLimits(),
		host: &builtin.Host{
			Node:       builtin.Node{Name: config.Name, Labels: config.Labels, Vars: config.Vars, Confine: config.Confine, Anonymous: config.Anonymous},
			Fleet:      config.Fleet,
			AWS:        config.AWS,
			StateDir:   config.StateDir,
			FactsDirs:  config.FactsDirs,
			Identities: config.Identities,
			ReadOnly:   config.ReadOnly,
			Now:        time.Now,
		},
	}
}

// Program is a compiled program, or what is known of one that has errors.
type Program struct {
	runtime *Runtime
	sources *sources
	kinds   *schema.Set
	plugins []*plugin.Plugin
	digest  string
	// code is read through whole, which needs transcript.
	code       *ir.Program
	transcript *transcript
}

// Compile reads and checks the program in a file or folder. The Program is never nil.
func (r *Runtime) Compile(path string) (*Program, diag.List) {
	p := &Program{runtime: r, sources: newSources(), kinds: r.kinds, code: &ir.Program{}}
	return p, guarded(func() diag.List { return r.compile(p, path) })
}

// guarded makes a panic of the compiler's a fault of the text, so that a daemon goes on with the program that it has.
func guarded(compile func() diag.List) (faults diag.List) {
	defer func() {
		if cause := recover(); cause != nil {
			faults = diag.List{{Message: fmt.Sprintf("internal error in the compiler: %v", cause)}}
		}
	}()
	return compile()
}

func (r *Runtime) compile(p *Program, path string) diag.List {
	p.sources.confine = r.host.Confine
	// A program in the state folder is a copy, whose place there means nothing to its authors.
	if r.host.StateDir != "" && strings.HasPrefix(path, filepath.Clean(r.host.StateDir)+"/") {
		p.sources.workDir, _ = filepath.Abs(path) // Without it, names are shown in full.
	}
	resolved, errs := p.sources.load(path)
	// A program with errors has its kinds too, for an editor's sake.
	var faults diag.List
	p.kinds, p.plugins, faults = r.plug(p.sources, resolved)
	if errs = append(errs, faults...); len(errs) > 0 {
		return errs.Sorted()
	}
	code, errs := check.Check(resolved, p.kinds, r.builtins)
	if len(errs) > 0 {
		return errs.Sorted()
	}
	p.code, p.digest, p.transcript = code, p.sources.digest(p.plugins), transcribe(resolved)
	return nil
}

// Vet lists the faults that are plain from the program's literals, such as a
// missing template or a bad mode, even in the branches that this node does not take.
func (p *Program) Vet(ctx context.Context) diag.List {
	code, faults := p.whole()
	if faults != nil {
		return faults
	}
	return guarded(func() diag.List { return vet.Program(ctx, code, p.runtime.host, p.runtime.limits) })
}

// Kinds gives the built-in kinds, and those of the program's plugins, even if it has errors.
func (p *Program) Kinds() *schema.Set { return p.kinds }

// Digest names the text of the sources and of the plugins, wherever they are kept.
func (p *Program) Digest() string { return p.digest }

// Files lists the absolute path of every source that was read or looked for.
func (p *Program) Files() []string { return p.sources.files }

// Busy reports whether a source was still being written. Compiling again later may succeed.
func (p *Program) Busy() bool { return p.sources.busy }

// EmptyFiles lists the sources that have no bytes at all.
func (p *Program) EmptyFiles() []string { return p.sources.empty }
