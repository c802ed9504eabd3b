package promises

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"tend/internal/testkit/promise"
)

// words lists what no table has, and the code only spells.
func words(source promise.Source) (list promise.List) {
	for _, sort := range []struct{ title, within, pattern string }{
		{"variable", "tend/internal/", `^(TEND_[A-Z_]+)(?:=|$)`},
		{"metrics route", "/feeds", `^(GET /[a-z]+)$`},
		{"webhook header", "/feeds", `^(Webhook-[A-Za-z]+)$`},
	} {
		pattern := regexp.MustCompile(sort.pattern)
		for path, p := range source {
			if !strings.Contains(path, sort.within) || isForTests(path) {
				continue
			}
			for expression := range p.Info.Types {
				if found := pattern.FindStringSubmatch(textOf(p, expression)); found != nil {
					list.Add("%s %s", sort.title, found[1])
				}
			}
		}
	}
	for path, p := range source {
		for _, object := range p.Objects() {
			if c, ok := object.(*types.Const); ok && strings.HasSuffix(c.Type().String(), ".exitStatus") {
				list.Add("exit status %s is %s", c.Val(), strings.ToLower(strings.TrimPrefix(c.Name(), "exit")))
			}
		}
		if strings.HasSuffix(path, "/lang/syntax") {
			addSyntax(&list, p)
		}
	}
	return list
}

func isForTests(path string) bool {
	return strings.Contains(path, "/testkit/") || strings.HasSuffix(path, "test") || !strings.HasPrefix(path, "tend/internal/")
}

func textOf(p *promise.Package, expression ast.Expr) string {
	if v := p.Info.Types[expression].Value; v != nil && v.Kind() == constant.String {
		return constant.StringVal(v)
	}
	return ""
}

// addSyntax adds the words that the grammar's tags quote, and those that the parser tests a token for.
func addSyntax(list *promise.List, p *promise.Package) {
	word := regexp.MustCompile(`^[a-z]+$`)
	add := func(expressions ...ast.Expr) {
		for _, expression := range expressions {
			// It knows two words only to say that the language lacks them.
			if text := textOf(p, expression); word.MatchString(text) && text != "not" && text != "return" {
				list.Add("keyword %s", text)
			}
		}
	}
	selects := func(expression ast.Expr, name string) bool {
		selector, ok := expression.(*ast.SelectorExpr)
		return ok && selector.Sel.Name == name
	}
	for _, file := range p.Files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.Field:
				addQuoted(list, node.Tag)
			case *ast.CallExpr:
				if selects(node.Fun, "is") || selects(node.Fun, "accept") {
					add(node.Args...)
				}
			case *ast.BinaryExpr:
				if selects(node.X, "Value") {
					add(node.Y)
				}
			}
		}
	}
}

func addQuoted(list *promise.List, tag *ast.BasicLit) {
	if tag == nil {
		return
	}
	for _, found := range regexp.MustCompile(`'([a-z]+)'`).FindAllStringSubmatch(tag.Value, -1) {
		list.Add("keyword %s", found[1])
	}
}
