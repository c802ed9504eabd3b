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
	"tend/internal/model/fleet"
)

// smallDisk puts the node's state folder on a disk that just lets it vote and take snapshots, in a mount namespace of its own. It gives the folder as the test can reach it.
func (n *node) smallDisk() string {
	n.Helper()
	n.check(os.Mkdir(n.path("state"), 0o700))
	holder, err := rig.Spawn(exec.Command("unshare", "--mount", "sh", "-c",
		`mount --no-mtab -t tmpfs -o size=384m,mode=700 small "$0/state" && touch "$0/mounted" && exec sleep infinity`, n.folder))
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

// fill takes up all room on a small disk, and gives what frees it again.
func (l *lab) fill(disk string) (free func()) {
	l.Helper()
	if err := os.WriteFile(disk+"/filler", make([]byte, 384<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		l.Fatalf("filling the disk ended with %v", err)
	}
	return func() { l.check(os.Remove(disk + "/filler")) }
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
	l := newLab(t)
	l.program = loadProgram
	// The founder leads raft, which is the worst case.
	full := l.add("a")
	disk := full.smallDisk()
	full.start("--cluster-init")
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
	l := newLab(t)
	l.program = loadProgram
	full := l.add("a")
	disk := full.smallDisk()
	full.start("--cluster-init")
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
