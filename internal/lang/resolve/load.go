// Package resolve loads a program's modules, ties each name to its definition, and refuses recursion.
package resolve

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/modules"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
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
	// Key names a located file that has no lasting place on the disk. For any other it is "".
	Key(path string) string
}

// Program is a resolved program.
type Program struct {
	// Modules lists each after those it imports, so the entry is last, but for a test.
	Modules []*Module
	// Entry is nil if it could not be read.
	Entry *Module
	// Imports gives the module that each import statement names.
	Imports map[*syntax.Import]*Module
}

// Module is one source file.
type Module struct {
	Path string
	// Key is the same wherever the program is kept.
	Key  string
	File *syntax.File
	top  *scope
}

// Load reads and binds the program that starts at the located file entry. After errors the result is partial.
func Load(loader Loader, entry string) (*Program, diag.List) {
	program, errs := Read(loader, entry)
	if len(errs) > 0 {
		return program, errs
	}
	return program, Bind(program)
}

// Read parses entry, then any further located files, with all that they import.
func Read(loader Loader, entry string, further ...string) (*Program, diag.List) {
	return read(loader, (*syntax.Parser).Parse, entry, further)
}

// Sketch is Read for an editor: it makes the most of sources with syntax errors, and does not report those.
func Sketch(loader Loader, entry string, further ...string) (*Program, diag.List) {
	return read(loader, (*syntax.Parser).Sketch, entry, further)
}

type parseFunc func(p *syntax.Parser, name string, data []byte) (*syntax.File, diag.List)

func read(loader Loader, parse parseFunc, entry string, further []string) (*Program, diag.List) {
	l := &loading{loader: loader, parse: parse, dir: filepath.Dir(entry), byPath: map[string]*Module{}}
	l.program = &Program{Imports: map[*syntax.Import]*Module{}}
	l.program.Entry = l.load(entry, diag.Span{})
	for _, path := range further {
		l.load(path, diag.Span{})
	}
	return l.program, l.errors
}

// Needs has a module, and all that it imports, directly or not.
func (p *Program) Needs(module *Module) map[*Module]bool {
	needed := map[*Module]bool{module: true}
	for _, importer := range slices.Backward(p.Modules) {
		for _, stmt := range importer.File.Body.Stmts {
			if stmt, ok := stmt.(*syntax.Import); ok && needed[importer] {
				needed[p.Imports[stmt]] = true
			}
		}
	}
	return needed
}

type loading struct {
	loader Loader
	// dir is the folder of the entry.
	dir     string
	parser  syntax.Parser
	parse   parseFunc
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
	l.parser.Tests = strings.HasSuffix(path, sourcefiles.TestSuffix)
	file, errs := l.parse(&l.parser, name, data)
	l.errors = append(l.errors, errs...)
	module := &Module{Path: path, Key: l.key(path), File: file}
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

func (l *loading) key(path string) string {
	relative, _ := filepath.Rel(l.dir, path) // It fails only for paths that are not absolute.
	return cmp.Or(l.loader.Key(path), relative, path)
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

// Alias gives the name that an import defines: by default, that of its file or folder.
func Alias(stmt *syntax.Import) *syntax.Ident {
	if stmt.Alias != nil {
		return stmt.Alias
	}
	path := strings.TrimSuffix(modules.LocalName(stmt.Path.Value.Str()), "/main.tend")
	return &syntax.Ident{At: stmt.Path.At, Name: strings.TrimSuffix(filepath.Base(path), ".tend")}
}
