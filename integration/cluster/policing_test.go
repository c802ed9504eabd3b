package cluster

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"tend/internal/model/deploy"
	"tend/internal/model/report"
)

const (
	removalCap = `let removals = [c for c in policy.changes if c.action == "remove"]
		assert len(removals) <= 2, "removes ${len(removals)} things"`
	noWorldWritable = `for r in policy.resources("file") { assert !policy.grants(r.mode, "o+w"), "must not be world-writable" }`
)

func (n *node) installPolicy(name string, level deploy.Level, source string) {
	n.Helper()
	n.write(name+".tend", source)
	n.tend("policy", "install", name+".tend", "--level", string(level))
}

// counted has as many files as a command says, which no plan can know.
func counted(count int) string {
	return fmt.Sprintf(`
		exec "count" { run = "printf %d", always = true }
		for i in range(str.to_int(@exec["count"].stdout)) { file "${vars.root}/f${i}" { content = "x", on_remove = "undo" } }
		`, count)
}

func TestAPolicyOnChangesIsDecidedWhileARevisionIsApplied(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("cap", deploy.HardMandatory, removalCap)
	voter.wantRun(voter.deploy(site("1")+counted(6)), deploy.Applied, "")
	voter.wantRun(voter.deploy(site("2")+counted(5)), deploy.Applied, "")
	web.wantNo("f5", web)

	voter.wantRun(voter.awaitEnd(voter.deploy(site("3")+counted(0), "--no-wait").ID), deploy.RolledBack, "policy cap: removes 5 things")
	web.wantVersion("2", web)
	if removed := strings.Count(web.log(), "file -> absent"); removed != 1 {
		t.Errorf("%d files were removed, where only f5 should be", removed)
	}

	// A node that catches up is held to it too, and stays as it was.
	web.stop()
	other := voter.join("other", "--label", "x=y")
	other.converged()
	hidden := strings.Replace(counted(5), `"printf 5"`, `"test ${host.name} = web && printf 0 || printf 5"`, 1)
	voter.wantRun(voter.deploy(site("4")+hidden), deploy.Applied, "took no part")
	web.start()
	web.awaitDeploymentNote("policy cap: removes 5 things")
	web.awaitContent("version", "2")
	web.awaitContent("f0", "x")
	voter.tend("policy", "remove", "cap")
	web.awaitGone("f0")
}

func TestAPolicyOnChangesSeesWhatAPassedPlanDidNot(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("cap", deploy.HardMandatory, removalCap)
	const purged = `dir "${vars.root}/spool" { purge = true }` + "\n"
	const unlessGone = `if !fs.exists("${vars.root}/gone") { for i in range(5) { file "${vars.root}/spool/f${i}" { content = "x" } } }` + "\n"
	voter.wantRun(voter.deploy(purged+unlessGone), deploy.Applied, "")
	run := voter.deploy(purged+unlessGone+`
		exec "flip" { run = "touch ${vars.root}/gone", unless = "test -e ${vars.root}/gone" }`, "--no-wait")
	voter.wantRun(voter.awaitEnd(run.ID), deploy.RolledBack, "policy cap: removes 5 things")
	// The condition now holds for the previous revision too, as a later change, so only what came before the rollback counts.
	if before, _, _ := strings.Cut(web.log(), "rolled back to"); strings.Contains(before, "file -> absent") {
		t.Errorf("the revision has purged:\n%s", before)
	}
}

func TestARestartNeitherFailsNorPassesAnUndecidedPolicy(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("cap", deploy.HardMandatory, `let added = [c for c in policy.changes if c.kind == "file" && c.action == "add"]
		assert len(added) <= 3, "adds ${len(added)} files"`)
	for _, c := range []struct {
		name, later string
		state       deploy.State
		reason      string
	}{{"good", "1", deploy.Applied, ""}, {"bad", "2", deploy.RolledBack, "adds 4 files"}} {
		run := voter.deploy(fmt.Sprintf(`
			exec "%[1]s-early" { run = "printf 2", always = true }
			exec "%[1]s-late" { run = "until test -e ${vars.root}/%[1]s-go; do sleep 0.05; done; printf %[2]s", always = true, timeout = 1m }
			for i in range(str.to_int(@exec["%[1]s-early"].stdout)) { file "${vars.root}/%[1]s-early${i}" { content = "x" } }
			for i in range(str.to_int(@exec["%[1]s-late"].stdout)) { file "${vars.root}/%[1]s-late${i}" { content = "x" } }`, c.name, c.later), "--no-wait")
		web.awaitContent(c.name+"-early0", "x")
		web.awaitContent(c.name+"-early1", "x")
		web.kill()
		web.write(c.name+"-go", "")
		web.start()
		voter.wantRun(voter.awaitEnd(run.ID), c.state, c.reason)
		web.wantNo("state/probation.jsonl", web)
	}
	web.wantNo("bad-early0", web)
}

func TestARolloutGoesOnOnceItsSoftPolicyIsRemoved(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("private", deploy.SoftMandatory, noWorldWritable)
	web.write("mode", "0666")
	run := voter.deploy(`file "${vars.root}/drop" { mode = fs.read("${vars.root}/mode") }`, "--no-wait")
	voter.awaitRun(run.ID, func(run deploy.Run) bool { return run.State == deploy.AwaitingOverride })
	voter.tend("policy", "remove", "private")
	voter.wantRun(voter.awaitEnd(run.ID), deploy.Applied, "")
}

