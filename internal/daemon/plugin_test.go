package daemon

import (
	"os"
	"strings"
	"testing"

	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/internal/policy"
	"tend/resource"
)

const noteKind = `{"name": "note", "undo": true, "identity": {"path": true}, "fields": [{"name": "text", "default": "none"}]}`

// withNotes gives a revision whose plugin logs its starts and applies, with its version.
func withNotes(version, program string) tree {
	return tree{
		"main.tend":         "plugin \"./notes\"\n" + program,
		"notes.schema.json": `{"protocol": 1, "kinds": [` + noteKind + `]}`,
		"notes": `#!/bin/sh
			eval "$TEND_SHELL_LIBRARY"
			printf ` + version + ` >> $ROOT/starts
			schema() { echo '` + noteKind + `'; }
			look() { cat "$name" 2>/dev/null || echo none; }
			check() { [ "$(look)" = "$field_text" ] || change text "$(look)" "$field_text"; }
			apply() { printf "` + version + `:$field_text " >> $ROOT/applied; printf %s "$field_text" > "$name"; }
			capture() { found text "$(look)"; }
			serve`,
	}
}

func TestARolledBackRevisionsPluginUndoesItsOwnWork(t *testing.T) {
	t.Parallel()
	for name, stable := range map[string]tree{"an earlier version": withNotes("1", ""), "no plugin": mainOnly("# nothing")} {
		for _, way := range []string{"at once", "after a restart"} {
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				n := newNode(t)
				n.fill(n.root, tree{"note": "theirs"})
				n.boot(stable, engine.Update{}).swap(withNotes("2", `note "$ROOT/note" { text = "ours" }`), engine.Update{Begin: 2})
				n.must(os.RemoveAll(n.Source))
				if way == "at once" {
					n.swap(stable, engine.Update{RollBack: 2})
				} else {
					n.boot(stable, engine.Update{RollBack: 2})
				}
				if got := n.read("applied"); got != "2:ours 2:theirs " || n.read("note") != "theirs" {
					t.Errorf("got the applies %q: %+v", got, n.Report())
				}
			})
		}
	}
}

func TestAnUnapprovedRevisionRunsNoPlugin(t *testing.T) {
	t.Parallel()
	const source = `note "$ROOT/note" { text = "a" }`
	n := newNode(t).boot(withNotes("1", source), engine.Update{})
	if got := n.describe(n.plan(withNotes("1", source), false)); got != "" {
		t.Errorf("the same plugin in another folder: got %s", got)
	}
	if got, want := n.describe(n.plan(withNotes("2", source), false)), `change note["/note"] plugin; unknown note["/note"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := program.CheckForFleet(t.Context(), n.Kinds, n.revision(withNotes("2", source)), ""); err != nil || n.read("starts") != "1" {
		t.Errorf("got %v, and the starts %q", err, n.read("starts"))
	}
	next := withNotes("2", `note "$ROOT/note" { text = "b" }`)
	if got, want := n.describe(n.plan(next, true)), `change note["/note"] plugin,text; drifted note["/note"]`; got != want || n.read("starts")+n.read("note") != "12a" {
		t.Errorf("once approved: got %s and the starts %q, want %s", got, n.read("starts"), want)
	}
	next["notes"] = "->/bin/sh"
	if got := n.plan(next, false).Error; !strings.Contains(got, "leads out of the revision") {
		t.Errorf("a plugin outside the revision: got %q", got)
	}
}

func TestAHardPolicyHoldsAPluginsResource(t *testing.T) {
	t.Parallel()
	n := newNode(t).boot(withNotes("1", ""), engine.Update{})
	policies := policy.Compile(n.Kinds, policy.Node{}, []deploy.Policy{{Name: "notes", Level: deploy.HardMandatory, Source: `
		plugin "note"
		for r in policy.resources("note") { assert r.text != "none", "needs a text" }`}})
	compiled, err := program.Compile(t.Context(), lang.New(n.Config), n.revision(withNotes("1", `note "$ROOT/bad" {}`+"\n"+`note "$ROOT/good" { text = "a" }`)))
	n.must(err)
	p, delta := program.Evaluate(t.Context(), compiled, n.Setting(policies.Warden("")))
	n.Adopt(p, engine.Update{Delta: delta})
	n.await(func() bool { return n.read("good") == "a" })
	if holds := n.Report().Holds; len(holds) != 1 || holds[0].Resource.Name != n.root+"/bad" || !strings.Contains(holds[0].Message, "needs a text") {
		t.Errorf("got the holds %+v", holds)
	}
}

func TestAPluginAndAComponentCanTakeEachOthersPlace(t *testing.T) {
	t.Parallel()
	const use = `note "$ROOT/note" { text = "a", on_remove = "undo" }`
	component := mainOnly("component note(text: str) { file \"${name}.file\" { content = text } }\n" + use)
	n := newNode(t).boot(component, engine.Update{})
	n.swap(withNotes("1", use), engine.Update{})
	if r := n.Report(); n.read("note")+n.read("note.file") != "aabsent" || r.Summary.Failed > 0 {
		t.Errorf("as a plugin: %+v", r)
	}
	n.swap(component, engine.Update{})
	for _, r := range n.Report().Resources {
		if r.ID == (resource.ID{Kind: "note", Name: n.root + "/note"}) || r.Outcome == report.Failed {
			t.Errorf("as a component: %+v", r)
		}
	}
	if n.read("note.file") != "a" {
		t.Errorf("as a component: %+v", n.Report())
	}
}
