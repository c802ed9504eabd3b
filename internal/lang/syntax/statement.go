package syntax

import (
	"cmp"
	"slices"
)

func (p *Parser) statement() Stmt {
	first := p.peek()
	switch {
	case first.Type != identToken:
		if Precedence(first.Value) > 0 {
			p.unexpected(first, "expected a statement, found %s", "to continue an expression, the operator ends the line before")
		}
		if !p.is("@") && !p.is("[") && !p.is("(") {
			p.expected("a statement")
		}
		return p.chain()
	case p.atTest():
		return p.test()
	case p.atPlugin():
		return p.plugin()
	case p.inTest && p.second().Value == "=":
		return p.given()
	case usage(first.Value) != "" && !isArrow(p.second().Value):
		return p.keywordStatement()
	case p.arrowAhead():
		return p.chain()
	}
	return p.resource()
}

// atPlugin tells the statement from an instance of a component of that name, which has a body.
func (p *Parser) atPlugin() bool {
	if !p.is("plugin") || p.second().Type != stringToken {
		return false
	}
	ahead := p.tokens
	ahead.next()
	ahead.next()
	after := ahead.peek()
	return after.EOF() || after.Type == newlineToken || after.Value == "," || after.Value == ";" || after.Value == "}"
}

func (p *Parser) plugin() Stmt {
	start := p.offset()
	p.next()
	path := p.plainString(p.next())
	return &Plugin{p.since(start), path}
}

func isArrow(text string) bool { return text == "->" || text == "~>" }

// arrowAhead tells a chain that starts with a name from a resource.
func (p *Parser) arrowAhead() bool {
	ahead := p.tokens
	for depth := 0; depth >= 0; {
		token := ahead.next()
		switch {
		case token.EOF() || depth == 0 && (token.Value == "{" || token.Type == newlineToken):
			return false
		case depth == 0 && isArrow(token.Value):
			return true
		}
		depth += bracket(token)
	}
	return false
}

func (p *Parser) chain() Stmt {
	start := p.offset()
	chain := &Chain{Ends: []Expr{p.expr()}}
	if !isArrow(p.peek().Value) && !p.lenient {
		p.expected(`"->" or "~>"`)
	}
	for isArrow(p.peek().Value) {
		chain.Arrows = append(chain.Arrows, p.operator())
		chain.Ends = append(chain.Ends, p.expr())
	}
	chain.At = p.since(start)
	return chain
}

func (p *Parser) resource() Stmt {
	start := p.offset()
	stmt := &Resource{}
	if p.atVerb() {
		stmt.Verb = p.next().Value
	}
	stmt.Kind = p.qualified("a kind")
	kind := Text(stmt.Kind)
	switch {
	case kind == "else":
		p.fail(stmt.Kind, "this else follows no if", "")
	case p.is("="):
		p.fail(stmt.Kind, "a name is defined with let", "write let "+kind+" = …")
	case p.is("{"):
		p.fail(p.at(p.peek()), "expected a name before the brace", "write "+kind+` "name" { field = value }`)
	}
	if stmt.Name = p.expr(); p.lacks("{") {
		stmt.At = p.since(start)
		return stmt
	}
	if !p.accept("{") {
		p.unexpected(p.peek(), `expected "{", found %s`, cmp.Or(HabitHint(kind), `a resource is written kind "name" { field = value }`))
	}
	// A component may have such a name, so only a body that does not start with a field gives the habit away.
	if hint := HabitHint(kind); hint != "" && kind != Export && kind != Collect && !p.is("}") && p.second().Value != "=" {
		p.fail(stmt.Kind, "there is no "+kind+" statement", hint)
	}
	stmt.Fields = p.fieldList("}", p.field)
	stmt.At = p.since(start)
	return stmt
}

// atVerb tells an export or collect statement from an instance of a component of that name, whose own name is a variable.
func (p *Parser) atVerb() bool {
	if !p.is(Export) && !p.is(Collect) || p.second().Type != identToken {
		return false
	}
	ahead := p.tokens
	ahead.next()
	ahead.next()
	return ahead.peek().Value != "{"
}

