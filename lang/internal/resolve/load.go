// Package resolve loads a program's modules, ties each name to its definition, and refuses recursion.
package resolve

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/diag"
	"tend/lang/internal/syntax"
)

// maxImportDepth ends a chain of imports that symbolic links make endless.
const maxImportDepth = 200

// Loader finds and reads modules.
type Loader interface {
	// Locate gives the absolute path of the file that an import means, the
	// same for every way to name it. dir is the folder of the importing file.
	Locate(dir, spec string) (string, error)
	// Read gives a located file's content, and the name to show for it.
	Read(path string) (name string, data []byte, err error)
}

// Program is a resolved program.
type Program struct {
	// Modules lists each after those it imports, so the entry is last.
	Modules []*Module
	// Imports gives the module that each import statement names.
	Imports map[*syntax.Import]*Module
}

// Module is one source file.
type Module struct {
	Path string
	File *syntax.File
	top  *scope
}

// Load reads the program that starts at the located file entry. After errors the result is partial.
func Load(loader Loader, entry string) (*Program, diag.List) {
	l := &loading{loader: loader, byPath: map[string]*Module{}}
	l.program = &Program{Imports: map[*syntax.Import]*Module{}}
	l.load(entry, diag.Span{})
	if len(l.errors) > 0 {
		return l.program, l.errors
	}
	return l.program, bind(l.program)
}

type loading struct {
	loader  Loader
	parser  syntax.Parser
	program *Program
	byPath  map[string]*Module
	// importing is the chain of modules whose imports are being loaded.
	importing []*Module
	errors    diag.List
}

func (l *loading) load(path string, from diag.Span) *Module {
	if module := l.byPath[path]; module != nil {
		if i := slices.Index(l.importing, module); i >= 0 {
			l.refuseCycle(l.importing[i:], from)
		}
		return module
	}
	if len(l.importing) == maxImportDepth {
		l.errors = append(l.errors, diag.Errorf(from, "imports nest more than %d deep", maxImportDepth))
		return nil
	}
	name, data, err := l.loader.Read(path)
	if err != nil {
		l.errors = append(l.errors, diag.Errorf(from, "%v", err))
		return nil
	}
	file, errs := l.parser.Parse(name, data)
	l.errors = append(l.errors, errs...)
	module := &Module{Path: path, File: file}
	l.byPath[path] = module
	l.importing = append(l.importing, module)
	for _, stmt := range file.Body.Stmts {
		if stmt, ok := stmt.(*syntax.Import); ok {
			l.follow(module, stmt)
		}
	}
	l.importing = l.importing[:len(l.importing)-1]
	l.program.Modules = append(l.program.Modules, module)
	return module
}

func (l *loading) follow(module *Module, stmt *syntax.Import) {
	path, err := l.loader.Locate(filepath.Dir(module.Path), stmt.Path.Value.Str())
	if err != nil {
		l.errors = append(l.errors, diag.Errorf(stmt.Path.Span, "%v", err))
		return
	}
	l.program.Imports[stmt] = l.load(path, stmt.Path.Span)
}

func (l *loading) refuseCycle(cycle []*Module, at diag.Span) {
	var names []string
	for _, module := range cycle {
		names = append(names, module.File.Source.Name)
	}
	l.errors = append(l.errors, diag.Diagnostic{
		Span:    at,
		Message: fmt.Sprintf("import cycle: %s -> %s", strings.Join(names, " -> "), names[0]),
		Hint:    "move what they share to a file of its own",
	})
}

// alias gives the name that an import defines: by default, that of its file or folder.
func alias(stmt *syntax.Import) *syntax.Ident {
	if stmt.Alias != nil {
		return stmt.Alias
	}
	path := strings.TrimSuffix(stmt.Path.Value.Str(), "/main.tend")
	return &syntax.Ident{At: stmt.Path.At, Name: strings.TrimSuffix(filepath.Base(path), ".tend")}
}
