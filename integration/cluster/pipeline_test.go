package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/api"
	"tend/internal/deploy/gitfollow"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// pipeline is a CI job with a checkout of examples/pipeline/site.
type pipeline struct {
	*node
	example, site, addresses string
	// tokens has one for each role.
	tokens map[string]string
}

func newPipeline(voter *node) *pipeline {
	p := &pipeline{node: voter.add("job"), tokens: map[string]string{}}
	var err error
	p.example, err = filepath.Abs("../../examples/pipeline")
	p.check(err)
	site, err := os.ReadFile(p.example + "/site/main.tend")
	p.check(err)
	p.site = string(site)

	voter.tend("policy", "install", p.example+"/../policies/no_world_writable.tend", "--level", "hard-mandatory")
	voter.tend("policy", "install", p.example+"/policies/small_steps.tend", "--level", "soft-mandatory")
	voter.tend("deploys", "set", "production", "--waves", "1,2", "--bake", "200ms")
	for _, role := range []string{"deployer", "policy-admin", "approver"} {
		p.tokens[role] = strings.TrimSpace(voter.tend("api", "token", "create", role, "--role", role, "--env", "production"))
	}
	p.write("ca.pem", voter.tend("api", "ca"))
	p.addresses = strings.Join(voter.awaitAPI(3), ",")

	p.git("init", "--bare", "--initial-branch=main", p.path("origin"))
	p.git("init", "--initial-branch=main")
	// With no poll, only the hook can start a run.
	receipt, err := ask[gitfollow.Receipt](voter, "git", "follow", "file://"+p.path("origin"), "--branch", "main=production", "--poll", "never")
	p.check(err)
	for key, value := range map[string]string{"address": p.addresses, "ca": p.path("ca.pem"), "secret": receipt.WebhookSecret} {
		p.git("-C", "origin", "config", "tend."+key, value)
	}
	p.check(os.MkdirAll(p.path("origin/hooks"), 0o755))
	p.check(os.Symlink(p.example+"/post-receive", p.path("origin/hooks/post-receive")))
	return p
}

func (p *pipeline) exec(env []string, argv ...string) (output, diagnostics string, code int) {
	p.Helper()
	var out, errs bytes.Buffer
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Stdout, command.Stderr = p.folder, &out, &errs
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.folder, "TMPDIR=" + p.folder, "GIT_CONFIG_NOSYSTEM=1"}, env...)
	child, err := rig.Spawn(command)
	p.check(err)
	_ = child.Await()
	return strings.TrimSpace(out.String()), errs.String(), command.ProcessState.ExitCode()
}

