package promise

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Package is one of tend's packages, with its types.
type Package struct {
	*types.Package
	Files []*ast.File
	Info  *types.Info
}

// Source has packages by their import paths.
type Source map[string]*Package

type listed struct {
	ImportPath, Dir, Export string
	GoFiles, Imports        []string
}

func goList(t *testing.T, args ...string) (all []listed) {
	t.Helper()
	command := exec.Command("go", append([]string{"list", "-json=ImportPath,Dir,Export,GoFiles,Imports"}, args...)...)
	// The integration tests build without cgo, so the build cache has all this.
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := command.Output()
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		all = append(all, listed{})
		err = decoder.Decode(&all[len(all)-1])
	}
	if err != nil {
		t.Fatal("go list:", err)
	}
	return all
}

func isOwn(path string) bool { return path == "tend" || strings.HasPrefix(path, "tend/") }

// Load reads the packages that a pattern names, and those of tend's that they import.
func Load(t *testing.T, pattern string) Source {
	t.Helper()
	own := slices.DeleteFunc(goList(t, "-deps", pattern), func(p listed) bool { return !isOwn(p.ImportPath) || len(p.GoFiles) == 0 })
	var imported []string
	for _, p := range own {
		imported = append(imported, slices.DeleteFunc(p.Imports, isOwn)...)
	}
	slices.Sort(imported)
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export"}, slices.Compact(imported)...)...) {
		exports[p.ImportPath] = p.Export
	}
	positions, source := token.NewFileSet(), Source{}
	compiled := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	config := types.Config{Importer: ownFirst{source, compiled}}
	// go list gives a package after all that it imports.
	for _, one := range own {
		p := &Package{Info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{},
			Uses: map[*ast.Ident]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
		}}
		// Reading the folder tells the test cache of a new file.
		_, err := os.ReadDir(one.Dir)
		for _, name := range one.GoFiles {
			file, fault := parser.ParseFile(positions, filepath.Join(one.Dir, name), nil, parser.SkipObjectResolution)
			p.Files, err = append(p.Files, file), cmp.Or(err, fault)
		}
		if err == nil {
			p.Package, err = config.Check(one.ImportPath, positions, p.Files, p.Info)
		}
		if err != nil {
			t.Fatal(err)
		}
		source[one.ImportPath] = p
	}
	return source
}

type ownFirst struct {
	own    Source
	others types.Importer
}

func (i ownFirst) Import(path string) (*types.Package, error) {
	if p := i.own[path]; p != nil {
		return p.Package, nil
	}
	return i.others.Import(path)
}

// Find gives what a name such as history.Event stands for. The package is named by the end of its path, so it may move.
func (s Source) Find(t *testing.T, name string) (found types.Object) {
	t.Helper()
	suffix, member, _ := strings.Cut(name, ".")
	for path, p := range s {
		if object := p.Scope().Lookup(member); object != nil && strings.HasSuffix(path, "/"+suffix) {
			if found != nil {
				t.Fatalf("%s is in both %s and %s", name, path, found.Pkg().Path())
			}
			found = object
		}
	}
	if found == nil {
		t.Fatalf("there is no %s; if it has a new name, give this test that one", name)
	}
	return found
}

// Objects lists what the package declares at its top level.
func (p *Package) Objects() (all []types.Object) {
	for _, name := range p.Scope().Names() {
		all = append(all, p.Scope().Lookup(name))
	}
	return all
}
