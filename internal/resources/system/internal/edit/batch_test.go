package edit

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"tend/internal/conformance"
	"tend/internal/model/data"
	"tend/internal/model/report"
	"tend/internal/resources/internal/textedit"
	"tend/internal/testkit/testns"
	"tend/resource"
)

func TestManyEditsMakeOneValidatedWrite(t *testing.T) {
	b := newBench(t, "a.ini", "# BEGIN tend: broken\n")
	log := b.path + ".log"
	validate := fmt.Sprintf("{ cat {}; echo ---; } >>%s", log)
	outcomes := conformance.ConvergeAll(
		b.declare("line", "a", fields{"text": "a=1", "validate": validate}),
		b.declare("block", "broken", fields{"text": "x"}),
		b.declare("setting", "b", fields{"value": 2, "validate": validate}),
		b.declare("block", "c", fields{"text": "c=3"}),
	)
	expectError(t, outcomes[1].Err, "mend the markers")
	b.must(errors.Join(outcomes[0].Err, outcomes[2].Err, outcomes[3].Err))
	const want = "# BEGIN tend: broken\na=1\nb=2\n# BEGIN tend: c\nc=3\n# END tend: c\n"
	b.expect(want)
	if seen, _ := os.ReadFile(log); string(seen) != want+"---\n" {
		t.Errorf("the validator should have seen the whole file once, but saw\n%s", seen)
	}
}

func TestEveryValidatorJudgesEveryWrite(t *testing.T) {
	b := newBench(t, "file", "a\nb\n")
	lenient := b.declare("line", "a", fields{"text": "a", "validate": "true {}"})
	strict := b.declare("line", "b", fields{"text": "b", "validate": "! grep bad {}"})
	b.convergeAll(lenient, strict)
	batch := []*conformance.Resource{b.declare("line", "good", fields{"text": "good"}), b.declare("line", "bad", fields{"text": "bad"})}
	for _, outcome := range conformance.ConvergeAll(batch...) {
		expectError(t, outcome.Err, "exit code 1: bad")
		if !errors.Is(outcome.Err, resource.ErrUntouched) {
			t.Error("a refused write should owe no refresh")
		}
	}
	b.expect("a\nb\n")
	b.must(strict.Spec().(resource.Stopper).Stop(t.Context(), &strict.Env))
	b.convergeAll(batch...)
	b.expect("a\nb\ngood\nbad\n")
}

func TestAFightHasOneLoser(t *testing.T) {
	b := newBench(t, "a.ini", "")
	first := b.declare("setting", "k", fields{"value": 1})
	second := b.declare("line", "rival", fields{"text": "k = 2", "match": "^k"})
	third := b.declare("line", "bystander", fields{"text": "z"})
	for _, batch := range [][]*conformance.Resource{{first, second, third}, {third, second}} {
		outcomes := conformance.ConvergeAll(batch...)
		expectError(t, outcomes[1].Err, `take back the edit of setting["k"]`)
		b.must(outcomes[0].Err)
		b.expect("k = 1\nz\n")
	}
}

func TestAnEditThatCanBeMadeAgainIsNoFight(t *testing.T) {
	b := newBench(t, "file", "# BEGIN tend: b\nold\n# END tend: b\n")
	b.convergeAll(b.declare("line", "l", fields{"text": "old"}), b.declare("block", "b", fields{"text": "new"}))
	b.expect("# BEGIN tend: b\nnew\n# END tend: b\nold\n")
}

func TestAnotherWriteIsNotLost(t *testing.T) {
	for name, meddle := range map[string]string{
		"appended":  "echo theirs >>$f",
		"replaced":  "printf 'a\\ntheirs\\n' >$f.new && mv $f.new $f",
		"left open": "exec 3>>$f; (sleep 0.05; echo theirs >&3) >/dev/null 2>&1 &\n:",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "file", "a\n")
			// The validator runs between our read and our rename.
			script := fmt.Sprintf(": {}; f=%s; [ -e $f.once ] && exit; touch $f.once; %s", b.path, meddle)
			b.declare("line", "x", fields{"text": "ours", "validate": script}).MustConverge()
			b.expect("a\ntheirs\nours\n")
		})
	}
}

