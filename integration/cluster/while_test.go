package cluster

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"tend/internal/model/report"
)

// eligibleUnlessBarred declares the election, and a role file that follows it.
const eligibleUnlessBarred = `
election "vip" { eligible = !fs.exists("${vars.root}/barred") }
file "${vars.root}/role" { content = if @election["vip"].leading { "active" } else { "standby" } }
`

func loneNode(t *testing.T, program string) *node {
	t.Helper()
	n := newLab(t).add("solo")
	n.address = ""
	n.write(programFile, program)
	return n
}

func (n *node) remove(name string) {
	n.Helper()
	n.check(os.Remove(n.path(name)))
}

func (n *node) has(name string) bool {
	_, err := os.Lstat(n.path(name))
	return err == nil
}

// awaitResource waits until the status of a resource meets a condition.
func (n *node) awaitResource(kind, name string, holds func(report.Resource) bool) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		for _, r := range status.Resources {
			if r.Kind == kind && strings.TrimPrefix(r.Name, n.folder+"/") == name && holds(r) {
				return nil
			}
		}
		return fmt.Errorf("%s %q is not as awaited", kind, name)
	})
}

func (n *node) awaitNote(kind, name, note string) {
	n.Helper()
	n.awaitResource(kind, name, func(r report.Resource) bool { return strings.Contains(r.Note, note) })
}

func TestWhileFollowsEligibilityInOrder(t *testing.T) {
	t.Parallel()
	n := loneNode(t, eligibleUnlessBarred+`
let log = "${vars.root}/log"
component primary() {
  dir "${vars.root}/data" {}
  file "${vars.root}/data/conf" { content = "primary", notify = @exec["reload"] }
  line "mode" { path = "${vars.root}/settings", text = "mode=primary", match = "^mode=" }
  process "server" {
    run   = "trap 'echo stopped with $(cat ${vars.root}/data/conf) >> ${log}; exit' TERM; touch ${vars.root}/up; while :; do sleep 0.05; done"
    after = @file["${vars.root}/data/conf"]
  }
  exec "promote" { run = "echo x >> ${vars.root}/promotions", always = true }
}
primary "p" { while = @election["vip"] }
exec "reload" { run = "echo x >> ${vars.root}/reloads", refresh_only = true }
file "${vars.root}/later" { content = fs.read("${vars.root}/input") ?? "", after = @primary["p"] }
`)
	n.write("settings", "mode=replica\n")
	n.start().converged()
	n.awaitContent("role", "active")
	n.awaitContent("settings", "mode=primary\n")
	n.awaitContent("up", "")
	if strings.Contains(n.log(), "undone") {
		t.Errorf("a lone node withdrew something at its start:\n%s", n.log())
	}

	n.write("barred", "")
	n.awaitContent("role", "standby")
	n.awaitGone("data")
	n.awaitContent("log", "stopped with primary\n")
	n.awaitContent("settings", "mode=replica\n")
	n.awaitContent("reloads", "x\nx\n")
	n.converged()
	n.awaitResource("process", "server", func(r report.Resource) bool { return r.Standby })

	n.write("input", "a standby blocks nothing")
	n.awaitContent("later", "a standby blocks nothing")

	n.remove("barred")
	n.awaitContent("data/conf", "primary")
	n.awaitContent("promotions", "x\nx\n")
	n.awaitNote("election", "vip", "leading, in term 2")
	n.converged()

	n.stop()
	if n.awaitContent("role", "standby"); n.has("data") {
		t.Error("a graceful stop left the folder")
	}
}

func TestNothingStandsInTheWayOfAWithdrawal(t *testing.T) {
	t.Parallel()
	n := loneNode(t, eligibleUnlessBarred+`
exec "ancestor" { run = "false", unless = "test ! -e ${vars.root}/broken", poll = 20ms }
file "${vars.root}/blocked" { content = "x", while = @election["vip"], after = @exec["ancestor"] }
file "${vars.root}/held" { content = fs.read("${vars.root}/input"), while = @election["vip"] }
file "${vars.root}/locked" { content = "x", while = @election["vip"], lock = "l", debounce = 1h }
exec "hog" { run = "touch ${vars.root}/hogging; sleep 600", watch = "${vars.root}/hog", only_if = "test -e ${vars.root}/hog", lock = "l" }
exec "long" {
  run = "trap 'touch ${vars.root}/cancelled; exit 1' TERM; touch ${vars.root}/begun; sleep 600 & wait"
  watch = "${vars.root}/long", only_if = "test -e ${vars.root}/long", while = @election["vip"]
}
process "slow" { run = "trap 'touch ${vars.root}/stopped; exit' TERM; while :; do sleep 0.05; done", while = @election["vip"] }
`)
	n.flags = append(n.flags, "--jobs", "2")
	n.write("input", "x")
	n.start().awaitResource("process", "slow", func(r report.Resource) bool { return r.Outcome == report.Repaired })
	n.awaitContent("blocked", "x")
	n.write("broken", "")
	n.awaitResource("exec", "ancestor", func(r report.Resource) bool { return r.Outcome == report.Failed })
	n.remove("input")
	n.awaitResource("file", "held", func(r report.Resource) bool { return r.Outcome == report.Held })
	n.write("hog", "")
	n.write("long", "")
	n.awaitContent("hogging", "")
	n.awaitContent("begun", "")

	n.write("barred", "")
	for _, name := range []string{"blocked", "held", "locked"} {
		n.awaitGone(name)
	}
	n.awaitContent("cancelled", "")
	n.awaitContent("stopped", "")
	n.awaitNote("election", "vip", "no node leads")
	n.stop()
	if strings.Contains(n.log(), "no longer leads") {
		t.Errorf("the cancelled command was logged as a failure:\n%s", n.log())
	}
}