func TestANodeThatCannotLoadItsRevisionHoldsNoRollbackUp(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	voter.write("site/main.tend", site("2"))
	run, err := ask[deploy.Run](voter, "deploy", "site", "--no-wait")
	voter.check(err)
	voter.awaitRun(run.ID, func(run deploy.Run) bool { return run.State == deploy.AwaitingApproval })

	web.stop()
	web.write("signers", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEwm7j50T7t1DSxcyi9q1xkunSaVw5lM+z1JzE/nNHJG\n")
	web.start("--signers", web.path("signers"))
	web.awaitDeploymentNote("is not in force")
	voter.tend("deploys", "approve", strconv.Itoa(run.ID))
	voter.wantRun(voter.awaitEnd(run.ID), deploy.RolledBack, "has no signature")
}

func TestVetoesAndHoldsAreInTheHistory(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("private", deploy.HardMandatory, noWorldWritable)
	web.write("mode", "0644")
	voter.wantRun(voter.deploy(`file "${vars.root}/drop" { mode = fs.read("${vars.root}/mode") }`), deploy.Applied, "")
	awaitEvent := func(action, text string) {
		t.Helper()
		web.await(func() error {
			events := web.tend("history", "file", web.path("drop"), "--limit", "1")
			if !strings.Contains(events, " "+action+" ") || !strings.Contains(events, text) {
				return fmt.Errorf("want %s with %q, got %s", action, text, events)
			}
			return nil
		})
	}
	web.write("mode", "0666")
	awaitEvent("vetoed", "refused by policy private: must not be world-writable")
	web.write("mode", "0644")
	awaitEvent("released", "run 1")
	web.check(os.Remove(web.path("mode")))
	awaitEvent("held", "there is no file")
}

func TestASoftPolicyThatFailsOnlyOnTheNodeAwaitsAnOverride(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("private", deploy.SoftMandatory, noWorldWritable)
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	for version, mode := range map[string]string{"read": `fs.read("${vars.root}/mode")`, "output": `@exec["mode"].stdout`} {
		web.write("mode", "0666")
		run := voter.deploy(site(version)+fmt.Sprintf(`
			exec "mode" { run = "printf 0666 # %s", always = true }
			file "${vars.root}/%[1]s" { mode = %s }`, version, mode), "--no-wait")
		run = voter.awaitRun(run.ID, func(run deploy.Run) bool { return run.State == deploy.AwaitingOverride })
		voter.wantRun(run, deploy.AwaitingOverride, "must not be world-writable")
		web.wantNo(version, web)
		voter.tend("deploys", "override", strconv.Itoa(run.ID), "--reason", "a drop box")
		voter.wantRun(voter.awaitEnd(run.ID), deploy.Applied, "")
		web.awaitContent(version, "")
	}
}

func TestRollbacksUndoRunAfterRunWhateverCapsRemovals(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.installPolicy("cap", deploy.HardMandatory, removalCap)
	batch := func(name string) string {
		return `for i in range(4) { file "${vars.root}/` + name + `${i}" { content = "x" } }` + "\n"
	}
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	voter.wantRun(voter.deploy(site("2")+batch("a")), deploy.Applied, "")
	voter.wantRun(voter.deploy(site("3")+batch("a")+batch("b")), deploy.Applied, "")
	takeBack := func(run deploy.Run) {
		t.Helper()
		voter.awaitBake(run.ID)
		voter.tend("deploys", "discard", strconv.Itoa(run.ID))
		voter.wantRun(voter.awaitEnd(run.ID), deploy.RolledBack, "")
	}
	takeBack(voter.deploy(site("4")+batch("a")+batch("b")+batch("c"), "--bake", "1h", "--no-wait"))
	web.wantNo("c0", web)

	// A rollback that fails leaves the way back for the next.
	web.write("sick-2", "")
	run, err := ask[deploy.Run](voter, "rollback", "--no-wait")
	voter.check(err)
	web.awaitGone("b0")
	voter.tend("deploys", "discard", strconv.Itoa(run.ID))
	voter.wantRun(voter.awaitEnd(run.ID), deploy.RolledBack, "")
	web.awaitContent("b0", "x")
	web.check(os.Remove(web.path("sick-2")))

	for _, c := range []struct{ gone, version string }{{"b3", "2"}, {"a3", "1"}} {
		web.restart()
		web.converged()
		if plan := voter.tend("rollback"); !strings.Contains(plan, fmt.Sprintf("undo       file[%q]", web.path(c.gone))) {
			t.Errorf("the plan is:\n%s", plan)
		}
		web.wantVersion(c.version, web)
		web.wantNo(c.gone, web)
	}
}

func TestAHardPolicyHoldsWhatAnotherNodeExports(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	offer := func(mode string) {
		voter.load(fmt.Sprintf(`export file %q { content = %[2]q, mode = %[2]q }`, web.path("in/offer"), mode))
	}
	const collects = `collect file "${vars.root}/in/*" { allow = ["content", "mode"] }`
	voter.installPolicy("private", deploy.HardMandatory, noWorldWritable)
	voter.installPolicy("cap", deploy.HardMandatory, removalCap)
	offer("0644")
	voter.wantRun(voter.deploy(site("1")+collects), deploy.Applied, "")
	web.awaitContent("in/offer", "0644")

	offer("0666")
	for range 2 {
		web.awaitStatus(func(r report.Report) error {
			if !strings.Contains(fmt.Sprint(r.Holds), "(exported by voter) is refused by policy private") {
				return fmt.Errorf("the holds are %v", r.Holds)
			}
			return nil
		})
		web.write("in/offer", "drift")
		web.awaitContent("in/offer", "0644")
		web.restart()
	}
	// The exporter must not be able to stop deploys, or rollbacks.
	voter.wantRun(voter.deploy(site("2")+collects), deploy.Applied, "")
	voter.tend("rollback")
	web.awaitContent("in/offer", "0644")
	offer("0640")
	web.awaitContent("in/offer", "0640")
}
