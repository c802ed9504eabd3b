package eval

import (
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/decl"
)

// Dependencies says which inputs a site's statement rests on. It evaluates the statement again, and
// those around it, and keeps nothing. Of a site that a hold has taken away it knows only what encloses that.
func (e *Evaluator) Dependencies(at *decl.Site) (found []decl.Dependency) {
	e.renewBudget()
	for _, s := range e.sitesAlong(at) {
		outer := e.beginRun(s, "")
		for _, part := range partsOf(s) {
			// Each part reads afresh, while the calls of built-ins are counted as in one run.
			e.serial++
			e.current.id, e.origins = e.serial, e.origins[:e.current.origins]
			if !s.standsIn {
				e.eval(part.expr, scope{frame: s.frame})
			}
			settings := settingSearch{evaluator: e, seen: map[*cell]bool{}}
			settings.visit(part.expr, s.frame)
			for _, input := range append(spell(e.origins[e.current.origins:]), settings.found...) {
				found = append(found, decl.Dependency{Input: input, Field: part.field})
			}
		}
		e.reads, e.origins, e.current = e.reads[:e.current.reads], e.origins[:e.current.origins], outer
	}
	return found
}

// sitesAlong lists the sites from a module down to at, as far as they exist. It goes by keys, since at may be from before a reload.
func (e *Evaluator) sitesAlong(at *decl.Site) []*site {
	var keys []string
	for ; at != nil; at = at.Parent {
		keys = append(keys, at.Key)
	}
	var along []*site
	around := &site{}
	for _, module := range e.modules {
		around.children = append(around.children, module.site)
	}
	for _, key := range slices.Backward(keys) {
		if around = e.childOf(around, key); around == nil {
			break
		}
		along = append(along, around)
	}
	return along
}

func (e *Evaluator) childOf(parent *site, key string) *site {
	if i := slices.IndexFunc(parent.children, func(s *site) bool { return s.Key == key }); i >= 0 {
		return parent.children[i]
	}
	if parent.pruned {
		return e.standIn(parent, key)
	}
	return nil
}

// statementPart is an expression of a statement. It has no field if it decides what the statement declares.
type statementPart struct {
	field string
	expr  ir.Expr
}

// partsOf leaves out an instance's arguments, which count only where they are used.
func partsOf(s *site) []statementPart {
	switch stmt := s.stmt.(type) {
	case *ir.If:
		return []statementPart{{expr: stmt.Cond}}
	case *ir.For:
		return []statementPart{{expr: stmt.Over}}
	case *ir.Resource:
		parts := []statementPart{{expr: stmt.Name}}
		for _, field := range stmt.Fields {
			if field.Role != ir.Argument {
				parts = append(parts, statementPart{field.Name, field.Value})
			}
		}
		return parts
	}
	return nil
}

// spell names inputs as a program does.
func spell(origins []origin) (names []string) {
	for _, o := range (&trace{origins: origins}).collect(nil, map[origin]bool{}) {
		switch {
		case o.input != nil && o.input.concealed:
			function, _, _ := strings.Cut(o.input.Source.String(), "(")
			names = append(names, function+"(a secret)")
		case o.input != nil:
			names = append(names, o.input.Source.String())
		case o.read.of.Kind != "":
			names = append(names, "@"+o.read.of.String())
		}
	}
	return names
}

// settingSearch finds the node's labels, variables and name in an expression. They are fixed
// for an evaluation, so nothing traces them. It looks in every branch, taken or not.
type settingSearch struct {
	evaluator *Evaluator
	seen      map[*cell]bool
	found     []string
}

func settingName(x ir.Expr) string {
	switch x := x.(type) {
	case *ir.Vars:
		return "vars"
	case *ir.Builtin:
		if name := strings.TrimPrefix(x.Name, "std."); name == "host.labels" || name == "host.name" {
			return name
		}
	}
	return ""
}

func (s *settingSearch) visit(x ir.Expr, in *frame) {
	if name := settingName(x); name != "" {
		s.found = append(s.found, name)
	}
	switch x := x.(type) {
	case *ir.Load:
		s.follow(x.Var, in)
	case *ir.Index:
		if key, isConstant := x.Key.(*ir.Const); isConstant && settingName(x.Of) != "" {
			s.found = append(s.found, settingName(x.Of)+"["+key.Value.String()+"]")
			return
		}
	}
	for _, part := range ir.Parts(x) {
		s.visit(part, in)
	}
}

func (s *settingSearch) follow(v *ir.Var, in *frame) {
	if v.Block == nil {
		return
	}
	f := s.evaluator.frameOf(v, in)
	c := &f.cells[v.Slot]
	if s.seen[c] {
		return
	}
	switch s.seen[c] = true; {
	case c.expr != nil:
		s.visit(c.expr, c.frame)
	case f.loop != nil:
		s.visit(f.loop.stmt.(*ir.For).Over, f.loop.frame)
	}
}