func TestWhatACrashLeftIsWithdrawnAtTheStart(t *testing.T) {
	t.Parallel()
	const rest = `
file "${vars.root}/plain" { content = "x", while = @election["vip"] }
file "${vars.root}/held" { content = fs.read("${vars.root}/input"), while = @election["vip"] }
if fs.read("${vars.root}/input") == "x" {
  dir "${vars.root}/hidden" { while = @election["vip"] }
}
`
	n := loneNode(t, eligibleUnlessBarred+rest+`symlink "${vars.root}/dropped" { target = "x", while = @election["vip"] }`)
	n.write("input", "x")
	n.start().converged()
	n.kill()
	n.write("barred", "")
	n.remove("input")
	n.write(programFile, eligibleUnlessBarred+rest)
	n.start()
	for _, name := range []string{"plain", "held", "hidden", "dropped"} {
		n.awaitGone(name)
	}
	n.write("plain", "someone put it back")
	n.awaitGone("plain")
}

func TestAResourceLeavesWithItsElectionWhateverTheGuardSays(t *testing.T) {
	t.Parallel()
	n := loneNode(t, `
election "vip" {}
for i in range(10) { dir "${vars.root}/d${i}" { while = @election["vip"] } }
`)
	n.start().converged()
	n.load(`file "${vars.root}/other" {}`)
	n.awaitLog("no longer leading")
	for i := range 10 {
		n.awaitGone(fmt.Sprint("d", i))
	}
	if status := n.converged(); strings.Contains(n.log(), "held back") {
		t.Errorf("the guard stepped in: %+v", status)
	}
}

func TestLeadingNeverHolds(t *testing.T) {
	t.Parallel()
	n := loneNode(t, `
election "vip" { eligible = fs.read("${vars.root}/input") == "yes" }
file "${vars.root}/role" { content = "${@election["vip"].leading} ${@election["vip"].term} ${fs.read("${vars.root}/tick") ?? ""}" }
`)
	n.start()
	n.awaitContent("role", "false 0 ")
	n.write("input", "yes")
	n.awaitContent("role", "true 1 ")
	// A held election keeps what it last declared.
	n.remove("input")
	n.awaitResource("election", "vip", func(r report.Resource) bool { return r.Outcome == report.Held })
	n.write("tick", "later")
	n.awaitContent("role", "true 1 later")
}

func TestPlanApplyAndCheckOnALoneNode(t *testing.T) {
	t.Parallel()
	n := loneNode(t, eligibleUnlessBarred+`file "${vars.root}/only" { content = "x", while = @election["vip"] }`)
	expect := func(verb string, want report.Summary, exists bool) {
		t.Helper()
		got, err := ask[report.Report](n, n.programArgs(verb)...)
		if n.check(err); got.Summary != want || n.has("only") != exists {
			t.Fatalf("%s gives %+v, and the file's existence is %v", verb, got, n.has("only"))
		}
	}
	expect("plan", report.Summary{Kept: 1, Drifted: 2}, false)
	expect("apply", report.Summary{Kept: 1, Repaired: 2}, true)
	expect("apply", report.Summary{Kept: 3}, true)
	n.write("barred", "")
	expect("plan", report.Summary{Kept: 1, Drifted: 2}, true)
	expect("apply", report.Summary{Kept: 1, Repaired: 1, Undone: 1}, false)
	expect("plan", report.Summary{Kept: 3}, false)

	n.write(programFile, `election "a" {}`+"\n"+`election "b" { while = @election["a"] }`)
	if _, err := n.try("check", programFile); err == nil || !strings.Contains(err.Error(), "cannot be withdrawn") {
		t.Errorf("check gives %v", err)
	}
}

func TestAResourceNeverRunsWithAStandbysTerm(t *testing.T) {
	t.Parallel()
	n := loneNode(t, eligibleUnlessBarred+`
exec "promote" { run = "echo ${@election["vip"].term} >> ${vars.root}/terms", always = true, while = @election["vip"] }
`)
	n.write("barred", "")
	n.start().converged()
	n.remove("barred")
	n.awaitContent("role", "active")
	n.converged()
	n.awaitContent("terms", "1\n")
}