func TestAMissingFile(t *testing.T) {
	b := newBench(t, "a.json", "")
	b.must(os.Remove(b.path))
	plan, err := b.declare("setting", "a", fields{"value": 1}).Plan()
	if !errors.Is(err, resource.ErrMissing) || conformance.Summary(plan.Changes) != "value: -> 1" {
		t.Errorf("it should be pending with its change, but gave %v, %v", plan.Changes, err)
	}
	b.declare("setting", "z", fields{"state": "absent"}).MustConverge()
	b.expect(missing)

	one, two := b.declare("setting", "a.x", fields{"value": 1, "create": true}), b.declare("setting", "a.y", fields{"value": 2, "create": true})
	one.Capture()
	two.Capture()
	b.convergeAll(one, two)
	one.MustUndo()
	b.expect("{\n  \"a\": {\n    \"y\": 2\n  }\n}\n")
	two.MustUndo()
	b.expect(missing)
}

func TestLinksAndSpecialFiles(t *testing.T) {
	b := newBench(t, "file", "a\n")
	target := b.path + ".real"
	b.must(errors.Join(os.Chmod(b.path, 0o640), os.Rename(b.path, target), os.Symlink(target, b.path)))
	r := b.declare("line", "x", fields{"text": "b", "create": true})
	r.MustConverge()
	b.expect("a\nb\n")
	if _, err := os.Readlink(b.path); err != nil {
		t.Errorf("the link should stay: %v", err)
	}
	if found, err := os.Stat(target); err != nil || found.Mode() != 0o640 {
		t.Errorf("the mode should stay: %v, %v", found, err)
	}
	b.must(os.Remove(target))
	_, err := r.Converge()
	expectError(t, err, "leads nowhere")
	b.must(syscall.Mkfifo(target, 0o600))
	_, err = r.Converge()
	expectError(t, err, "is a fifo")
}

func TestAHostsFileThatIsAMountPoint(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	b := newBench(t, "hosts", "")
	cover := testns.Cover(t, b.path, "192.0.2.200 db\n")
	b.declare("hosts_entry", "db", fields{"ip": "192.0.2.1"}).MustConverge()
	b.path = cover
	b.expect("192.0.2.1 db\n")
}

func TestWhatAChangeShows(t *testing.T) {
	b := newBench(t, "a.ini", "x=1\nneighbour=hunter2\nk=old\n")
	r := b.declare("setting", "k", fields{"value": "new"})
	expect := func(want string) {
		t.Helper()
		plan, err := r.Plan()
		b.must(err)
		if change := report.Describe(plan.Changes[0]); change.String()+"\n"+change.Diff != want {
			t.Errorf("the change is %+v, but should be %q", change, want)
		}
	}
	expect("value old -> new\n@@ -3 +3 @@\n-k=old\n+k=new\n")
	b.must(os.Chmod(b.path, 0o640))
	expect("value (hidden) -> new\n")
	b.must(os.Chmod(b.path, 0o644))

	r.Redeclare(b.at(fields{"value": conformance.Secret("swordfish"), "validate": "cat {}; false"}))
	expect("value (secret) -> (secret)\n")
	_, err := r.Converge()
	expectError(t, err, "is not shown")
	r.Redeclare(b.at(fields{"value": conformance.Secret("swordfish")}))
	r.Capture()
	r.MustConverge()
	r.Redeclare(b.at(fields{"value": "plain"}))
	expect("value (secret) -> plain\n")
	r.Capture()
	r.MustConverge()
	r.MustUndo()
	b.expect("x=1\nneighbour=hunter2\nk=old\n")
}

func TestUndoLeavesLaterChanges(t *testing.T) {
	b := newBench(t, "a.ini", "[s]\na=0\nb=0\ngone=1\n")
	var batch []*conformance.Resource
	for _, f := range []fields{set("a", 1), set("b", 1), unset("gone")} {
		f["section"] = "s"
		batch = append(batch, b.declare("setting", f["key"].(string), f))
		batch[len(batch)-1].Capture()
	}
	b.convergeAll(batch...)
	b.write("[t]\na=1\n[s]\nnew=1\na = 1\nb=theirs\n")
	for _, r := range batch {
		r.MustUndo()
	}
	b.expect("[t]\na=1\n[s]\ngone=1\nnew=1\na=0\nb=theirs\n")
}

