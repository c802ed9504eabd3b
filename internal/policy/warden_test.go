package policy

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"tend/internal/model/decl"
	"tend/internal/model/deploy"
	"tend/internal/model/value"
)

func TestAViolatingChangeIsHeldAtItsLastAllowedSpec(t *testing.T) {
	// The second has lost the resource by the time that it asserts.
	for _, source := range []string{noWorldWritable, `for mode in [f.mode for f in policy.resources("file")] { assert mode != 0o666, "is world-writable" }`} {
		n := newNode(t, source)
		n.declare(file("/a", "mode", "0644"), file("/b", "mode", "0644"))
		n.declare(file("/a", "mode", "a+w"), file("/b", "mode", "0600"), file("/c", "mode", "0666"))
		n.enforces("/a=0644! /b=0600 /c!")
		n.says(`file["/a"] is refused by policy p0: is world-writable`)

		n.reload()
		n.declare()
		n.enforces("/a=0644! /b=0600 /c!")

		n.put("/c", nil).declare(file("/a", "mode", "0640"))
		n.enforces("/a=0640 /b=0600")
		n.says("")
	}
}

func TestTheLastAllowedSpecOutlastsRestarts(t *testing.T) {
	for _, source := range []string{`for f in policy.resources("file") { assert len(f.content ?? "") < 9 }`, budget} {
		n := newNode(t, source)
		n.declare(file("/a", "content", "\xff\xfe", "on_remove", "undo"), sized("/b", 1))
		n.declare(sized("/a", 50), sized("/b", 50))
		for range 2 {
			// One of them comes only with an input.
			n.restart()
			n.put("if", held(&decl.Statement{})).declare(sized("/a", 50))
			n.put("if", nil).declare(sized("/b", 60))
			n.enforces("/a=2! /b=1!")
		}
		if spec := n.catalog.Graph().Node(fileID("/a")).Value.Spec; !spec.Common.Undo() {
			t.Errorf("it has lost its common fields: %v", spec.CommonFields)
		}

		// What was allowed before the last allowed spec, or before the resource left, does not come back.
		n.put("/b", nil).declare(sized("/a", 3))
		n.restart()
		n.declare(sized("/a", 50), sized("/b", 50))
		n.enforces("/a! /b!")
	}
}

func TestASpecIsNotRecalledWithASecretOrAgainstAPolicy(t *testing.T) {
	n := newNode(t, noWorldWritable)
	key := file("/key", "mode", "0600")
	key.Resource.Fields = append(key.Resource.Fields, decl.Field{Name: "content", Value: value.Str("hunter2").Conceal()})
	n.declare(key, file("/a", "mode", "0644"), file("/b", "mode", "0600"))
	open := []*decl.Statement{file("/key", "mode", "0666"), file("/a", "mode", "0666"), file("/b", "mode", "0666")}
	n.declare(open...)
	if text, err := os.ReadFile(filepath.Join(n.dir, standInsName)); err != nil || bytes.Contains(text, []byte("hunter2")) {
		t.Errorf("got %s, %v", text, err)
	}
	n.set = hard(n.kinds, `for f in policy.resources("file") { assert !policy.grants(f.mode, "o+rw") }`)
	n.restart()
	n.declare(open...)
	n.enforces("/a! /b=0600! /key!")
}

func TestACollectedResourceIsHeldToo(t *testing.T) {
	collected := func(mode string) *decl.Statement {
		s := file("/a", "mode", mode)
		s.Resource.Exporter = "web2"
		return s
	}
	n := newNode(t, noWorldWritable)
	n.declare(collected("0644"))
	n.declare(collected("0666"))
	n.enforces("/a=0644!")
	n.says("(exported by web2) is refused")
}

func TestAPolicyThatComesLateStopsWhatBreaksIt(t *testing.T) {
	n := newNode(t)
	n.declare(file("/a", "mode", "0666"), file("/b", "mode", "0644"), file("/c", "mode", "0666"))
	n.declare(held(file("/c")))
	n.install(noWorldWritable)
	n.declare()
	n.enforces("/a! /b=0644 /c!")

	// Nor is it what a change falls back on.
	n.declare(file("/a", "mode", "0777"))
	n.enforces("/a! /b=0644 /c!")

	n.install()
	n.put("/c", nil).declare()
	n.enforces("/a=0777 /b=0644")
	n.says("")
}