func (p *pipeline) git(args ...string) string {
	p.Helper()
	output, diagnostics, code := p.exec(nil, slices.Concat([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args)...)
	if code != 0 {
		p.Fatalf("git %q: %s", args, diagnostics)
	}
	return output
}

// step runs the script with a role's token. It must exit with a code, and say something on either stream.
func (p *pipeline) step(role string, code int, says string, args ...string) string {
	p.Helper()
	env := []string{"TEND_ADDRESS=" + p.addresses, "TEND_CA=ca.pem", "TEND_TOKEN=" + p.tokens[role]}
	output, diagnostics, got := p.exec(env, append([]string{p.example + "/pipeline.sh"}, args...)...)
	if got != code || !strings.Contains(diagnostics+output, says) {
		p.Fatalf("as %s, %q exits with %d, want %d and %q:\n%s%s", role, args, got, code, says, diagnostics, output)
	}
	return output
}

// push commits the site with one text replaced, and gives the number of its run.
func (p *pipeline) push(old, replacement string) string {
	p.Helper()
	p.write(programFile, strings.Replace(p.site, old, replacement, 1))
	p.git("add", programFile)
	p.git("commit", "--message", "Change the site")
	p.git("push", "./origin", "main")
	return p.step("deployer", 0, "", "find", p.git("rev-parse", "HEAD"))
}

// awaitAPI waits until some number of voters serve the API, and gives their addresses in order.
func (n *node) awaitAPI(voters int) []string {
	n.Helper()
	var session api.Session
	n.await(func() (err error) {
		if session, err = ask[api.Session](n, "api", "whoami"); err == nil && len(session.Voters) != voters {
			err = fmt.Errorf("the voters are %q", session.Voters)
		}
		return err
	})
	return slices.Sorted(slices.Values(session.Voters))
}

func (n *node) awaitFollowers(count int) {
	n.Helper()
	n.await(func() error {
		list, err := ask[api.NodeList](n, "deploys", "nodes")
		if following := slices.DeleteFunc(list.Nodes, func(node deploy.Node) bool { return node.Report == nil }); err == nil && len(following) != count {
			err = fmt.Errorf("%d nodes follow deploys", len(following))
		}
		return err
	})
}

func (n *node) deployRun(id string) deploy.Run {
	n.Helper()
	run, err := ask[deploy.Run](n, "deploys", "show", id)
	n.check(err)
	return run
}

func TestPipeline(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"bash", "curl", "git"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	l := newLab(t)
	l.follows = true
	nodes := l.form("a", "b", "c", "d", "e")
	voters := nodes[0].withRole(fleet.Voter)
	coordinator, survivor := voters[0], voters[1]
	coordinator.awaitFollowers(5)
	p := newPipeline(coordinator)

	stopped := p.push(`"0644"`, `"0666"`)
	p.step("deployer", 1, "must not be world-writable\nerrored", "wait", stopped)
	p.step("policy-admin", 1, `"conflict"`, "override", stopped, "please")

	good := p.push("", "")
	p.step("deployer", 2, "adds 4 resources, and the limit is 3\nawaiting_override", "wait", good)
	p.step("approver", 1, `"forbidden"`, "override", good, "in a hurry")
	p.step("approver", 1, `"conflict"`, "approve", good, "in a hurry")
	p.step("policy-admin", 0, "awaiting_approval", "override", good, `a "new" site`)
	p.step("deployer", 1, `"forbidden"`, "approve", good, "my own")
	var plan deploy.FleetPlan
	l.check(json.Unmarshal([]byte(p.step("approver", 0, "Served by e", "plan", good)), &plan))
	if len(plan.Groups) != 5 || len(plan.Silent) > 0 {
		t.Errorf("each node has a page of its own, and the plan is %+v", plan)
	}
	for _, n := range nodes {
		if _, err := os.Stat(n.path("www")); err == nil {
			t.Errorf("%s has taken a revision that nobody approved", n.name)
		}
	}
	p.step("approver", 0, "rolling_out", "approve", good, "the plan is right")
	p.step("deployer", 0, "applied", "wait", good)
	expectRecord(t, survivor.deployRun(good))
	before := map[string]os.FileInfo{}
	for _, n := range nodes {
		l.check(rig.HasContent(n.path("www/index.html"), "<h1>Served by "+n.name+"</h1>\n"))
		var err error
		before[n.name], err = os.Stat(n.path("www/health"))
		l.check(err)
	}
	if again := p.step("deployer", 0, "", "upload", p.example+"/site"); survivor.deployRun(again).Revision != survivor.deployRun(good).Revision {
		t.Error("an upload and a commit of the same files are different revisions")
	}

	// The canary gets longer than the test needs to see it fail, and the nodes do not give up alone meanwhile.
	coordinator.tend("deploys", "set", "production", "--timeout", "4s", "--silence", "5m")
	broken := p.push(`"ok\n"`, `"down\n"`)
	p.step("deployer", 2, "awaiting_approval", "wait", broken)
	p.step("approver", 0, "rolling_out", "approve", broken, "it looks harmless")
	var canary *node
	l.await(func() error {
		for _, canary = range nodes {
			if rig.HasContent(canary.path("www/health"), "down\n") == nil {
				return nil
			}
		}
		return fmt.Errorf("no node has run %s", broken)
	})
	coordinator.kill()
	p.step("deployer", 1, "rolled_back", "wait", broken)

	run := survivor.deployRun(broken)
	if !strings.Contains(run.Reason, canary.name) || !strings.Contains(run.Reason, `probe["site"]`) || len(run.Decisions) != 2 {
		t.Errorf("the run ended with %q, after the decisions %+v", run.Reason, run.Decisions)
	}
	survivor.awaitLog("deploy rolled back run=" + broken)
	for _, n := range nodes {
		l.check(rig.HasContent(n.path("www/health"), "ok\n"))
		after, err := os.Stat(n.path("www/health"))
		if l.check(err); n != canary && (!os.SameFile(before[n.name], after) || !after.ModTime().Equal(before[n.name].ModTime())) {
			t.Errorf("the broken revision reached %s, beside the canary %s", n.name, canary.name)
		}
	}
}

func expectRecord(t *testing.T, run deploy.Run) {
	t.Helper()
	var record []string
	for _, decision := range run.Decisions[1:] {
		record = append(record, fmt.Sprint(decision.Action, " by ", strings.Fields(decision.By)[0], ": ", decision.Reason))
	}
	for _, wave := range run.Waves {
		record = append(record, fmt.Sprint(len(wave.Nodes), " ", wave.State))
	}
	want := []string{`override by policy-admin: a "new" site`, "approve by approver: the plan is right", "1 passed", "2 passed", "2 passed"}
	if !slices.Equal(record, want) {
		t.Errorf("the run's record is %q, want %q", record, want)
	}
}
