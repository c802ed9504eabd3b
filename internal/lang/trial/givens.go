package trial

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/host/facts"
	"tend/internal/lang/builtin"
	"tend/internal/lang/rules"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// defaultName is host.name in a test that gives none.
const defaultName = "test"

// givenTypes lists what a test can give, other than the literals that are needed before it is compiled.
func givenTypes() []types.Field {
	texts, maybeTexts := types.Map(types.Str, types.Str), types.Map(types.Str, types.Optional(types.Str))
	anything := types.Map(types.Str, types.Any)
	return append([]types.Field{
		{Name: "name", Type: types.Str}, {Name: "labels", Type: texts}, {Name: "vars", Type: texts},
		{Name: "facts", Type: anything}, {Name: "files", Type: maybeTexts}, {Name: "now", Type: types.Str},
		{Name: "outputs", Type: types.Map(types.Str, anything)}, {Name: "env", Type: maybeTexts}, {Name: "secrets", Type: anything},
		{Name: "ssm", Type: maybeTexts}, {Name: "secrets_manager", Type: maybeTexts},
		{Name: "members", Type: types.List(types.Any)}, {Name: "shared", Type: types.Map(types.Str, anything)},
		{Name: "exports", Type: types.Map(types.Str, types.Map(types.Str, types.Map(types.Str, anything)))},
		{Name: "holds", Type: types.Union(types.Str, types.List(types.Str))},
		{Name: programGiven, Type: types.Str}, {Name: policyGiven, Type: types.Str}, {Name: rejectsGiven, Type: types.Str},
	}, policyGivens()...)
}

// factsType is the shape of what `tend facts --json` prints, with what the module sys samples.
func factsType() *types.Type {
	describe := func(all []facts.Fact) (fields []types.Field) {
		for _, fact := range all {
			fields = append(fields, types.Field{Name: fact.Name, Type: fact.Type})
		}
		return fields
	}
	return types.Record(append(describe(facts.Host()),
		types.Field{Name: "name", Type: types.Str},
		types.Field{Name: "labels", Type: types.Map(types.Str, types.Str)},
		types.Field{Name: "facts", Type: types.Map(types.Str, types.Any)},
		types.Field{Name: "ec2", Type: facts.EC2Type()},
		types.Field{Name: "net", Type: types.Record(describe(facts.Network())...)},
		types.Field{Name: "sys", Type: types.Record(
			types.Field{Name: "load", Type: facts.LoadType()},
			types.Field{Name: "memory", Type: facts.MemoryType()},
			types.Field{Name: "disk", Type: types.Map(types.Str, facts.DiskType())})},
	)...)
}

// give takes in one given.
func (w *world) give(name string, v value.Value, kinds *schema.Set) (err error) {
	w.givens[name] = v
	switch name {
	case "facts":
		return conforms(v, factsType(), name)
	case "files":
		w.files, err = newFiles(v, w.dir)
	case "now":
		if w.now, err = time.Parse(time.RFC3339, v.Str()); err != nil {
			return fmt.Errorf(`now is written like "2030-01-31T02:30:00Z", not %s`, v)
		}
	case "outputs":
		return w.giveOutputs(v, kinds)
	case "members":
		return w.giveMembers(v)
	case "exports":
		return w.giveExports(v, kinds)
	case "secrets":
		return checkSecrets(v)
	case "changes":
		return w.giveChanges(v)
	case "modules":
		return conforms(v, types.List(rules.ModuleType()), name)
	case "violations":
		if slices.Contains(decl.Texts(v), "") {
			return errors.New("an empty text would match every violation")
		}
	case "holds":
		if slices.Contains(w.expectedHolds(), "") {
			return errors.New("an empty text would match every hold")
		}
	}
	return err
}

func (w *world) giveOutputs(v value.Value, kinds *schema.Set) error {
	for _, byKind := range v.Entries() {
		kind := kinds.Kind(byKind.Key.Str())
		if kind == nil || kind.OutputFields == nil {
			return fmt.Errorf(`%s is not a kind with outputs; write outputs = {exec = {"id": {stdout = "…"}}}`, byKind.Key)
		}
		for _, entry := range byKind.Value.Entries() {
			name, err := kind.Canonical(entry.Key.Str())
			if err != nil {
				return err
			}
			id := resource.ID{Kind: kind.Name, Name: name}
			if err := conforms(entry.Value, kind.OutputFields.Record(), "@"+id.String()); err != nil {
				return err
			}
			w.outputs[id] = entry.Value
		}
	}
	return nil
}

func checkSecrets(v value.Value) error {
	keyPair := types.Record(types.Field{Name: "private", Type: types.Str}, types.Field{Name: "public", Type: types.Str})
	for _, entry := range v.Entries() {
		if entry.Value.Kind() != value.StrKind {
			if err := conforms(entry.Value, keyPair, "secrets."+entry.Key.Str()); err != nil {
				return err
			}
		}
	}
	return nil
}

// conforms checks a given against a type. Any part may be left out, or be null.
func conforms(v value.Value, t *types.Type, path string) error {
	switch {
	case v.IsNull(), t.Elem == nil && t.Fields == nil && t.Admits(v):
		return nil
	case t.Kind == types.OptionalKind:
		return conforms(v, t.Elem, path)
	case t.Kind == types.ListKind && v.Kind() == value.ListKind:
		for i, item := range v.Items() {
			if err := conforms(item, t.Elem, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
		return nil
	case t.Admits(v) && (t.Kind == types.MapKind || t.Kind == types.RecordKind):
		for _, entry := range v.Entries() {
			inner, err := partType(t, entry.Key.Str(), path)
			if err == nil {
				err = conforms(entry.Value, inner, path+"."+entry.Key.Str())
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("%s must be %s, not %s", path, t, v)
}

func partType(t *types.Type, key, path string) (*types.Type, error) {
	if t.Kind == types.MapKind {
		return t.Elem, nil
	}
	var names []string
	for _, field := range t.Fields {
		if names = append(names, field.Name); field.Name == key {
			return field.Type, nil
		}
	}
	return nil, fmt.Errorf("%s has no %s; %s", path, key, cmp.Or(diag.DidYouMean(key, names), "choose from "+strings.Join(names, ", ")))
}

// node describes the node. Facts that were saved from a real one bring its name and labels.
func (w *world) node() builtin.Node {
	given := func(name string) value.Value {
		if v, found := w.givens[name]; found {
			return v
		}
		v, _ := w.givens["facts"].Field(name)
		return v
	}
	return builtin.Node{Name: cmp.Or(given("name").Str(), defaultName), Labels: textMap(given("labels")), Vars: textMap(given("vars"))}
}

func textMap(v value.Value) map[string]string {
	all := map[string]string{}
	for _, entry := range v.Entries() {
		all[entry.Key.Str()] = entry.Value.Str()
	}
	return all
}

// expectedHolds lists the texts of the given holds.
func (w *world) expectedHolds() (texts []string) {
	v := w.givens["holds"]
	if v.Kind() == value.StrKind {
		return []string{v.Str()}
	}
	for _, item := range v.Items() {
		texts = append(texts, item.Str())
	}
	return texts
}
