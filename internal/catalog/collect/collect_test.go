package collect

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"tend/internal/model/decl"
	"tend/internal/model/value"
	"tend/resource"
)

func TestOnlyWhatIsAskedForIsCollected(t *testing.T) {
	r := newRig(t, newPeers())
	r.label("web", "web")
	r.label("db", "db")
	for _, name := range []string{"/in/a", "/in/sub/b", "/in/../etc/passwd", "/in/..", "/in/.hidden", "/in//c", "/out/d", "in/e"} {
		r.post("web", name, tagged("x", "web", "eu"))
	}
	r.post("web", "/in/untagged", tagged("x", "web"))
	r.post("db", "/in/db", tagged("x", "web", "eu"))
	r.post("stranger", "/in/stranger", "{")
	r.state("c", collecting(decl.Collector{Tagged: []string{"web", "eu"}, Labels: map[string]string{"role": "web"}, Fields: fields("mode", "0600")}))
	r.expect(`file["/in/a"] {content = "x", mode = "0600"}`)

	r.label("web", "retired")
	r.label("db", "web")
	r.expect(`file["/in/db"] {content = "x", mode = "0600"}`)

	r.state("c", nil)
	if r.expect(); len(r.followers)+len(r.watchers) > 0 {
		t.Error("a collector that has gone is still subscribed")
	}
}

func TestWhatCouldGiveRootIsRefusedUnlessAllowed(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
	fixed := map[string][]decl.Field{"line": fields("path", "/etc/x"), "ssh_key": fields("user", "backup")}
	for _, test := range []struct{ kind, name, body, words string }{
		{"file", "/in/a", body(`"content":"x","mode":"1755","state":"present"`), ""},
		{"file", "/in/a", body(`"mode":"u-s,go=r"`), ""},
		{"file", "/in/a", body(`"mode":"4755"`), "setuid"},
		{"file", "/in/a", body(`"mode":"0002755"`), "setuid"},
		{"file", "/in/a", body(`"mode":"a=r,g-w+xs"`), "setuid"},
		{"file", "/in/a", body(`"owner":0,"group":"shadow"`), "group and owner"},
		{"file", "/in/a", body(`"source":"/etc/shadow"`), "source"},
		{"file", "/in/a", body(`"content":"","validate":"true {}"`), "validate"},
		{"file", "/in/a", body(`"state":"absent"`), "state"},
		{"file", "/in/a", `{"version":1,"fields":{},"edges":[{"field":"notify","kind":"exec","name":"x"}]}`, "notify"},
		{"dir", "/in/a", body(`"purge":true,"recurse":true`), "purge and recurse"},
		{"symlink", "/in/a", body(`"target":"/etc/shadow"`), "target"},
		{"exec", "a", body(`"run":"id","always":true`), "always and run"},
		{"cron", "a", body(`"run":"id","schedule":"@daily"`), "run and schedule"},
		{"user", "a", body(`"uid":0,"groups":["sudo"],"password":"*"`), "groups and password and uid"},
		{"line", "a", body(`"text":"x","path":"/etc/sudoers"`), ""},
		{"line", "a", body(`"text":"x","match":".*"`), "match"},
		{"hosts_entry", "a", body(`"ip":"192.0.2.1","host":"bank","path":"/etc/x"`), "host and path"},
		{"ssh_key", "a", body(`"user":"root","key":"` + key + `"`), ""},
		{"ssh_key", "a", body(`"key":["command=\"id\" ` + key + `"]`), "options"},
	} {
		r := newRig(t, newPeers())
		r.post("n", test.name, test.body)
		collector := decl.Collector{Kind: test.kind, Pattern: strings.Replace(test.name, "a", "*", 1), Fields: fixed[test.kind]}
		id := resource.ID{Kind: test.kind, Name: test.name}
		if r.state("c", collecting(collector)); test.words != "" {
			r.expect(fmt.Sprintf("! the export of %s by n is refused: it sets %s, which the collector does not allow", id, test.words), id.String()+" held")
			if r.catalog.Graph().Node(id).Value.Spec.Known() {
				t.Errorf("%s is refused, and has a spec", test.body)
			}
			collector.Allow = strings.Split(test.words, " and ")
			r.state("c", collecting(collector))
		}
		if got := r.outline(); !strings.HasPrefix(got, id.String()+" {") || strings.Contains(got, "sudoers") || strings.Contains(got, "root") {
			t.Errorf("%s came to %s", test.body, got)
		}
	}
}