func TestACandidateLeavesTheRunningProgramAlone(t *testing.T) {
	n := newNode(t)
	n.declare(file("/a", "mode", "0666"))
	running := n.catalog
	n.set = hard(n.kinds, noWorldWritable)
	n.reload()
	n.declare(file("/a", "mode", "0777"))
	n.enforces("/a!")
	n.catalog = running
	n.enforces("/a=0666")
}

func TestABudgetHoldsTheChangesThatBreakIt(t *testing.T) {
	n := newNode(t, budget)
	n.declare(sized("/a", 4), sized("/b", 4))
	n.declare(sized("/a", 9), sized("/c", 1), sized("/d", 5))
	n.enforces("/a=4! /b=4 /c=1 /d!")
	n.says(`file["/d"] is refused by policy p0: 14 bytes`)

	n.reload()
	n.declare()
	n.enforces("/a=4! /b=4 /c=1 /d!")

	// Room goes to those that wait for it.
	n.put("/b", nil).declare()
	n.enforces("/a=9 /c=1 /d!")
	n.declare(sized("/a", 2))
	n.enforces("/a=2 /c=1 /d=5")
	n.says("")
}

func TestAChangeMayUseTheRoomThatALaterOneMakes(t *testing.T) {
	n := newNode(t, budget)
	n.declare(sized("/a", 1), sized("/b", 1), sized("/c", 8))
	n.declare(sized("/a", 7), sized("/b", 50), sized("/c", 2))
	n.enforces("/a=7 /b=1! /c=2")
}

func TestARestartGivesNoRoomToWhatWasRefused(t *testing.T) {
	n := newNode(t, budget)
	n.declare(sized("/z", 8))
	n.declare(sized("/a", 8))
	n.enforces("/a! /z=8")

	n.restart()
	n.declare(sized("/a", 8), sized("/z", 8))
	n.enforces("/a! /z=8")

	// The one that had room arrives late.
	n.restart()
	n.put("if", held(&decl.Statement{})).declare(sized("/a", 8))
	n.enforces("/a!")
	n.put("if", nil).declare(sized("/z", 8))
	n.enforces("/a! /z=8")

	// It turns out to be gone.
	n.restart()
	n.put("if", held(&decl.Statement{})).declare(sized("/a", 8))
	n.put("if", nil).declare()
	n.enforces("/a=8")

	if err := os.WriteFile(filepath.Join(n.dir, ledgerName), []byte("{damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	n.restart()
	n.declare(sized("/z", 8), sized("/a", 8))
	n.enforces("/a! /z=8")
}

func TestARemovalThatBreaksARuleSuspendsUndo(t *testing.T) {
	n := newNode(t, `assert len(policy.resources("file")) >= 3, "too few"`)
	n.declare(sized("/a", 1), sized("/b", 1), sized("/c", 1))
	n.put("/b", nil).put("/c", nil).declare(sized("/a", 2))
	n.enforces("/a=2")
	if n.says("policy p0 fails, so undo and purge wait: too few"); !n.catalog.Incomplete() {
		t.Error("undo is not suspended")
	}
	n.declare(sized("/b", 1))
	n.declare(sized("/c", 1))
	if n.says(""); n.catalog.Incomplete() {
		t.Error("undo is still suspended")
	}
}

func TestARuleThatFailsAlreadyIsNoLicence(t *testing.T) {
	n := newNode(t, `let total = math.sum([len(f.content ?? "") for f in policy.resources("file")])
		let fits = total >= 2 && total <= 10
		assert fits`)
	n.declare(sized("/a", 50))
	n.enforces("/a!")
	n.declare(sized("/b", 5))
	n.enforces("/a! /b=5")
}

func TestAPolicyInErrorStopsChangesAndNothingElse(t *testing.T) {
	for name, source := range map[string]string{
		"does not compile": `assert policy.nothing`,
		"around a loop":    `if host.labels["missing"] == "x" { ` + noWorldWritable + ` }`,
		"over them all":    `assert len(policy.resources()) < str.to_int(host.labels["role"])`,
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.declare(sized("/a", 1), sized("/b", 1))
			n.install(source)
			n.declare(sized("/b", 2), sized("/c", 1))
			n.enforces("/a=1 /b=1! /c!")
			n.says("policy p0 fails")

			n.restart()
			n.declare(sized("/a", 1), sized("/c", 1))
			n.enforces("/a=1 /c!")
		})
	}
}

