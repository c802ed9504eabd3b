package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"tend/internal/daemon/preview"
	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/policy"
	"tend/resource"
)

func (n *testNode) plan(files tree, trusted bool, policies ...string) deploy.NodePlan {
	n.Helper()
	var installed []deploy.Policy
	for i, source := range policies {
		installed = append(installed, deploy.Policy{Name: fmt.Sprint("p", i), Level: deploy.HardMandatory, Source: source})
	}
	return preview.Plan(n.Context(), n.Session, n.Config, agent.Proposal{Folder: n.revision(files), Trusted: trusted, Policies: policy.Compile(n.Kinds, policy.Node{}, installed)})
}

// describe gives a plan on one line. A "!" marks what is irreversible.
func (n *testNode) describe(plan deploy.NodePlan) string {
	marks := map[bool]string{true: "!"}
	var parts []string
	for _, edit := range plan.Edits {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s%s %s", edit.Action, edit.ID, marks[edit.Irreversible], strings.Join(edit.Fields, ","))))
	}
	for _, effect := range plan.Effects {
		parts = append(parts, fmt.Sprintf("%s %s%s", effect.Outcome, effect.ID, marks[effect.Irreversible]))
	}
	return strings.ReplaceAll(plan.Error+strings.Join(parts, "; "), n.root, "")
}

func (n *testNode) text(plan deploy.NodePlan) string {
	text, err := json.Marshal(plan)
	n.must(err)
	return strings.ReplaceAll(string(text), n.root, "")
}

func TestAPlanHasEditsAndEffects(t *testing.T) {
	t.Parallel()
	const shared = `
		exec "version" { run = "printf 7", always = true }
		exec "restart" { run = "true", refresh_only = true }
		file "$ROOT/steady" { content = "steady" }
	`
	n := newNode(t).boot(mainOnly(shared+`
		file "$ROOT/config" { content = "old\n", notify = @exec["restart"] }
		file "$ROOT/undone" { content = "x", on_remove = "undo" }
		dir "$ROOT/purged" { purge = true }
		file "$ROOT/purged/f" { content = "x" }`), engine.Update{})
	before := n.survey(n.root)
	next := mainOnly(shared + `
		file "$ROOT/config" { content = "new\n", mode = "0600", notify = @exec["restart"] }
		file "$ROOT/version" { content = "v${@exec["version"].stdout}" }
		dir "$ROOT/purged" { purge = true }
		exec "migrate" { run = "touch $ROOT/migrated", unless = "false" }`)
	const edits = `add exec["migrate"]!; change file["/config"] content,mode; remove file["/purged/f"]!; remove file["/undone"]; add file["/version"]; `
	const files = `drifted file["/config"]; drifted file["/undone"]; drifted file["/version"]`
	for trusted, outcome := range map[bool]string{true: "drifted", false: "unknown"} {
		plan := n.plan(next, trusted)
		want := edits + `drifted dir["/purged"]!; ` + outcome + ` exec["migrate"]!; ` + outcome + ` exec["restart"]!; ` + files
		if got := n.describe(plan); got != want || !strings.Contains(n.text(plan), `-old\n+new`) || !strings.Contains(n.text(plan), `+v7`) {
			t.Errorf("trusted: %t\ngot  %s\nwant %s\n%s", trusted, got, want, n.text(plan))
		}
	}
	n.await(func() bool { return n.Report().Converged })
	if !maps.Equal(before, n.survey(n.root)) {
		t.Errorf("a plan has disturbed the node: %+v", n.Report())
	}
}

func TestVerdictsAndErrorsReachThePlan(t *testing.T) {
	t.Parallel()
	n := newNode(t).boot(mainOnly("# nothing"), engine.Update{})
	const noCommands = `for r in policy.resources() { assert r.kind != "exec", "no commands" }`
	for _, trusted := range []bool{false, true} {
		if got := n.plan(mainOnly(`exec "x" { run = "true", always = true }`), trusted, noCommands).Verdicts; len(got) != 1 || !got[0].Failed() {
			t.Errorf("got %+v", got)
		}
		if got := n.plan(mainOnly(`assert host.name != "node", "not here"`), trusted).Error; !strings.HasPrefix(got, "main.tend:1:") || !strings.Contains(got, "not here") {
			t.Errorf("got %q", got)
		}
	}
}