func TestABadExportAffectsOnlyItself(t *testing.T) {
	for bad, why := range map[string]string{
		`{"version":7}`:               "it has version 7 of the format, and this release of tend reads version 1",
		body(`"content":5`):           "content: must be str, not int",
		body(`"mode":"wide"`):         `mode: must be octal, such as "0644", or symbolic, such as "u=rw,go=r"`,
		body(`"while":"x"`):           `an exported file has no field "while"`,
		body(`"lock":"x","poll":"1"`): `an exported file has no field "lock"`,
	} {
		r := newRig(t, newPeers())
		r.state("c", collecting(decl.Collector{}))
		r.post("good", "/in/a", tagged("x"))
		r.post("bad", "/in/a", bad)
		refusal := `! the export of file["/in/a"] by bad is refused: ` + why
		r.expect(refusal, `file["/in/a"] {content = "x"}`)
		r.post("good", "/in/a", "")
		r.expect(refusal, `file["/in/a"] held`)
		r.post("bad", "/in/a", "")
		r.expect()
	}
}

func TestANameMustBeCanonicalAndPrintable(t *testing.T) {
	r := newRig(t, newPeers())
	r.state("c", collecting(decl.Collector{Pattern: "/in/*/*"}))
	r.post("n", "/in//a", tagged("x"))
	r.post("n", "/in/a/b\nc", tagged("x"))
	r.expect(
		`! the export of file["/in//a"] by n is refused: the name is not in its shortest form`,
		`! the export of file["/in/a/b\nc"] by n is refused: the name of an export must be printable text on one line`)
}

func TestExportersMergeOrConflict(t *testing.T) {
	r := newRig(t, newPeers())
	r.state("c", collecting(decl.Collector{}))
	r.post("old", "/in/a", tagged("x", "one"))
	r.post("new", "/in/a", tagged("x", "two"))
	r.post("other", "/in/b", tagged("z"))
	r.expect(`file["/in/a"] {content = "x"}`, `file["/in/b"] {content = "z"}`)
	r.post("new", "/in/a", tagged("y"))
	r.expect(`! conflicting exports of file["/in/a"]: content is "y" from new, but "x" from old`, `file["/in/a"] held`, `file["/in/b"] {content = "z"}`)
	r.post("old", "/in/a", "")
	r.expect(`file["/in/a"] {content = "y"}`, `file["/in/b"] {content = "z"}`)
}

func TestExportsThatClaimOneThingNameTheirExporters(t *testing.T) {
	r := newRig(t, newPeers())
	r.state("c", collecting(decl.Collector{Kind: "hosts_entry", Pattern: "*"}))
	r.post("old", "web", body(`"ip":"192.0.2.1"`))
	r.post("new", "WEB", body(`"ip":"192.0.2.2"`))
	r.expect(
		`! hosts_entry["web"] (exported by old) conflicts with hosts_entry["WEB"] (exported by new): both manage host web (IPv4) in /etc/hosts`,
		`hosts_entry["WEB"] held`, `hosts_entry["web"] held`)
}

func TestTheProgramsOwnResourcesComeFirst(t *testing.T) {
	for _, local := range []*decl.Statement{
		own("file", "/in/a", "content", "mine"),
		own("file", "/in/a", "owner", "root"),
		own("symlink", "/in/a", "target", "/x"),
		own("line", "l", "path", "/in/a", "text", "mine"),
		own("file", "/in/a/beneath"),
		own("dir", "/in", "state", "absent"),
	} {
		r := newRig(t, newPeers())
		r.state("own", local)
		alone := r.outline()
		refusal := `! the export of file["/in/a"] by n is refused: this node itself declares ` + local.Resource.ID.String()
		r.state("c", collecting(decl.Collector{}))
		r.post("n", "/in/a", tagged("theirs"))
		r.expect(refusal, alone)
		r.state("own", nil)
		r.expect(`file["/in/a"] {content = "theirs"}`)
		r.state("own", local)
		r.expect(refusal, alone)
	}
}

func TestAnExportOfWhatTheProgramHasAnywayIsNoFault(t *testing.T) {
	r := newRig(t, newPeers())
	r.state("own", own("file", "/in/a", "content", "same", "mode", "0600"))
	r.state("c", collecting(decl.Collector{}))
	r.post("n", "/in/a", tagged("same"))
	r.expect(`file["/in/a"] {content = "same", mode = "0600"}`)
}

func TestAnExportWaitsForAHeldStatementThatNamesIt(t *testing.T) {
	r := newRig(t, newPeers())
	names := func(id resource.ID) bool { return id.Name == "/in/a" }
	cause := value.Unknownf(value.Pending, "waiting")
	cause.External = true
	r.state("if", &decl.Statement{Live: true, Hold: &decl.Hold{Cause: cause, MayDeclare: names, Names: names}})
	r.state("c", collecting(decl.Collector{}))
	r.post("n", "/in/a", tagged("x"))
	r.post("n", "/in/b", tagged("x"))
	r.expect("! waiting", `file["/in/b"] {content = "x"}`)
	r.state("if", nil)
	r.expect(`file["/in/a"] {content = "x"}`, `file["/in/b"] {content = "x"}`)
}