func TestUndoFollowsAChangingProgram(t *testing.T) {
	b := newBench(t, "file", "k=0\nz\n")
	r := b.declare("line", "x", fields{"text": "k=1", "match": "^k="})
	for _, next := range []fields{{"text": "k=2", "match": "^k="}, {"match": "^k=", "state": "absent"}, {"text": "other"}, {"text": "other"}} {
		r.Capture()
		r.MustConverge()
		r.Redeclare(b.at(next))
	}
	b.expect("z\nother\n")
	r.MustUndo()
	b.expect("k=0\nz\n")
}

func TestUndoLeavesALineThatAnotherEditWants(t *testing.T) {
	b := newBench(t, "file", "")
	leaving := b.declare("line", "a", fields{"text": "shared"})
	leaving.Capture()
	b.convergeAll(leaving, b.declare("line", "b", fields{"text": "shared"}))
	leaving.MustUndo()
	b.expect("shared\n")
}

func BenchmarkThousandEdits(b *testing.B) {
	for _, format := range []string{"ini", "json", "yaml"} {
		path := b.TempDir() + "/a." + format
		first := conformance.Declare(b, conformance.Find(b, Kinds(new(textedit.Editor)), "setting"), "k", fields{"path": path, "value": 0, "create": true})
		var batch []*conformance.Resource
		for i := range 1000 {
			batch = append(batch, first.Sibling(fmt.Sprint("key", i), fields{"path": path, "value": strings.Repeat("v", 20), "create": true}))
		}
		converge := func(b *testing.B) {
			if err := conformance.ConvergeAll(batch...)[0].Err; err != nil {
				b.Fatal(err)
			}
		}
		b.Run(format+"/made", func(b *testing.B) {
			for b.Loop() {
				_ = os.Remove(path) // it is not there at first
				converge(b)
			}
		})
		b.Run(format+"/kept", func(b *testing.B) {
			for b.Loop() {
				converge(b)
			}
		})
	}
}

func TestANewKeyStaysOutOfBlocks(t *testing.T) {
	for _, c := range []struct{ file, body, before, after string }{
		{"a.ini", "a = 1\n", "", "k = 1\n"},
		{"a.yaml", "a: 1\n", "", "k: 1\n"},
		{"sshd_config", "Port 22\nMatch all\n", "k 1\n", ""},
	} {
		b := newBench(t, c.file, "")
		b.convergeAll(b.declare("block", "b", fields{"text": c.body}), b.declare("setting", "k", fields{"value": 1}))
		b.expect(c.before + "# BEGIN tend: b\n" + c.body + "# END tend: b\n" + c.after)
	}
}

func TestAnEditThatWouldChangeMoreThanItsKeyFailsAlone(t *testing.T) {
	b := newBench(t, "a.yaml", "a: &x\n  k: 1\nb: *x\n")
	outcomes := conformance.ConvergeAll(
		b.declare("setting", "c", fields{"value": 1}),
		b.declare("setting", "a.k", fields{"value": 2}),
		b.declare("line", "note", fields{"text": "# note"}),
		b.declare("setting", "d", fields{"value": 1}),
	)
	expectError(t, outcomes[1].Err, "anchor")
	b.expect("a: &x\n  k: 1\nb: *x\nc: 1\nd: 1\n# note\n")
}

func TestUndoOfAKeyDoesNotParseTheFileAgain(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "k%d:\n  a: [%[1]d]\n", i)
	}
	b := newBench(t, "a.yaml", text.String())
	r := b.declare("setting", "k1.a", fields{"value": 0})
	r.Capture()
	r.MustConverge()
	parsing := testing.AllocsPerRun(1, func() {
		_, err := data.YAML.Decode("", text.String())
		b.must(err)
	})
	// The file's own parse is shared, so what is counted is the cost of one more edit.
	planning := testing.AllocsPerRun(1, func() {
		_, err := r.PlanUndo()
		b.must(err)
	})
	if planning > parsing/2 {
		t.Errorf("planning an undo takes %.0f allocations, and parsing the file %.0f", planning, parsing)
	}
	r.MustUndo()
	b.expect(text.String())
}