// newcomer is a kind that says nothing of what its check does.
type newcomer struct {
	Name   string `tend:"name,name"`
	checks *atomic.Int32
}

func (c *newcomer) Check(context.Context, *resource.Env) (resource.Plan, error) {
	c.checks.Add(1)
	return resource.Plan{}, nil
}

func TestAnUntrustedPlanRunsAndContactsNothing(t *testing.T) {
	t.Parallel()
	var checks, requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	n := newNode(t, resource.Kind{Name: "newcomer", New: func() resource.Spec { return &newcomer{checks: &checks} }})
	n.fill(n.root, tree{"facts/rack.json": `"r1"`})
	n.boot(mainOnly("# nothing"), engine.Update{})
	harmless := strings.ReplaceAll(`
		newcomer "x" {}
		exec "guarded" { run = "true", only_if = "touch $ROOT/only_if", unless = "touch $ROOT/unless" }
		probe "command" { run = "touch $ROOT/probe" }
		probe "web" { http = "$URL" }
	`, "$URL", server.URL)
	rest := strings.NewReplacer("$URL", server.URL, "$ADDRESS", server.Listener.Addr().String()).Replace(`
		probe "port" { tcp = "$ADDRESS" }
		file "$ROOT/validated" { content = "x", validate = "touch $ROOT/validate {}" }
		line "validated" { path = "$ROOT/edited", create = true, text = "x", validate = "touch $ROOT/validate {}" }
		download "$ROOT/download" { url = "$URL" }
		git "$ROOT/git" { url = "$URL/repo.git" }
		archive "$ROOT/archive" { source = "main.tend" }
		pkg "no-such-package" { state = "absent" }
		repo "no-such-repo" { url = "$URL", suites = "x", components = "main", trusted = true }
		mount "$ROOT/mount" { device = "LABEL=none", fstype = "ext4" }
		firewall "none" { content = "" }
		election "vip" {}
		file "$ROOT/leader" { content = "x", while = @election["vip"] }
		share "news" { value = 1 }
		export file "$ROOT/exported" { content = "x" }
		file "$ROOT/password" { content = secret.password("db") }
		file "$ROOT/fact" { content = json.encode(host.facts["rack"]) }
	`)
	host := n.survey(n.root)
	plan := n.plan(mainOnly(harmless+rest), false)
	if want := strings.Count(harmless+rest, "}\n"); len(plan.Effects) != want || strings.Count(n.text(plan), `"outcome":"unknown"`) != want {
		t.Errorf("want %d unknown effects, got %s", want, n.describe(plan))
	}
	if checks.Load()+requests.Load() > 0 || !maps.Equal(host, n.survey(n.root)) || len(n.survey(n.stateDir+"/secrets")) > 0 {
		t.Errorf("got %d checks, %d requests, and %v", checks.Load(), requests.Load(), n.survey(n.root))
	}
	if standing := n.Fleet.Seats.Standing("vip"); standing.Leading || len(standing.Leaders) > 0 {
		t.Errorf("the node has campaigned: %+v", standing)
	}

	n.plan(mainOnly(harmless), true)
	if checks.Load() == 0 || requests.Load() == 0 || n.read("only_if")+n.read("unless")+n.read("probe") != "" {
		t.Error("a trusted plan has not made its checks, so the above shows nothing")
	}
}

