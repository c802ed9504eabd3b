package syntax

// The parts of a file of tests.
type (
	// Test is `test "name" { body }`.
	Test struct {
		At
		Name *Literal
		Body *Block
	}
	// Given is `name = value`, directly in the body of a test.
	Given struct {
		At
		Field
	}
)

func (p *Parser) atTest() bool {
	if !p.Tests || p.inTest || p.depth > 0 || !p.is("test") || p.second().Type != stringToken {
		return false
	}
	ahead := p.tokens
	ahead.next()
	ahead.next()
	return ahead.peek().Value == "{"
}

func (p *Parser) test() Stmt {
	start := p.offset()
	p.expect("test")
	name := p.plainString(p.next())
	p.inTest = true
	defer func() { p.inTest = false }()
	body := p.block()
	return &Test{p.since(start), name, body}
}

func (p *Parser) given() Stmt {
	start := p.offset()
	field := p.field()
	return &Given{p.since(start), field}
}
