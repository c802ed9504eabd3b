package syntax

import (
	"strings"
	"testing"
)

func TestDocAndSpelling(t *testing.T) {
	file, errs := new(Parser).Parse("a.tend", []byte(`# About the file.

# A site.
#   Indented.
component site(
  # Where it is.
  root: str, # trailing
  mode: int = 0o7_55,
) {}
`))
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	site := file.Body.Stmts[0].(*Component)
	for _, test := range [][2]string{
		{file.Doc(site), "A site.\n  Indented."},
		{file.Doc(site.Params[0]), "Where it is."},
		{file.Doc(site.Params[1]), ""},
		{Text(site.Params[1].Default), "0o7_55"},
		{Text(At{file.Comments[4]}), "# trailing"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestSourceSize(t *testing.T) {
	_, errs := new(Parser).Parse("a.tend", make([]byte, MaxSourceSize+1))
	if len(errs) != 1 || !strings.HasPrefix(errs[0].String(), "a.tend:1:1: a source file is limited to 64 MB") {
		t.Errorf("got %v", errs)
	}
}

// FuzzParse checks that no text is passed over in silence: each statement is kept, or an error is given.
func FuzzParse(f *testing.F) {
	f.Add("let a = [x for x in {'a': 1} if x]\nif a { f \"${a}b\" { c = 1s } } else {}\n@a[b]? -> c")
	f.Add("fn f(a: {b: [int]?} = 1) -> fn(a) -> b { let c = '''\n x\n '''; c }")
	var parser Parser
	f.Fuzz(func(t *testing.T, source string) {
		file, errs := parser.Parse("a.tend", []byte(source))
		rest := []byte(file.Source.Text)
		for _, stmt := range file.Body.Stmts {
			clear(rest[stmt.Where().Start:stmt.Where().End])
		}
		for _, comment := range file.Comments {
			clear(rest[comment.Start:comment.End])
		}
		if lost := strings.Trim(string(rest), "\x00 \t\r\n,;"); lost != "" && len(errs) == 0 {
			t.Errorf("%q was lost", lost)
		}
	})
}