// TestAPlanGivesNothingAway asks two nodes that differ only in their files and secrets.
// What the submitter sees must be the same on both, and for secrets so must the whole plan.
func TestAPlanGivesNothingAway(t *testing.T) {
	t.Parallel()
	running := mainOnly(`
		file "$ROOT/copy" { content = fs.read("$ROOT/read") }
		file "$ROOT/count" { content = json.encode(fs.list("$ROOT/listed")) + json.encode(host.facts["rack"]) }
		file "$ROOT/holder" { content = "key=" + secret.file("$ROOT/secret") + secret.password("db") + secret.env("PATH") }
		exec "plain" { run = "cat $ROOT/read", always = true }
		exec "token" { run = "cat $ROOT/secret", always = true, secret = true }
	`)
	var nodes []*testNode
	for _, word := range []string{"alpha", "omega"} {
		n := newNode(t)
		n.fill(n.root, tree{
			"read": word, "unread": word, "listed/" + word: "", "facts/rack.json": `"` + word + `"`, "source.tend": word + " !", "data.json": word,
			"secret": "hush-" + word, "leaked": "hush-" + word, "alias": "->secret", word: "",
		})
		nodes = append(nodes, n.boot(running, engine.Update{}))
	}
	uses := []string{
		`file "$ROOT/out/${X}" {}`,
		`file "$ROOT/out" { content = X }`,
		`if str.contains(X, "alpha") { file "$ROOT/yes" {} } else { file "$ROOT/no" {} }`,
		`for part in str.split(X, "p") { file "$ROOT/out/${len(part)}" {} }`,
		`assert str.contains(X, "alpha"), "it is ${X}"`,
		`file "$ROOT/out" { mode = X }`,
	}
	const tells = `for r in policy.resources("file") { assert false, "${r.name} has ${r.content ?? ""}" }`
	const counts = `assert len(policy.changes) == 0, "${len(policy.changes)} changes"`
	compare := func(files tree, secret bool) {
		t.Helper()
		var whole, seen [2]string
		for i, n := range nodes {
			plan := n.plan(files, false, tells, counts)
			whole[i], plan.Effects = n.text(plan), nil
			seen[i] = n.text(plan)
		}
		quoted := strings.Contains(whole[0], "hush-") || strings.Contains(whole[0], os.Getenv("PATH"))
		if seen[0] != seen[1] || secret && whole[0] != whole[1] || quoted {
			t.Errorf("%v tells the nodes apart:\n%s\n%s", files, whole[0], whole[1])
		}
		// Neither a slip in this test nor one in a policy may pass for discretion.
		if strings.Contains(seen[0], `"error"`) && !strings.Contains(seen[0], "leads out of") || strings.Contains(seen[0], "has a fault") {
			t.Errorf("%v: %s", files, seen[0])
		}
	}
	for read, secret := range map[string]bool{
		`fs.read("$ROOT/read")`: false, `fs.read("$ROOT/unread")`: true, `fs.read("$ROOT/secret")`: true, `template("$ROOT/unread")`: true,
		`str.join(fs.list("$ROOT/listed"), "")`: false, `str.join(fs.glob("$ROOT/*a"), "")`: true, `json.encode(fs.exists("$ROOT/alpha"))`: true,
		`json.encode(json.load("$ROOT/data.json"))`: true, `json.encode(host.facts["rack"])`: false, `@exec["plain"].stdout`: false,
		`secret.reveal(@exec["token"].stdout)`: true, `secret.reveal(secret.file("$ROOT/secret"))`: true,
		`secret.reveal(secret.password("db"))`: true, `secret.reveal(secret.env("PATH"))`: true,
	} {
		for _, use := range uses {
			compare(mainOnly(running["main.tend"]+strings.ReplaceAll(use, "X", read)), secret)
		}
	}
	for source, secret := range map[string]bool{
		`file "$ROOT/unread" { content = "alpha" }`:                                          false,
		`line "x" { path = "$ROOT/unread", match = "^a", state = "absent" }`:                 false,
		`file "$ROOT/leaked" { content = "" }`:                                               true,
		`file "$ROOT/secret" { content = "" }`:                                               true,
		`file "$ROOT/holder" { content = "" }`:                                               true,
		`line "x" { path = "$ROOT/alias", match = "lph", state = "absent" }`:                 true,
		`file "$ROOT/out" { source = "$ROOT/unread" }`:                                       true,
		`file "$ROOT/out" { source = "link" }`:                                               true,
		`dir "$ROOT/out" { source = "$ROOT/listed" }`:                                        true,
		`file "$ROOT/out" { content = fs.read("link") }`:                                     true,
		`file "$ROOT/out" { content = json.encode(fs.exists("up/alpha")) }`:                  true,
		`file "$ROOT/out" { content = template("../../../../../../../../../$ROOT/unread") }`: true,
		`import "$ROOT/source.tend" as x`:                                                    true,
		`import "up/source" as x`:                                                            true,
		`import "linked" as x`:                                                               true,
	} {
		compare(tree{"main.tend": source, "link": "->$ROOT/unread", "up": "->$ROOT", "linked.tend": "->$ROOT/source.tend"}, secret)
	}
	compare(tree{"main.tend": "->$ROOT/source.tend"}, true)
	compare(tree{"main.tend": `import "git+https://example.com/x.git" as x`, "tend.lock": "->$ROOT/unread"}, true)

	for _, source := range []string{`file "$ROOT/out" { content = fs.read("$ROOT/read") }`, `file "$ROOT/unread" { content = "" }`} {
		if plan := nodes[0].text(nodes[0].plan(mainOnly(source), false)); !strings.Contains(plan, "alpha") {
			t.Errorf("an approver cannot see what %s does: %s", source, plan)
		}
	}
}

