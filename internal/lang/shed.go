package lang

import (
	"fmt"
	"path/filepath"

	"tend/internal/lang/check"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
)

// Shed frees the compiled form of the statements that the evaluation will never run again. Call it after
// a Step, while nothing else uses the Program. Any later use of that compiles it again, from the text that it has kept.
func (e *Evaluation) Shed() { e.guard(e.evaluator.Shed) }

// transcript is the resolve.Loader that gives again what another has given.
type transcript struct {
	entry   string
	modules map[string]transcribed
	imports map[importing]string
}

type transcribed struct {
	key    string
	source *diag.File
}

type importing struct{ dir, spec string }

func transcribe(resolved *resolve.Program) *transcript {
	t := &transcript{entry: resolved.Entry.Path, modules: map[string]transcribed{}, imports: map[importing]string{}}
	for _, module := range resolved.Modules {
		t.modules[module.Path] = transcribed{module.Key, module.File.Source}
		for _, stmt := range module.File.Body.Stmts {
			if stmt, ok := stmt.(*syntax.Import); ok {
				t.imports[importing{filepath.Dir(module.Path), stmt.Path.Value.Str()}] = resolved.Imports[stmt].Path
			}
		}
	}
	return t
}

func (t *transcript) Locate(dir, spec string) (string, error) {
	return t.imports[importing{dir, spec}], nil
}
func (t *transcript) Key(path string) string { return t.modules[path].key }

func (t *transcript) Read(path string) (name string, data []byte, err error) {
	source := t.modules[path].source
	return source.Name, []byte(source.Text), nil
}

// whole gives the program's code, with all its statements. Only a fault in the compiler can make it fail, and then
// it gives no code: to go on with part of a program would undo the rest.
func (p *Program) whole() (*ir.Program, diag.List) {
	if !p.code.Partial {
		return p.code, nil
	}
	var code *ir.Program
	errs := guarded(func() diag.List {
		resolved, errs := resolve.Load(p.transcript, p.transcript.entry)
		if len(errs) == 0 {
			code, errs = check.Check(resolved, p.kinds, p.runtime.builtins)
		}
		return errs
	})
	if len(errs) == 0 {
		return code, nil
	}
	return &ir.Program{}, diag.List{{Message: fmt.Sprintf("internal error: a text that has compiled once does not again: %v", errs)}}
}
