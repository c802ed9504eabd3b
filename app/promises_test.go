package app

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/internal/lang"
	"tend/internal/model/confine"
	"tend/internal/model/fleet"
	"tend/internal/model/manual"
	"tend/internal/model/schema"
	"tend/internal/testkit/promise"
)

func TestPromisedLanguage(t *testing.T) {
	set, err := schema.NewSet(kinds(&fleet.Link{})...)
	if err != nil {
		t.Fatal(err)
	}
	runtime := lang.New(lang.Config{Kinds: set})
	var list promise.List
	for _, topic := range slices.Concat(manual.Kinds(set), runtime.DescribeBuiltins()) {
		switch topic.Category {
		case manual.Kind:
			promiseKind(&list, topic)
		case manual.Function:
			promiseFunction(&list, topic)
		}
	}
	for _, kind := range set.Kinds() {
		for ability, has := range map[string]bool{"acts on refreshes": kind.Refreshable, "can be undone": kind.Undoable, "takes while": kind.Withdrawable} {
			if has {
				list.Add("kind %s %s", kind.Name, ability)
			}
		}
		if kind.EffectiveFields != nil {
			for _, field := range kind.EffectiveFields.Fields {
				list.Add("kind %s shows policies %s: %s", kind.Name, field.Name, field.Type)
			}
		}
	}
	for name, rule := range confine.Rules() {
		for _, field := range rule.Harmless {
			list.Add("kind %s is collected with %s", name, field)
		}
	}
	list.Add("no program may define: %s", strings.Join(reserved(t, runtime), ", "))
	list.Hold(t, "language")
}

func promiseKind(list *promise.List, kind manual.Topic) {
	var required []string
	for _, field := range kind.Fields {
		title := "kind " + kind.Name + " field " + field.Name
		field.Type = promiseRecord(list, title, field.Type)
		if promiseField(list, title, field); field.Required {
			required = append(required, field.Name)
		}
	}
	for _, output := range kind.Outputs {
		promiseField(list, "kind "+kind.Name+" output "+output.Name, output)
	}
	// What is required shares a line, since more of it is a break.
	list.Add("kind %s requires %v", kind.Name, slices.Sorted(slices.Values(required)))
}

// promiseRecord gives each key of a record in a field's type a line of its own, since more may come. It gives the rest of the type.
func promiseRecord(list *promise.List, title, spelling string) string {
	before, rest, found := strings.Cut(spelling, "{")
	if !found {
		return spelling
	}
	keys, after, _ := strings.Cut(rest, "}")
	for key := range strings.SplitSeq(keys, ", ") {
		list.Add("%s has %s", title, key)
	}
	return before + "{…}" + after
}

func promiseFunction(list *promise.List, function manual.Topic) {
	required := 0
	for i, parameter := range function.Fields {
		if promiseField(list, fmt.Sprintf("function %s parameter %d %s", function.Name, i+1, parameter.Name), parameter); parameter.Required {
			required++
		}
	}
	if strings.HasPrefix(function.Usage, function.Name+"(") {
		list.Add("function %s requires %d, and gives %s", function.Name, required, function.Result)
	} else {
		list.Add("value %s is %s", function.Name, function.Result)
	}
}

func promiseField(list *promise.List, title string, field manual.Field) {
	if field.Default == "" {
		list.Add("%s: %s", title, field.Type)
	} else {
		list.Add("%s: %s = %s", title, field.Type, field.Default)
	}
	for _, choice := range field.Enum {
		list.Add("%s may be %q", title, choice)
	}
}

// reserved tries each keyword, and the name of each module and function, as the name of a value.
func reserved(t *testing.T, runtime *lang.Runtime) (refused []string) {
	recorded, err := os.ReadFile(filepath.Join(promise.Root(t), "promises", "words.txt"))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"std"}
	for line := range strings.Lines(string(recorded)) {
		if keyword, ok := strings.CutPrefix(strings.TrimSpace(line), "keyword "); ok {
			names = append(names, keyword)
		}
	}
	for _, topic := range runtime.DescribeBuiltins().Overview() {
		names = append(names, topic.Name)
	}
	dir := t.TempDir()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		path := filepath.Join(dir, name+".tend")
		if err := os.WriteFile(path, []byte("let "+name+" = 1\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, faults := runtime.Compile(path); len(faults) > 0 {
			refused = append(refused, name)
		}
	}
	return refused
}