func TestAnUnchangedUseOfASecretIsNoEdit(t *testing.T) {
	t.Parallel()
	running := tree{"key": "hush", "conf.tmpl": "{{ .key }}", "main.tend": `
		let prefix = "key="
		component vault(text: str) { file "$ROOT/${name}" { content = text, mode = "0600" } }
		vault "a" { text = prefix + secret.file("key") }
		file "$ROOT/b" { content = template("conf.tmpl", {key = secret.password("db")}) }
		exec "restart" { run = "true", refresh_only = true, env = {KEY = secret.password("db")} }
		file "$ROOT/plain" { content = "1", notify = @exec["restart"] }
	`}
	n := newNode(t).boot(running, engine.Update{})
	const a, b = `unknown file["/a"]; unknown file["/a"]`, `unknown file["/b"]; unknown file["/b"]`
	for _, c := range []struct{ file, old, fresh, want string }{
		{"main.tend", "let prefix", `let other = 1` + "\n\nlet   prefix", ""},
		{"main.tend", `"1"`, `"2"`, `change file["/plain"] content; unknown exec["restart"]!; drifted file["/plain"]`},
		{"main.tend", "let prefix", `vault "c" { text = secret.file("key") }` + "\nlet prefix", `add file["/c"]; unknown file["/c"]`},
		{"main.tend", `"key="`, `"KEY="`, a},
		{"main.tend", "content = text", `content = if secret.reveal(text) == "key=hush" { text } else { "" }`, a},
		{"main.tend", "let prefix", `file "$ROOT/b" { content = secret.env("PATH") }` + "\nlet prefix", b},
		{"main.tend", `file "$ROOT/plain"`, `file "$ROOT/b" { mode = "0666" }` + "\n" + `file "$ROOT/plain"`, `change file["/b"] mode; unknown file["/b"]`},
		{"key", "hush", "other", a},
		{"conf.tmpl", "{{", "x{{", b},
	} {
		next := maps.Clone(running)
		next[c.file] = strings.Replace(next[c.file], c.old, c.fresh, 1)
		if got := n.describe(n.plan(next, false)); got != c.want {
			t.Errorf("with %s\ngot  %s\nwant %s", c.fresh, got, c.want)
		}
	}
}