func TestACycleHoldsOnlyTheExport(t *testing.T) {
	r := newRig(t, newPeers())
	r.state("own", own("dir", "/in"))
	r.state("c", collecting(decl.Collector{Allow: []string{"before"}}))
	r.post("n", "/in/a", `{"version":1,"fields":{},"edges":[{"field":"before","kind":"dir","name":"/in"}]}`)
	r.expect(`! file["/in/a"] (exported by n) is on a dependency cycle: dir["/in"] -> file["/in/a"] -> dir["/in"]`, `dir["/in"] {}`, `file["/in/a"] held`)
}

func TestUnknownIsNotEmpty(t *testing.T) {
	r := newRig(t, newPeers())
	r.known = false
	r.state("c", collecting(decl.Collector{}))
	if r.expect(`! waiting for the cluster's exports, to collect file["/in/*"]`); !r.catalog.Incomplete() {
		t.Error("undo and purge are not suspended")
	}
	r.known = true
	r.post("n", "/in/a", tagged("x"))
	if r.expect(`file["/in/a"] {content = "x"}`); r.catalog.Incomplete() {
		t.Error("undo and purge are still suspended")
	}

	cause := value.Unknownf(value.Unavailable, "an input is gone")
	cause.External = true
	r.state("c", &decl.Statement{Live: true, Hold: &decl.Hold{Cause: cause, MayDeclare: func(resource.ID) bool { return true }}})
	r.post("n", "/in/a", "")
	r.expect("! an input is gone", `file["/in/a"] {content = "x"}`)
	r.state("c", collecting(decl.Collector{}))
	r.expect()
}

func notifying() decl.Edge {
	return decl.Edge{To: value.Ref{ID: resource.ID{Kind: "file", Name: "/reloaded"}}, Refresh: true}
}

func TestWorkFollowsTheChange(t *testing.T) {
	r := newRig(t, newPeers())
	for i := range 2000 {
		r.label(fmt.Sprint("n", i), "web")
		r.post(fmt.Sprint("n", i), fmt.Sprint("/in/", i), tagged("x"))
	}
	r.state("own", own("file", "/reloaded"))
	r.state("c", collecting(decl.Collector{Labels: map[string]string{"role": "web"}}, notifying()))
	for _, test := range []struct {
		what                        string
		change                      func()
		judged, declared, published int
	}{
		{"a changed export", func() { r.post("n7", "/in/7", tagged("y")) }, 1, 1, 1},
		{"the same again", func() { r.post("n7", "/in/7", tagged("y")) }, 0, 0, 0},
		{"a new export", func() { r.post("n7", "/in/new", tagged("y")) }, 1, 1, 2},
		{"a vanished export", func() { r.post("n7", "/in/new", "") }, 0, 1, 2},
		{"news of a node", func() { r.label("n8", "web") }, 0, 0, 0},
		{"a node's new label", func() { r.label("n8", "db") }, 1, 1, 2},
	} {
		r.judged = 0
		test.change()
		if declared, published := r.step(); r.judged != test.judged || declared != test.declared || published != test.published {
			t.Errorf("%s: judged %d, declared %d and published %d", test.what, r.judged, declared, published)
		}
	}
	round := 0
	allocations := testing.AllocsPerRun(10, func() {
		round++
		r.post("n7", "/in/7", tagged(fmt.Sprint(round)))
		r.step()
	})
	if allocations > 1000 {
		t.Errorf("one change among 2000 exports takes %v allocations", allocations)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestIncrementalEqualsFromScratch(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, program := newRig(t, newPeers()), map[string]*decl.Statement{"target": own("file", "/reloaded")}
		r.state("target", program["target"])
		restate := func(key string, statement *decl.Statement) {
			program[key] = statement
			r.state(key, statement)
		}
		for step := range 60 {
			node, name := pick(random, "a", "b", "c"), pick(random, "/in/1", "/in/2", "/in/3", "/in/2/x", "/in/\n")
			switch random.IntN(8) {
			case 0:
				r.label(node, pick(random, "web", "db"))
			case 1:
				restate("own", pick(random, nil, own("file", name, "content", "x"), own("dir", name), own("line", "l", "path", name, "text", "t")))
			case 2:
				restate("collector", pick(random, nil, collecting(decl.Collector{}, notifying()), collecting(decl.Collector{
					Pattern: pick(random, "/in/*", "/in/[12]", "/in/*/*"), Tagged: pick(random, nil, []string{"web"}), Allow: pick(random, nil, []string{"owner"}),
					Labels: pick(random, nil, map[string]string{"role": "web"}), Fields: pick(random, nil, fields("content", "ours")),
				})))
			default:
				r.post(node, name, pick(random, "", "", tagged("x"), tagged("x", "web"), tagged("y", "web"), body(`"owner":"root"`), "{"))
			}
			if random.IntN(3) == 0 {
				continue
			}
			r.step()
			fresh := newRig(t, r.peers)
			for _, key := range []string{"target", "own", "collector"} {
				fresh.state(key, program[key])
			}
			if fresh.Close(); r.outline() != fresh.outline() {
				t.Fatalf("seed %d, step %d:\n%s\nfrom scratch:\n%s", seed, step, r.outline(), fresh.outline())
			}
		}
	}
}
