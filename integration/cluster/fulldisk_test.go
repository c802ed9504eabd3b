//go:build system

package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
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
		`mount --no-mtab -t tmpfs -o size=320m,mode=700 small "$0/state" && touch "$0/mounted" && exec sleep infinity`, n.folder))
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

func TestAVoterWithAFullDiskStepsDownAndComesBack(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram + `
		share "load" { value = fs.read("${vars.root}/load") ?? "" }
		file "${vars.root}/seen" { content = "${len(json.encode(cluster.shared("load"))) - len(json.encode({"a": "", "b": "", "c": ""}))}" }`
	// The founder leads raft, which is the worst case.
	full := l.add("a")
	filler := full.smallDisk() + "/filler"
	full.start("--cluster-init")
	b := l.join("b")
	l.join("c")
	b.awaitVoters(3)

	if err := os.WriteFile(filler, make([]byte, 320<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk ended with %v", err)
	}
	// The store has taken 16 MB ahead of its needs.
	var seen string
	for round := 0; !strings.Contains(full.log(), "cannot serve as a voter; enforcement goes on"); round++ {
		if round == 200 {
			t.Fatal("the store never ran out of room")
		}
		b.write("load", strings.Repeat("x", 250_000+round))
		seen = fmt.Sprint(250_000 + round)
		b.awaitContent("seen", seen)
	}
	full.awaitLog("no space left on device")
	// The number of voters is odd, so another goes with it.
	b.awaitVoters(1)
	for _, n := range l.nodes {
		n.awaitContent("seen", seen)
		n.enforces()
	}

	l.check(os.Remove(filler))
	b.awaitVoters(3)
	b.write("load", "")
	for _, n := range l.nodes {
		n.awaitContent("seen", "0")
		n.awaitFooting("no warning", func(f fleet.Footing) bool { return f.Connected && len(f.Warnings) == 0 })
	}
}