func TestWhatACommandWillPrintIsNoChangeYet(t *testing.T) {
	t.Parallel()
	program := func(command string) tree {
		return mainOnly(`exec "x" { run = "` + command + `", always = true }
			file "$ROOT/f" { content = @exec["x"].stdout }`)
	}
	n := newNode(t).boot(program("printf 1"), engine.Update{})
	plan := n.plan(program("printf  1"), true, `for c in policy.changes { assert c.kind != "file" }`)
	if verdict := plan.Verdicts[0]; verdict.Failed() || !verdict.Undecided {
		t.Errorf("got %+v for %s", verdict, n.describe(plan))
	}
}

func TestARollbacksPlanSaysWhatWillHappen(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.fill(n.root, tree{"there": "x", "list": "named", "junk/stray": ""})
	old := mainOnly(`file "$ROOT/config" { content = "1" }`)
	n.boot(old, engine.Update{}).swap(mainOnly(`
		file "$ROOT/config" { content = "2" }
		file "$ROOT/added" { content = "x" }
		file "$ROOT/there" { content = "x" }
		file "$ROOT/${fs.read("$ROOT/list")}" { content = "x" }
		dir "$ROOT/junk" { purge = true }
		exec "migrate" { run = "true", always = true }`), engine.Update{Begin: 2})
	capped := policy.Compile(n.Kinds, policy.Node{}, []deploy.Policy{{Level: deploy.HardMandatory, Source: `assert policy.changes == []`}})
	plan := preview.Plan(n.Context(), n.Session, n.Config, agent.Proposal{Folder: n.revision(old), Reverts: 2, Policies: capped})
	const want = `undo dir["/junk"]!; forget exec["migrate"]!; undo file["/added"]; undo file["/config"] content; forget file["/there"]; ` +
		`drifted file["/config"]; undone dir["/junk"]!; undone file["/added"]; undone file["/named"]`
	if got := n.describe(plan); got != want || plan.Verdicts[0].Failed() {
		t.Errorf("got  %s\nwant %s\n%+v", got, want, plan.Verdicts)
	}
	n.swap(old, engine.Update{RollBack: 2, Begin: 3})
	if got := n.read("added") + n.read("named") + n.read("config") + n.read("there"); got != "absentabsent1x" {
		t.Errorf("got %s", got)
	}
}

func TestAPlanLeavesTheDaemonsEditsInForce(t *testing.T) {
	t.Parallel()
	const guarded = `line "a" { path = "$ROOT/f", create = true, text = "a", validate = "! grep bad {}" }` + "\n"
	n := newNode(t).boot(mainOnly(guarded), engine.Update{})
	n.plan(mainOnly(`line "a" { path = "$ROOT/f", text = "other" }`), false)
	n.swap(mainOnly(guarded+`line "b" { path = "$ROOT/f", text = "bad" }`), engine.Update{})
	if n.read("f") != "a\n" {
		t.Errorf("the validator was forgotten: %q", n.read("f"))
	}
}

func TestAPlanIsBounded(t *testing.T) {
	t.Parallel()
	n := newNode(t).boot(mainOnly("# nothing"), engine.Update{})
	plan := n.plan(mainOnly(`for i in range(5010) { file "$ROOT/f${i}" { content = str.repeat("line\n", if i < 100 { 5000 } else { 1 }) } }`), false)
	if size := len(n.text(plan)); len(plan.Edits) != 5010 || plan.Omitted != 0 || plan.OmittedEffects != 10 || size > 3<<20 {
		t.Errorf("got %d edits and %d effects, in %d bytes", len(plan.Edits), len(plan.Effects), size)
	}
}

func BenchmarkPlan(b *testing.B) {
	program := func(text string) tree {
		return mainOnly(`for i in range(1000) { file "$ROOT/f${i}" { content = if i == 0 { "` + text + `" } else { "same" }, durable = false } }`)
	}
	n := newNode(b).boot(program("old"), engine.Update{})
	for _, trusted := range []bool{false, true} {
		b.Run(fmt.Sprint("trusted=", trusted), func(b *testing.B) {
			for b.Loop() {
				if plan := n.plan(program("new"), trusted); len(plan.Edits) != 1 || len(plan.Effects) != 1 {
					b.Fatal(n.describe(plan))
				}
			}
		})
	}
}
