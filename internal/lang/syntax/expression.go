package syntax

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/model/value"
)

// Precedence tells how tightly a binary operator binds; it is 0 for anything else.
func Precedence(op string) int {
	switch op {
	case "||":
		return 1
	case "&&":
		return 2
	case "==", "!=", "<", "<=", ">", ">=", "in":
		return 3
	case "??":
		return 4
	case "+", "-":
		return 5
	case "*", "/", "%":
		return 6
	}
	return 0
}

func (p *Parser) expr() Expr { return p.binary(1) }

func (p *Parser) operator() Operator {
	token := p.next()
	return Operator{p.at(token), token.Value}
}

func (p *Parser) binary(loosest int) Expr {
	start, depth := p.offset(), p.depth
	left := p.unary()
	for level := Precedence(p.peek().Value); level >= loosest; level = Precedence(p.peek().Value) {
		p.deepen()
		op := p.operator()
		p.skipNewlines()
		right := p.binary(level + 1)
		left = &Binary{p.since(start), op, left, right}
	}
	p.depth = depth
	return left
}

func (p *Parser) unary() Expr {
	start := p.offset()
	p.deepen()
	if !p.is("!") && !p.is("-") {
		return p.postfix(start, p.primary(start))
	}
	op := p.operator()
	operand := p.unary()
	return &Unary{p.since(start), op, operand}
}

func (p *Parser) postfix(start int, e Expr) Expr {
	for ; ; p.deepen() {
		switch {
		case p.accept("."):
			name := p.name("a name")
			e = &Member{p.since(start), e, name}
		case p.accept("["):
			key := p.expr()
			if p.is(":") {
				p.unexpected(p.peek(), `expected "]", found %s`, "for a part, use list.slice or str.slice")
			}
			p.expect("]")
			e = &Index{p.since(start), e, key}
		case p.accept("("):
			args := p.fieldList(")", p.argument)
			e = &Call{p.since(start), e, args}
		default:
			return e
		}
	}
}

func (p *Parser) argument() Field {
	if after := p.second().Value; p.peek().Type == identToken && (after == "=" || after == ":") {
		return p.field()
	}
	return Field{Value: p.expr()}
}

func (p *Parser) primary(start int) Expr {
	switch p.peek().Type {
	case stringToken:
		return p.plainString(p.next())
	case headToken:
		return p.interpolation()
	case numberToken:
		return p.number()
	case identToken:
		return p.word(start)
	}
	switch {
	case p.accept("("):
		inner := p.expr()
		p.expect(")")
		return &Paren{p.since(start), inner}
	case p.accept("["):
		return p.list(start)
	case p.accept("{"):
		return p.braces(start)
	case p.accept("@"):
		return p.reference(start)
	case p.lenient:
		return p.missing()
	case p.is("/"):
		p.unexpected(p.peek(), "expected a value, found %s", "a path goes in quotes")
	}
	p.expected("a value")
	return nil
}

func (p *Parser) word(start int) Expr {
	token := p.next()
	switch {
	case token.Value == "true" || token.Value == "false":
		return &Literal{p.at(token), value.Bool(token.Value == "true")}
	case token.Value == "null":
		return &Literal{At: p.at(token)}
	case token.Value == "if":
		return p.conditional(start)
	case token.Value == "fn" && p.is("("):
		return p.lambda(start)
	case token.Value == "not" && p.peek().Type == identToken && !p.is("in") && !p.is("for") && !p.is("if"):
		p.unexpected(token, "expected a value, found %s", "")
	}
	return new(p.identOf(token))
}

func (p *Parser) reference(start int) Expr {
	ref := &Reference{Kind: p.qualified("a kind")}
	if p.lacks("[") {
		ref.Name, ref.At = p.missing(), p.since(start)
		return ref
	}
	if !p.accept("[") {
		p.unexpected(p.peek(), `expected "[", found %s`, `a reference is written @kind["name"]`)
	}
	ref.Name = p.expr()
	p.expect("]")
	ref.Optional = p.accept("?")
	ref.At = p.since(start)
	return ref
}