// HabitHint translates the first word of a statement of another language. It is empty for other words.
func HabitHint(word string) string {
	switch word {
	case "var", "const", "local", "variable":
		return "a name is defined with let name = value"
	case "include", "require", "module":
		return `use import "./file.tend" as name, and declare its components`
	case "class", "define":
		return "write component name(x: int) { … }"
	case "unless":
		return "write if !condition { … }"
	case "case", "switch":
		return `write if … else if …, or look the value up in a map: {"a": 1, "b": 2}[x]`
	case "node":
		return `write if host.name == "…" { … }, or test host.labels`
	case "plugin":
		return `write plugin "./path/to/executable", alone on its line`
	case Export, Collect:
		return "write " + word + ` kind "name" { field = value }`
	}
	return ""
}

func (p *Parser) fieldList(closer string, field func() Field) []Field {
	mark := len(p.fields)
	p.separated(closer, func() {
		next := field()
		p.fields = append(p.fields, next)
	})
	fields := slices.Clone(p.fields[mark:])
	p.fields = p.fields[:mark]
	return fields
}

func (p *Parser) field() Field {
	name := p.name("a field's name")
	if p.lacks("=") {
		return Field{name, p.missing()}
	}
	if !p.accept("=") {
		hint := "write " + name.Name + " = value"
		switch name.Name {
		case "assert":
			hint = "only fields go here; a test goes in a file whose name ends in _test.tend, and `tend test` runs it"
		case "if", "for":
			hint = "only fields go here; write field = if c { a } else { null }"
		}
		p.unexpected(p.peek(), `expected "=", found %s`, hint)
	}
	return Field{name, p.expr()}
}

func (p *Parser) block() *Block {
	if p.lacks("{") {
		return &Block{At: p.missing().At}
	}
	start := p.offset()
	p.expect("{")
	stmts := p.statements(nil, true)
	p.expect("}")
	return &Block{p.since(start), stmts}
}

func (p *Parser) elseBranch() elsePart {
	if p.is("if") {
		return p.keywordStatement()
	}
	return p.block()
}

func (p *Parser) loop() Loop {
	loop := Loop{Value: new(p.name("a name for each item"))}
	if p.accept(",") {
		loop.Key, loop.Value = loop.Value, new(p.name("a name for each value"))
	}
	p.expect("in")
	loop.Over = p.expr()
	return loop
}

func (p *Parser) params(closer string) []*Param {
	var params []*Param
	p.separated(closer, func() {
		start := p.offset()
		param := &Param{Name: new(p.name("a name"))}
		if p.accept(":") {
			param.Type = p.typ()
		}
		if p.accept("=") {
			param.Default = p.expr()
		}
		param.At = p.since(start)
		params = append(params, param)
	})
	return params
}

func (p *Parser) typ() Type {
	start := p.offset()
	p.deepen()
	t := p.plainType(start)
	p.depth--
	if p.accept("?") {
		return &OptionalType{p.since(start), t}
	}
	return t
}

func (p *Parser) plainType(start int) Type {
	switch {
	case p.accept("("):
		inner := p.typ()
		p.expect(")")
		return inner
	case p.accept("["):
		elem := p.typ()
		p.expect("]")
		return &ListType{p.since(start), elem}
	case p.accept("{"):
		fields := p.params("}")
		return &RecordType{p.since(start), fields}
	case p.accept("fn"):
		p.expect("(")
		params := p.types(")")
		p.expect("->")
		result := p.typ()
		return &FuncType{p.since(start), params, result}
	}
	named := &NamedType{Name: p.qualified("a type")}
	switch {
	case p.accept("["):
		named.Args = p.types("]")
	case p.is("(") || p.is("<"):
		p.unexpected(p.peek(), "did not expect %s in a type", "write list[str] or map[str, int]")
	}
	named.At = p.since(start)
	return named
}

func (p *Parser) types(closer string) []Type {
	var list []Type
	p.separated(closer, func() {
		// A function type's parameters may be named, for the reader's sake.
		if closer == ")" && p.second().Value == ":" {
			p.name("a name")
			p.next()
		}
		list = append(list, p.typ())
	})
	return list
}
