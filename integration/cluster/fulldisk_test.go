//go:build system

package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

// smallDisk puts the node's state folder on a disk that just lets it vote and take snapshots, in a mount namespace of its own. It gives the folder as the test can reach it.
func (n *node) smallDisk() string {
	n.Helper()
	return n.disk("384m")
}

func (n *node) disk(size string) string {
	n.Helper()
	n.check(os.Mkdir(n.path("state"), 0o700))
	holder, err := rig.Spawn(exec.Command("unshare", "--mount", "sh", "-c",
		`mount --no-mtab -t tmpfs -o size=$1,mode=700 small "$0/state" && touch "$0/mounted" && exec sleep infinity`, n.folder, size))
	n.check(err)
	n.Cleanup(func() {
		_ = holder.Process.Kill()
		_ = holder.Await()
	})
	n.awaitContent("mounted", "")
	root := fmt.Sprintf("/proc/%d/root", holder.Process.Pid)
	n.prefix = []string{"nsenter", fmt.Sprintf("--mount=/proc/%d/ns/mnt", holder.Process.Pid), "--wd=" + root + n.folder}
	return root + n.path("state")
}

// loadProgram shares what the file load holds, and writes down how long all shares are together.
const loadProgram = markProgram + `
	share "load" { value = fs.read("${vars.root}/load") ?? "" }
	file "${vars.root}/seen" { content = "${len(str.join([text ?? "" for _, text in cluster.shared("load")], ""))}" }`

func foundOnSmallDisk(t *testing.T) (l *lab, founder *node, disk string) {
	t.Helper()
	l = newLab(t)
	l.program = loadProgram
	founder = l.add("a")
	disk = founder.smallDisk()
	return l, founder.start("--cluster-init"), disk
}

// fill takes up all room on a small disk, and gives what frees it again.
func (l *lab) fill(disk string) (free func()) {
	l.Helper()
	if err := os.WriteFile(disk+"/filler", make([]byte, 384<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		l.Fatalf("filling the disk ended with %v", err)
	}
	return func() { l.check(os.Remove(disk + "/filler")) }
}

// makeReadOnly covers the node's disk with a read-only mount, since its own cannot change while a file there is open.
func (n *node) makeReadOnly() (end func()) {
	n.Helper()
	run := func(script string) {
		_, err := rig.Output(n.name, exec.Command(n.prefix[0], slices.Concat(n.prefix[1:], []string{"sh", "-c", script, n.path("state")})...))
		n.check(err)
	}
	run(`mount --no-mtab --bind "$0" "$0" && mount --no-mtab -o remount,bind,ro "$0"`)
	return func() { run(`umount --no-mtab --lazy "$0"`) }
}

// overload changes the node's share until a voter's store has run out of room. It gives the last length.
func (n *node) overload(voter *node) (length string) {
	n.Helper()
	failures := func() int { return strings.Count(voter.log(), "cannot serve as a voter; enforcement goes on") }
	for round, before := 0, failures(); failures() == before; round++ {
		if round == 200 {
			n.Fatal("the store never ran out of room")
		}
		n.write("load", strings.Repeat("x", 250_000+round))
		length = fmt.Sprint(250_000 + round)
		n.await(func() error {
			if failures() > before {
				return nil
			}
			return rig.HasContent(voter.path("seen"), length)
		})
	}
	voter.awaitLog("no space left on device")
	return length
}

func (l *lab) awaitLoad(length string) {
	l.Helper()
	for _, n := range l.nodes {
		n.awaitContent("seen", length)
		n.enforces()
	}
}

func (l *lab) awaitNoWarning(but string) {
	l.Helper()
	for _, n := range l.nodes {
		n.awaitFooting("no warning", func(f fleet.Footing) bool {
			return f.Connected && !slices.ContainsFunc(f.Warnings, func(w string) bool { return but == "" || !strings.Contains(w, but) })
		})
	}
}

func TestAVoterWithAFullDiskStepsDownAndComesBack(t *testing.T) {
	t.Parallel()
	// The founder leads raft, which is the worst case.
	l, full, disk := foundOnSmallDisk(t)
	b := l.join("b")
	l.join("c")
	b.awaitVoters(3)

	free := l.fill(disk)
	length := b.overload(full)
	// The number of voters is odd, so another goes with it.
	b.awaitVoters(1)
	l.awaitLoad(length)

	free()
	b.awaitVoters(3)
	b.write("load", "")
	l.awaitLoad("0")
	l.awaitNoWarning("")
}

func TestTheOnlyVoterComesBackFromAFullDiskWithAllThatItHad(t *testing.T) {
	t.Parallel()
	l, full, disk := foundOnSmallDisk(t)
	b := l.join("b")
	token := full.token()

	free := l.fill(disk)
	length := b.overload(full)
	full.enforces()

	free()
	l.awaitLoad(length)
	l.awaitNoWarning("too few voters")
	l.add("c").start("--join", token)
	full.awaitVoters(3)
	l.awaitLoad(length)
}

// awaitWarnings waits until the node's status warns of each of these, or with none given, of no failed save.
func (n *node) awaitWarnings(starts ...string) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		text := strings.Join(slices.Concat(status.Warnings, status.Cluster.Warnings), "\n")
		if slices.ContainsFunc(starts, func(start string) bool { return !strings.Contains(text, start) }) || len(starts) == 0 && strings.Contains(text, "cannot save") {
			return fmt.Errorf("want the warnings %q", starts)
		}
		return nil
	})
}

