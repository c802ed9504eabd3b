package syntax

import (
	"errors"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The statements that start with a keyword are declared here. Expressions and
// resources make up the bulk of a program, so they are parsed by hand, which
// is many times faster; so are blocks, which recover from errors.
type (
	keywordStatement struct {
		Let       *letRule       `parser:"  @@"`
		If        *ifRule        `parser:"| @@"`
		For       *forRule       `parser:"| @@"`
		Assert    *assertRule    `parser:"| @@"`
		Func      *funcRule      `parser:"| @@"`
		Component *componentRule `parser:"| @@"`
		Type      *typeRule      `parser:"| @@"`
		Import    *importRule    `parser:"| @@"`
	}
	letRule struct {
		Output bool        `parser:"('let' | @'output')"`
		Name   lexer.Token `parser:"@Ident"`
		Type   Type        `parser:"(':' @@)?"`
		Value  Expr        `parser:"'=' @@"`
	}
	ifRule struct {
		Cond Expr      `parser:"'if' @@"`
		Then blockPart `parser:"@@"`
		Else elsePart  `parser:"('else' @@)?"`
	}
	forRule struct {
		Loop loopPart  `parser:"'for' @@"`
		Body blockPart `parser:"@@"`
	}
	assertRule struct {
		Cond    Expr `parser:"'assert' @@"`
		Message Expr `parser:"(',' @@)?"`
	}
	funcRule struct {
		Name   lexer.Token `parser:"'fn' @Ident"`
		Lambda lambdaPart  `parser:"@@"`
	}
	componentRule struct {
		Name   lexer.Token `parser:"'component' @Ident"`
		Params paramsPart  `parser:"('(' @@)?"`
		Body   blockPart   `parser:"@@"`
	}
	typeRule struct {
		Name lexer.Token `parser:"'type' @Ident"`
		Type Type        `parser:"'=' @@"`
	}
	importRule struct {
		Path  lexer.Token  `parser:"'import' @String"`
		Alias *lexer.Token `parser:"('as' @Ident)?"`
	}
)

// participle tells hand-written productions apart by their interface types.
type (
	blockPart  interface{ block() *Block }
	loopPart   interface{ loop() Loop }
	paramsPart interface{ params() []*Param }
	lambdaPart interface{ lambda() *Lambda }
	elsePart   interface{ Stmt }

	paramList []*Param
)

func (b *Block) block() *Block       { return b }
func (l Loop) loop() Loop            { return l }
func (l paramList) params() []*Param { return l }
func (l *Lambda) lambda() *Lambda    { return l }

type grammar = participle.Parser[keywordStatement]

func (p *Parser) buildGrammar() *grammar {
	return participle.MustBuild[keywordStatement](
		participle.Lexer(definition{}),
		participle.UseLookahead(0),
		production(p, p.expr),
		production(p, p.typ),
		production(p, func() blockPart { return p.block() }),
		production(p, func() loopPart { return p.loop() }),
		production(p, func() paramsPart { return paramList(p.params(")")) }),
		production(p, func() lambdaPart { return p.lambda(p.offset()) }),
		production(p, p.elseBranch),
	)
}

// production runs parse on the tokens of the branch that participle is trying.
func production[T any](p *Parser, parse func() T) participle.Option {
	return participle.ParseTypeWith(func(tokens *lexer.PeekingLexer) (T, error) {
		p.tokens.at = int(tokens.RawCursor())
		result := parse()
		p.mirror.seek(tokens, p.tokens)
		return result, nil
	})
}

// usage shows how the statement with this keyword is written, or is empty for other words.
func usage(keyword string) string {
	switch keyword {
	case "let", "output":
		return keyword + " name = value"
	case "if":
		return "if condition { … }"
	case "for":
		return "for x in xs { … }"
	case "assert":
		return `assert condition, "message"`
	case "fn":
		return "fn name(x: int) => x + 1"
	case "component":
		return "component name(x: int) { … }"
	case "type":
		return "type Name = {field: str}"
	case "import":
		return `import "./file.tend" as name`
	}
	return ""
}

func (p *Parser) keywordStatement() Stmt {
	if p.grammar == nil {
		p.grammar = p.buildGrammar()
	}
	if p.mirror == nil {
		p.mirror = mirrorOf(p.tokens)
	}
	keyword := p.peek()
	p.deepen()
	p.mirror.seek(p.mirror.PeekingLexer, p.tokens)
	rule, err := p.grammar.ParseFromLexer(p.mirror.PeekingLexer, participle.AllowTrailing(true))
	p.tokens.at = int(p.mirror.RawCursor())
	p.depth--
	if err != nil {
		culprit := keyword
		if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
			culprit = &unexpected.Unexpected
		}
		p.unexpected(culprit, "did not expect %s in this "+keyword.Value, "it is written "+usage(keyword.Value))
	}
	return p.tree(rule, p.since(keyword.Pos.Offset))
}

func (p *Parser) tree(rule *keywordStatement, at At) Stmt {
	switch {
	case rule.Let != nil:
		return &Let{at, rule.Let.Output, new(p.identOf(&rule.Let.Name)), rule.Let.Type, rule.Let.Value}
	case rule.If != nil:
		return &If{at, rule.If.Cond, rule.If.Then.block(), rule.If.Else}
	case rule.For != nil:
		return &For{at, rule.For.Loop.loop(), rule.For.Body.block()}
	case rule.Assert != nil:
		return &Assert{at, rule.Assert.Cond, rule.Assert.Message}
	case rule.Func != nil:
		return &Func{at, new(p.identOf(&rule.Func.Name)), rule.Func.Lambda.lambda()}
	case rule.Type != nil:
		return &TypeDef{at, new(p.identOf(&rule.Type.Name)), rule.Type.Type}
	case rule.Component != nil:
		component := &Component{At: at, Name: new(p.identOf(&rule.Component.Name)), Body: rule.Component.Body.block()}
		if params := rule.Component.Params; params != nil {
			component.Params = params.params()
		}
		return component
	}
	stmt := &Import{At: at, Path: p.plainString(&rule.Import.Path)}
	if alias := rule.Import.Alias; alias != nil {
		stmt.Alias = new(p.identOf(alias))
	}
	return stmt
}