func TestAResourceThatExhaustsAPolicyFailsAlone(t *testing.T) {
	n := newNode(t, `for f in policy.resources("file") {
		assert f.name != "/b" || `+costly+`
	}`)
	n.declare(sized("/a", 0), sized("/b", 0), sized("/c", 0))
	n.enforces("/a=0 /b! /c=0")
	n.says("evaluation steps")
}

func TestOnlyHardRulesOnResourcesNeedAWarden(t *testing.T) {
	kinds := testKinds(t)
	for name, set := range map[string]*Set{
		"none":       nil,
		"soft":       Compile(kinds, Node{}, []deploy.Policy{{Level: deploy.SoftMandatory, Source: budget}}),
		"elsewhere":  Compile(kinds, Node{}, []deploy.Policy{{Level: deploy.HardMandatory, Source: budget, Environments: []string{"staging"}}}),
		"of the run": hard(kinds, `assert len(policy.changes) <= len(policy.resources())`, `assert policy.modules == []`, `assert false`),
	} {
		if set.Warden("") != nil {
			t.Errorf("%s: there is a warden", name)
		}
	}
}

func large(t testing.TB, sources ...string) *node {
	n := newNode(t, sources...)
	for i := range 10_000 {
		n.put(fmt.Sprint("/f", i), file(fmt.Sprint("/f", i), "mode", "0644"))
	}
	return n
}

func TestTheCostOfAChangeFollowsTheChange(t *testing.T) {
	n := large(t, noWorldWritable, `assert len(policy.resources("exec")) < 5`)
	w := n.set.Warden("").(*warden)
	n.catalog.Police(w)
	n.declare()
	before := w.judged
	n.declare(file("/f7", "mode", "0666"), file("/f8", "mode", "0600"))
	if n.says(`file["/f7"] is refused`); w.judged-before != 2 {
		t.Errorf("two changes showed %d resources to the policies", w.judged-before)
	}
}

// Whatever happens, what is enforced passes, and nothing is held that would fit.
func TestWhatIsEnforcedAlwaysPasses(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := newNode(t, budget, `for f in policy.resources("file") { assert len(f.content ?? "") != 3 }`)
		n.dir = ""
		n.restart()
		for range 50 {
			for range 1 + random.IntN(3) {
				if name := fmt.Sprint("/", random.IntN(6)); random.IntN(4) == 0 {
					n.put(name, nil)
				} else {
					n.put(name, sized(name, random.IntN(7)))
				}
			}
			n.declare()
			if random.IntN(8) == 0 {
				n.reload()
				n.declare()
			}
			sizes, total := map[string]int{}, 0
			for _, v := range n.catalog.Graph().Nodes() {
				content, _ := v.Value.Spec.Fields.Field("content")
				sizes[v.Key.Name], total = len(content.Str()), total+len(content.Str())
			}
			for name, s := range n.declared {
				wanted, isHeld := len(s.Resource.Fields[0].Value.Str()), n.catalog.Graph().Node(fileID(name)).Value.Hold != nil
				fits := wanted != 3 && total-sizes[name]+wanted <= 10
				if total > 10 || sizes[name] == 3 || isHeld == fits || !isHeld && sizes[name] != wanted {
					t.Fatalf("seed %d: %s wants %d, held %t, among %v", seed, name, wanted, isHeld, sizes)
				}
			}
		}
	}
}

func BenchmarkChangeAmong10000(b *testing.B) {
	for name, sources := range map[string][]string{"none": nil, "each": {noWorldWritable}, "together": {budget}} {
		b.Run(name, func(b *testing.B) {
			n := large(b, sources...)
			n.declare()
			for i := 0; b.Loop(); i++ {
				n.declare(file("/f7", "mode", fmt.Sprintf("06%d0", i%2*4)))
			}
		})
	}
}