func (p *Parser) conditional(start int) Expr {
	e := &Conditional{Cond: p.expr()}
	if e.Then = p.scoped(); p.lacks("else") {
		e.Else, e.At = p.missing(), p.since(start)
		return e
	}
	if !p.accept("else") {
		p.fail(p.since(start), "an if that gives a value needs an else", "else { null } leaves a field unset")
	}
	if next := p.offset(); p.accept("if") {
		p.deepen()
		e.Else = p.conditional(next)
	} else {
		e.Else = p.scoped()
	}
	e.At = p.since(start)
	return e
}

func (p *Parser) scoped() Expr {
	if p.lacks("{") {
		return p.missing()
	}
	start := p.offset()
	p.expect("{")
	e := &Scoped{}
	for (p.is("let") || p.is("fn")) && p.second().Type == identToken {
		e.Defs = append(e.Defs, p.keywordStatement())
		if !p.atSeparator() && !p.is("}") {
			p.expected("the end of the line")
		}
		p.skipSeparators()
	}
	if p.is("return") && slices.Contains([]lexer.TokenType{identToken, numberToken, stringToken, headToken}, p.second().Type) {
		p.fail(p.at(p.peek()), "there is no return", "the last expression between the braces is the result")
	}
	e.Result = p.expr()
	p.skipSeparators()
	p.expect("}")
	e.At = p.since(start)
	return e
}

func (p *Parser) lambda(start int) *Lambda {
	p.expect("(")
	e := &Lambda{Params: p.params(")")}
	if p.accept("->") {
		e.Result = p.typ()
	}
	switch {
	case p.accept("=>"):
		e.Body = p.expr()
	case p.is("{") || p.lenient:
		e.Body = p.scoped()
	default:
		p.expected(`"=>" or "{"`)
	}
	e.At = p.since(start)
	return e
}

func (p *Parser) list(start int) Expr {
	if p.is("for") {
		p.fail(p.at(p.peek()), "a comprehension starts with its value", "write [f(x) for x in xs]")
	}
	var items []Expr
	var clauses []*Clause
	p.separated("]", func() {
		items = append(items, p.expr())
		if len(items) == 1 {
			clauses = p.clauses("]")
		}
	})
	if clauses != nil {
		return &Comprehension{At: p.since(start), Value: items[0], Clauses: clauses}
	}
	return &List{p.since(start), items}
}

func (p *Parser) braces(start int) Expr {
	if p.is("}") || p.peek().Type == identToken && p.second().Value == "=" || p.atHalfField() {
		fields := p.fieldList("}", p.field)
		return &Record{p.since(start), fields}
	}
	e := &Map{}
	var clauses []*Clause
	p.separated("}", func() {
		key := p.expr()
		if _, bare := key.(*Ident); !p.accept(":") && (bare || !p.accept("=")) {
			p.unexpected(p.peek(), `expected ":", found %s`, `a map is written {"key": value}, and a record {field = value}`)
		}
		e.Keys, e.Values = append(e.Keys, key), append(e.Values, p.expr())
		if len(e.Keys) == 1 {
			clauses = p.clauses("}")
		}
	})
	if e.At = p.since(start); e.Keys == nil {
		return &Record{At: e.At} // A sketch may have lost them all.
	}
	if clauses != nil {
		return &Comprehension{e.At, e.Keys[0], e.Values[0], clauses}
	}
	return e
}

// clauses reads a comprehension's loops, if there are any, up to closer.
func (p *Parser) clauses(closer string) []*Clause {
	var clauses []*Clause
	for {
		if p.peek().Type == newlineToken && p.second().Value == "for" {
			p.next()
		}
		start := p.offset()
		if !p.accept("for") {
			break
		}
		p.deepen()
		clause := &Clause{Loop: p.loop()}
		clause.At = p.since(start)
		if p.skipNewlines(); p.accept("if") {
			clause.Cond = p.expr()
			clause.At = p.since(start)
			p.skipNewlines()
		}
		clauses = append(clauses, clause)
	}
	if clauses != nil && !p.is(closer) {
		p.expected(`"` + closer + `"`)
	}
	return clauses
}