func followOnSmallDisk(t *testing.T) (l *lab, voter, follower *node, disk string) {
	t.Helper()
	l = newLab(t)
	l.follows = true
	voter, follower = l.found("a"), l.add("b")
	disk = follower.disk("8m")
	follower.start("--join", voter.token())
	voter.awaitReports(func(deploy.Report) bool { return true })
	return l, voter, follower, disk
}

func TestWhatAFollowerDoesOnAFullDiskOutlastsALaterCrash(t *testing.T) {
	t.Parallel()
	l, a, b, disk := followOnSmallDisk(t)
	a.wantRun(a.deploy(site("1")), deploy.Applied, "")

	free := l.fill(disk)
	run := a.deploy(site("2"), "--bake", "1h", "--no-wait")
	b.awaitWarnings("cannot plan a revision yet")
	free()
	a.awaitBake(run.ID)

	// The undo would make room on a full one.
	free = b.makeReadOnly()
	a.tend("deploys", "discard", "2")
	a.wantRun(a.awaitEnd(run.ID), deploy.RolledBack, "")
	a.tend("pause", "--node", "b")
	b.tend("pause")
	b.awaitWarnings("cannot save the record of the deployment", "cannot save the cluster's pauses", "cannot save the node's pauses")
	free()
	b.awaitWarnings()

	a.kill()
	b.kill()
	b.start()
	if status := b.status(); status.Deployment.Run != 1 || len(status.Pauses) != 2 {
		t.Errorf("it has come back with %+v, and the pauses %+v", status.Deployment, status.Pauses)
	}
}

func TestARotationWaitsForANodeWithAFullDisk(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram
	a, b := l.found("a"), l.add("b")
	disk := b.disk("8m")
	b.start("--join", a.token())
	a.awaitAlive("a", "b")

	free := l.fill(disk)
	a.tend("cluster", "rotate-ca", "--patience", "never", "--detach")
	b.awaitWarnings("cannot save the cluster's state")
	b.awaitLog("the rotation of the CA waits")
	free()
	a.awaitFooting("the rotation's end", func(f fleet.Footing) bool { return f.Rotation == "" })
	b.kill()
	b.start()
	l.awaitNoWarning("too few voters")
}

func TestWhatPoliciesHaveAllowedIsSavedOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	l, a, b, disk := followOnSmallDisk(t)
	a.installPolicy("few", deploy.HardMandatory, `assert len(policy.resources("file")) < 9, "too many files"`)
	a.wantRun(a.deploy(`file "${vars.root}/copy" { content = fs.read("${vars.root}/input") ?? "none" }`), deploy.Applied, "")
	ledger := disk + "/policy-ledger.json"
	before, err := os.ReadFile(ledger)
	l.check(err)

	free := l.fill(disk)
	b.write("input", "new")
	b.awaitLog("cannot record what policies have allowed")
	b.awaitContent("copy", "new")
	b.converged()
	free()
	b.await(func() error {
		if rig.HasContent(ledger, string(before)) == nil {
			return errors.New("the ledger is as it was")
		}
		return nil
	})
}
