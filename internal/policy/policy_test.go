package policy

import (
	"fmt"
	"strings"
	"testing"

	"tend/internal/lang"
	"tend/internal/model/decl"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

func TestCheckRefuses(t *testing.T) {
	kinds := testKinds(t)
	for source, want := range map[string]string{
		"":                                      "has no assert",
		"assert (":                              "p.tend:1:",
		"assert 1":                              "must be bool",
		`import "./other.tend"`:                 "imports nothing",
		`if true { file "/a" {} }`:              "declares nothing",
		`collect file "/a/*" {}`:                "declares nothing",
		`assert fs.exists("/a")`:                "cannot read the host",
		`assert std.fs.exists("/a")`:            "cannot read the host",
		`let f = secret.env` + "\nassert true":  "cannot read the host",
		`assert json.load("a.json")`:            "cannot read the host",
		`assert template("a") == ""`:            "cannot read the host",
		`assert host.cpus > 1`:                  "cannot read the host",
		`assert cluster.members() == []`:        "cannot read the host",
		`assert vars["a"] == ""`:                "cannot read vars",
		`assert policy.resources("fiel") == []`: "unknown kind fiel",
		`for f in policy.resources("file") { assert f.mdoe == 1 }`:                "file has no field mdoe",
		`for r in policy.resources() { assert r.mdoe == 1 }`:                      "no kind has a field mdoe",
		`for f in policy.resources("file") { assert f.mode != "0777" }`:           "int",
		`for f in policy.resources("file") { assert policy.grants(f.mode, "w") }`: "permissions are written like",
		strings.Repeat("#", MaxSource+1):                                          "limited to 256 KB",
	} {
		if faults := Check(kinds, "p.tend", source); !strings.Contains(faults.Error(), want) {
			t.Errorf("%.80s: got %q, want %q", source, faults.Error(), want)
		}
	}
}

// verdict gives one as text, such as `undecided; file["/a"]: message`.
func (n *node) verdict(source string, plan *deploy.NodePlan) string {
	v := hard(n.kinds, source).Judge(Subject{Catalog: n.catalog, Plan: plan})[0]
	var parts []string
	if v.Undecided {
		parts = append(parts, "undecided")
	}
	for _, violation := range v.Violations {
		parts = append(parts, strings.TrimPrefix(violation.Resource.String()+": ", resource.ID{}.String()+": ")+violation.Message)
	}
	return strings.Join(parts, "; ")
}

func (n *node) judges(plan *deploy.NodePlan, cases map[string]string) {
	n.Helper()
	for source, want := range cases {
		if got := n.verdict(source, plan); !strings.HasPrefix(got, strings.TrimSuffix(want, "…")) || !strings.HasSuffix(want, "…") && got != want {
			n.Errorf("%s\n got: %s\nwant: %s", source, got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	n := newNode(t, noWorldWritable)
	key := file("/key", "owner", "root")
	key.Resource.Fields = append(key.Resource.Fields, decl.Field{Name: "content", Value: value.Str("hunter2").Conceal()})
	n.declare(file("/a", "mode", "0666"), file("/b", "mode", "o+w"), key)
	n.judges(nil, map[string]string{
		// What is asked is judged, and not what the warden has left of it.
		noWorldWritable:                          `file["/a"]: is world-writable; file["/b"]: is world-writable`,
		"assert false\nassert 1 > 2, \"second\"": "assert false fails; second",
		`assert host.name == "web1" && host.labels["role"] == "web" && policy.environment == "production"`: "",
		`assert [f.mode for f in policy.resources()] == [0o666, 0o646, 0o600]`:                             "",
		`assert @file["/key"].secrets == ["content"] && @file["/key"].owner == "root"`:                     "",
		`assert @file["/key"].content == "hunter2"`:                                                        "error at p0.tend:1:8: content holds a secret…",
		`fn text(r: any) -> str { "${r["content"]}" }` + "\n" + `assert false, text(@file["/key"])`:        "assert false fails",
		`assert @file["/none"].mode == 0`:                                                                  `error at p0.tend:1:8: file["/none"] is not declared`,
		`for f in policy.resources() { assert f.name != "/b" || f.refresh_only }`:                          `file["/b"]: error at p0.tend:1:56: the kind file has no field refresh_only`,
		"assert " + costly:      "error at p0.tend:1:…",
		`assert policy.nothing`: "it has a fault: p0.tend:1:15…",
	})
	if got := n.verdict(`for i in range(1500) { assert false }`, nil); strings.Count(got, ";") != mostViolations || !strings.HasSuffix(got, "and 500 more") {
		t.Errorf("1500 violations end with %q", got[len(got)-50:])
	}
}

func TestWhatIsUnknownDecidesNothing(t *testing.T) {
	n := newNode(t)
	n.declare(held(file("/a", "mode", "0666")), held(file("/b", "content", "x")))
	n.judges(nil, map[string]string{
		noWorldWritable: `undecided; file["/a"]: is world-writable`,
		budget:          "undecided",
		`for r in policy.resources() { assert r.kind == "file" }`: "",
	})

	n = newNode(t)
	n.put("if", held(&decl.Statement{})).declare(sized("/a", 11), file("/b", "mode", "0666"))
	n.judges(nil, map[string]string{
		noWorldWritable: `undecided; file["/b"]: is world-writable`,
		budget:          "undecided; 11 bytes",
		`assert policy.resources("file") == [], "no"`:                       "undecided; no",
		`assert policy.resources("exec") == []`:                             "undecided",
		`assert len(policy.resources("exec")) > 0`:                          "undecided",
		`assert len(policy.resources()) % 2 == 1`:                           "undecided",
		`if len(policy.resources("exec")) == 0 { assert false }`:            "undecided",
		`assert @file["/c"].mode == 0`:                                      "undecided",
		`if host.name == "db1" { assert policy.resources() == [] }`:         "",
		`for i, r in policy.resources() { assert i > 0 || r.name != "/a" }`: "undecided",
	})
}

func TestAnExportThatIsHeldAlreadyDoesNotStopARevision(t *testing.T) {
	n := newNode(t)
	collected := file("/a", "mode", "0666")
	collected.Resource.Exporter = "web2"
	n.declare(collected)
	n.judges(&deploy.NodePlan{Edits: []deploy.Edit{}}, map[string]string{noWorldWritable: ""})
	for _, plan := range []*deploy.NodePlan{nil, {}, {Edits: []deploy.Edit{{ID: fileID("/a"), Action: "change"}}}} {
		n.judges(plan, map[string]string{noWorldWritable: `file["/a"]: is world-writable`})
	}
}

func effect(name string, outcome report.Outcome, changes ...string) deploy.Effect {
	e := deploy.Effect{Resource: report.Resource{ID: fileID(name), Outcome: outcome}}
	for _, change := range changes {
		parts := strings.Split(change, "|")
		e.Changes = append(e.Changes, report.Change{Field: parts[0], From: parts[1], To: parts[2]})
	}
	return e
}

func TestChanges(t *testing.T) {
	const lists = `assert false, str.join(["${c.action} ${c.name} ${str.join(c.fields, ",")}" for c in policy.changes], "|")`
	const capped = `assert len([c for c in policy.changes if c.action == "remove"]) <= %d, "too many"`
	n := newNode(t)
	n.declare()
	leaving := effect("/tree/undone", report.Pending)
	leaving.Leaving = true
	plan := &deploy.NodePlan{
		Edits: []deploy.Edit{{ID: fileID("/dropped"), Action: "remove"}, {ID: fileID("/gone"), Action: "change", Fields: []string{"state"}}},
		Effects: []deploy.Effect{
			effect("/kept", report.Kept), effect("/new", report.Drifted, "state|absent|file"), effect("/gone", report.Drifted, "state|file|absent"), leaving,
			effect("/tree", report.Drifted, "private: state|file|absent", "undone: state|file|absent", "other: mode|0600|0644"),
		},
	}
	n.judges(plan, map[string]string{
		lists:                  "remove /dropped |remove /gone state|add /new state|change /tree mode,state|remove /tree |remove /tree/undone ",
		fmt.Sprintf(capped, 4): "",
		`for c in policy.changes { assert c.action != "add", "no" }`: `file["/new"]: no`,
	})
	waiting := newNode(t)
	waiting.put("if", held(&decl.Statement{})).declare()
	waiting.judges(&deploy.NodePlan{Effects: []deploy.Effect{leaving}}, map[string]string{fmt.Sprintf(capped, 0): "undecided"})
	unsure := map[string]string{fmt.Sprintf(capped, 4): "undecided", fmt.Sprintf(capped, 0): "undecided; too many", budget: ""}
	n.judges(&deploy.NodePlan{Edits: plan.Edits}, unsure)
	n.judges(&deploy.NodePlan{Edits: plan.Edits, Effects: plan.Effects, Omitted: 1}, unsure)
	n.judges(&deploy.NodePlan{Edits: plan.Edits, Effects: []deploy.Effect{effect("/later", report.Pending)}}, unsure)
	n.judges(&deploy.NodePlan{Edits: append(plan.Edits, deploy.Edit{ID: fileID("/x"), Action: "unknown"}), Effects: plan.Effects}, unsure)
}

func TestRemovalsAreCountedOnceAndNotAgainstARollback(t *testing.T) {
	n := newNode(t)
	n.declare()
	plan := &deploy.NodePlan{
		Edits:   []deploy.Edit{{ID: fileID("/tree/listed"), Action: deploy.Remove}, {ID: fileID("/tree/unlisted"), Action: deploy.Remove}, {ID: fileID("/x"), Action: deploy.Forget}},
		Effects: []deploy.Effect{effect("/tree", report.Drifted, "listed: state|file|absent", "further removals||201"), effect("/added", report.Drifted, "state|file|absent")},
	}
	const counts = `assert false, "${len([c for c in policy.changes if c.action == "remove"])}"`
	for want, undone := range map[string]map[resource.ID]bool{"204": nil, "200": {fileID("/added"): true}} {
		if got := hard(n.kinds, counts).Judge(Subject{Catalog: n.catalog, Plan: plan, Undone: undone})[0]; got.Violations[0].Message != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

// Whatever passes Check can be judged and enforced, and what a plan finds on one resource the warden holds.
func FuzzPolicies(f *testing.F) {
	for _, seed := range []string{
		noWorldWritable, budget,
		"let all = policy.resources\nfor r in all() { assert r.name != \"/a\" }",
		`for r in std.policy.resources("file") + policy.resources("dir") { for s in r.secrets { assert r[s] == "" } }`,
		`for i, r in list.filter(policy.resources(), fn(r: ref) => r.mode > 0) { if i > 0 { assert r == @file["/b"]? } else { assert false } }`,
		`for k, v in ({r.name: r for r in policy.resources()}) { assert json.encode(v) == k, "${v.kind}" }`,
		"let unused = 1 / 0\nfor kind in [\"file\", \"none\"] { assert policy.resources(kind) == [] }",
		`for c in policy.changes { assert hash.spread(3) == 0 && path.absolute(c.name) == fail("no") }`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		n := newNode(t, source)
		n.declare(file("/a", "mode", "0666"), sized("/b", 20), held(file("/c")))
		code := n.set.policies[0].code
		if n.set.Judge(Subject{Catalog: n.catalog}); code == nil {
			return
		}
		for _, finding := range code.Judge(n.set.world(n.catalog.Asked()), lang.EachResource).Findings {
			if v := n.catalog.Graph().Node(finding.Resource); v != nil && v.Value.Spec.Known() {
				t.Errorf("%s is enforced, though: %s", v.Key, finding.Message)
			}
		}
	})
}
