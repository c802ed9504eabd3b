package cluster

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"tend/internal/model/deploy"
	"tend/internal/model/report"
)

// voterAndFollower gives a lone voter with a program of its own, and a client that follows deploys.
func voterAndFollower(t *testing.T, flags ...string) (voter, web *node) {
	t.Helper()
	l := newLab(t)
	voter = l.found("voter")
	l.follows = true
	web = l.join("web", flags...)
	web.converged()
	return voter, web
}

func (n *node) awaitDeploymentNote(text string) {
	n.Helper()
	n.awaitStatus(func(r report.Report) error {
		if !strings.Contains(r.Deployment.Note, text) {
			return fmt.Errorf("the deployment is %+v", r.Deployment)
		}
		return nil
	})
}

func TestANodeThatLosesTheClusterRollsBackAloneAndRestartsFromItsCache(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	run := voter.deploy(site("2")+novelty, "--bake", "1h", "--silence", "5s", "--no-wait")
	voter.awaitBake(run.ID)
	web.wantVersion("2", web)

	// The trial outlasts a crash, and so does the way back.
	web.kill()
	voter.kill()
	web.start()
	web.awaitContent("version", "1")
	web.awaitGone("novelty")
	web.awaitDeploymentNote("rolled back by itself")

	web.kill()
	web.write("version", "drift")
	web.start()
	web.awaitContent("version", "1")

	voter.start()
	voter.wantRun(voter.awaitEnd(run.ID), deploy.RolledBack, "rolled back by itself")
	web.wantVersion("1", web)
}

func TestProgramsFollowLabelsAndNodesTheirEnvironment(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	role := `file "${vars.root}/role" { content = host.labels["role"] ?? "none" }` + "\n"
	voter.load(role)
	voter.wantRun(voter.deploy(role+site("live")), deploy.Applied, "")
	voter.tend("deploys", "set", "staging")
	voter.wantRun(voter.deploy(role+site("staged"), "--env", "staging"), deploy.Applied, "")
	web.wantVersion("live", web)

	for _, n := range []*node{voter, web} {
		voter.tend("cluster", "label", n.name, "role=db")
		n.awaitContent("role", "db")
	}
	voter.tend("cluster", "label", "web", "environment=staging")
	web.awaitContent("version", "staged")
	web.converged()
	voter.wantRun(voter.deploy(site("other")), deploy.Applied, "no node follows")

	// With a program of its own, it is no longer waited for.
	web.stop()
	web.follows = false
	web.start()
	voter.await(func() error {
		list, err := ask[struct{ Nodes []deploy.Node }](voter, "deploys", "nodes")
		if err == nil && list.Nodes[1].Report != nil {
			err = errors.New("web still has a report")
		}
		return err
	})
}

func TestANodeTakesOnlySignedRevisions(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(nil)
	signers := t.TempDir() + "/signers"
	key, err := ssh.NewPublicKey(public)
	if err == nil {
		err = os.WriteFile(signers, ssh.MarshalAuthorizedKey(key), 0o600)
	}
	block, marshalErr := ssh.MarshalPrivateKey(private, "")
	if err = errors.Join(err, marshalErr); err != nil {
		t.Fatal(err)
	}
	voter, web := voterAndFollower(t, "--signers", signers)
	voter.write("key", string(pem.EncodeToMemory(block)))
	voter.wantRun(voter.awaitEnd(voter.deploy(site("1"), "--no-wait").ID), deploy.Errored, "has no signature")
	web.wantNo("version", web)
	voter.wantRun(voter.deploy(site("1"), "--sign", "key"), deploy.Applied, "")
	web.wantVersion("1", web)
}

func TestANodeEnforcesPolicyOnWhatThePlanCouldNotKnow(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.write("private.tend", `for r in policy.resources("file") { assert !policy.grants(r.mode, "o+w"), "must not be world-writable" }`)
	voter.tend("policy", "install", "private.tend", "--level", "hard-mandatory")
	program := site("1") + `if fs.exists("${vars.root}/tomorrow") { file "${vars.root}/open" { mode = "0666" } }`

	web.write("tomorrow", "")
	voter.wantRun(voter.awaitEnd(voter.deploy(program, "--no-wait").ID), deploy.RolledBack, "must not be world-writable")
	web.wantNo("version", web)

	web.check(os.Remove(web.path("tomorrow")))
	voter.wantRun(voter.deploy(program), deploy.Applied, "")
	isHeld := func(r report.Report) error {
		if r.Summary.Held != 1 || !strings.Contains(fmt.Sprint(r.Holds), "must not be world-writable") {
			return fmt.Errorf("the holds are %v", r.Holds)
		}
		return nil
	}
	web.write("tomorrow", "")
	web.awaitStatus(isHeld)
	voter.stop()
	web.restart()
	web.awaitStatus(isHeld)
	web.wantNo("open", web)

	voter.start()
	voter.await(func() error { _, err := voter.try("policy", "remove", "private"); return err })
	web.awaitContent("open", "")
}

func TestAPausedNodeHoldsARolloutAndDoesNotCatchUp(t *testing.T) {
	t.Parallel()
	voter, web := voterAndFollower(t)
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	for version, target := range map[string][]string{"whole": nil, "part": {"file", web.path("version")}} {
		web.tend(append([]string{"pause", "--reason", "incident"}, target...)...)
		run := voter.deploy(site(version), "--no-wait")
		run = voter.awaitRun(run.ID, func(run deploy.Run) bool { return strings.Contains(run.Reason, "incident") })
		voter.wantRun(run, deploy.RollingOut, "waiting for a pause to end: web")
		web.tend(append([]string{"resume"}, target...)...)
		voter.wantRun(voter.awaitEnd(run.ID), deploy.Applied, "")
		web.wantVersion(version, web)
	}

	voter.tend("deploys", "set", "staging")
	voter.wantRun(voter.deploy(site("staged"), "--env", "staging"), deploy.Applied, "")
	web.tend("pause", "--reason", "incident")
	voter.tend("cluster", "label", "web", "environment=staging")
	web.awaitDeploymentNote("the node is paused by")
	web.tend("resume")
	web.awaitContent("version", "staged")
	for _, action := range []string{"trying", "committed"} {
		web.awaitOutput(action, "history")
	}
}
