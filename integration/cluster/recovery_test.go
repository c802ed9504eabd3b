package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/internal/model/fleet"
)

// awaitTenures waits until so many have begun, and makes sure that each has a higher term than the last.
func (l *lab) awaitTenures(count int) {
	l.Helper()
	l.await(func() error {
		if all := l.tenures(); len(all) < count {
			return fmt.Errorf("want %d tenures, have %+v", count, all)
		}
		return nil
	})
	l.checkSuccession(count)
}

func TestRestoreAfterEveryVoterIsLost(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a")
	b, c := l.join("b"), l.join("c")
	a.awaitVoters(3)
	lb := l.add("lb")
	lb.write(programFile, `collect file "${vars.root}/in/*" { notify = @exec["note"] }
exec "note" { run = "echo $(cat in/*) >>history", cwd = vars.root, refresh_only = true }
dir "${vars.root}/in" { }
election "vip" { }`)
	lb.start("--join", a.token("--no-vote"))
	off := l.joinExporter("off", "web", backend(lb, "1", `content = "off "`))
	lb.awaitContent("in/1", "off ")
	web := l.joinExporter("web", "web", "")
	off.stop()
	a.tend("cluster", "set", "--voter-grace", "7m")
	token, keyFile, backup := a.token("--no-vote"), filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "backup")
	lb.refuses("only a voter", "cluster", "backup", backup)
	b.tend("cluster", "backup", backup, "-r", strings.TrimSpace(a.tend("secret", "keygen", "-i", keyFile)))
	if info, err := os.Stat(backup); err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}
	web.load(backend(lb, "2", `content = "later"`))
	lb.awaitContent("history", "off\noff later\n")
	late := l.joinExporter("late", "web", "")
	l.awaitTenures(1)

	fresh := l.add("a")
	fresh.address = a.address
	restore := []string{"cluster", "restore", backup, "--name", "a", "--listen", a.address, "-i", keyFile}
	fresh.refuses("has a quorum", restore...)
	a.kill()
	b.kill()
	c.kill()
	fresh.refuses("is encrypted", restore[:7]...)
	fresh.tend(restore...)
	fresh.start().awaitAlive("a", "lb", "web")
	late.awaitLog("joined after the backup")
	late.stop()
	late.failsToStart("joined after the backup")
	late.start("--join", token)
	l.awaitTenures(2)
	if settings := fresh.tend("cluster", "set"); !strings.Contains(settings, "voter-grace 7m") {
		t.Error(settings)
	}

	// The same backup again, now onto a member, and at an address that only a token can tell.
	fresh.refuses("needs the daemon stopped", restore...)
	fresh.stop()
	fresh.address = l.freshAddress()
	fresh.tend("cluster", "restore", backup, "-i", keyFile, "--listen", fresh.address)
	if kept := fresh.stateFiles("cluster.before-*/store/*/member/snap/db"); len(kept) != 1 {
		t.Errorf("set aside: %q", kept)
	}
	token, before := fresh.start().token(), len(l.tenures())
	for _, n := range []*node{lb, web} {
		n.stop()
		n.start("--join", token)
	}
	fresh.awaitAlive("a", "lb", "web")
	l.awaitTenures(before + 1)
	if all := l.tenures(); all[len(all)-1].term <= all[before-1].term {
		t.Errorf("the term has not risen: %+v", all)
	}
	web.load(backend(lb, "2", `content = "last"`))
	lb.awaitContent("history", "off\noff later\noff last\n")
}

func TestRecoveryFromLostQuorum(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = `election "vip" { }` + "\n" + leaderFile
	nodes := l.form("a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	d := l.add("d").start("--join", a.token("--no-vote"))
	l.awaitTenures(1)
	c.refuses("has a quorum", "cluster", "recover", "--yes")
	a.kill()
	b.kill()
	d.awaitWarning("tend cluster recover")
	for _, n := range []*node{c, d} {
		census, err := ask[fleet.Census](n, "cluster", "members")
		if err != nil || !census.Stale || !slices.Equal(liveNames(census.Members, fleet.Voter), []string{"c"}) {
			t.Errorf("with only c left, %s lists %+v: %v", n.name, census, err)
		}
	}
	d.refuses("only a voter", "cluster", "recover", "--yes")
	c.refuses("two clusters", "cluster", "recover")
	before := len(l.tenures())
	c.tend("cluster", "recover", "--yes")
	if footing := c.status().Cluster; !footing.Connected {
		t.Errorf("just after the recovery it stands as %+v", footing)
	}
	c.awaitAlive("c", "d")
	l.awaitTenures(before + 1)

	// Together, they could be a quorum of the old cluster.
	old := slices.Concat(a.stateFiles("cluster/store/*"), b.stateFiles("cluster/store/*"))
	a.launch()
	b.launch()
	c.awaitAlive("a", "b", "c", "d")
	c.awaitVoters(3)
	for _, path := range old {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	c.kill()
	awaitLeader(a, b, d)
	l.checkSuccession(before + 1)
	a.awaitAlive("a", "b", "d")
}

func TestRecoveryIsSentToTheLatestCopy(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a", "--voters", "5")
	b, c, d, e := l.join("b"), l.join("c"), l.join("d"), l.join("e")
	a.awaitVoters(5)
	e.stop()
	a.tend("cluster", "set", "--voter-grace", "7m")
	for _, n := range []*node{b, c, d} {
		n.kill()
	}
	// While it still led raft, it would bring e up to date.
	a.awaitLog("out of contact")
	e.start()
	e.refuses("the voter at "+a.address+" has a later copy", "cluster", "recover", "--yes")
}

func TestAForcedRestoreEndsTheClusterThatStillRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.form("a", "b", "c")
	a, b := nodes[0], nodes[1]
	a.tend("cluster", "set", "--voter-grace", "7m")
	a.tend("cluster", "backup", a.path("backup"))
	a.stop()
	b.tend("cluster", "set", "--voter-grace", "8m")
	a.refuses("has a quorum", "cluster", "restore", a.path("backup"))
	a.tend("cluster", "restore", a.path("backup"), "--force")
	a.start().awaitAlive("a", "b", "c")
	b.awaitLog("this node is now a client")
	b.awaitVoters(3)
	if settings := b.tend("cluster", "set"); !strings.Contains(settings, "voter-grace 7m") {
		t.Error(settings)
	}
}

func TestASecondClusterEndsWhenItMeetsTheRecoveredOne(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.form("a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	a.stop()
	b.stop()
	c.tend("cluster", "recover", "--yes")
	c.tend("cluster", "set", "--voter-grace", "7m")
	c.stop()
	a.start()
	b.start()
	a.tend("cluster", "set", "--voter-grace", "8m")
	c.start().awaitAlive("a", "b", "c")
	a.awaitLog("this node is now a client")
	c.awaitVoters(3)
	if settings := c.tend("cluster", "set"); !strings.Contains(settings, "voter-grace 7m") {
		t.Error(settings)
	}
}

func TestSnapshots(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a")
	a.awaitFooting("a snapshot", func(f fleet.Footing) bool { return f.Snapshot != nil })
	first := a.stateFiles("cluster/snapshots/*-scheduled.backup")
	a.restart()
	l.join("b")
	manual := strings.TrimSpace(a.tend("cluster", "snapshot"))
	if now := a.stateFiles("cluster/snapshots/*-scheduled.backup"); len(now) != 1 || !slices.Equal(now, first) {
		t.Errorf("a restart has made %q of %q", now, first)
	}
	a.tend("cluster", "set", "--snapshot-every", "1s", "--snapshots-kept", "2")
	l.await(func() error {
		if now := a.stateFiles("cluster/snapshots/*-scheduled.backup"); len(now) != 2 || now[0] == first[0] {
			return fmt.Errorf("the snapshots are %q", now)
		}
		return nil
	})
	if contents := a.tend("cluster", "restore", "--check", manual); !strings.Contains(contents, "members: a, b") {
		t.Error(contents)
	}

	text, err := os.ReadFile(manual)
	l.check(err)
	a.write("cut", string(text[:len(text)-10]))
	a.stop()
	a.refuses("cut short", "cluster", "restore", "cut")
	if touched := a.stateFiles("cluster.*"); len(touched) > 0 {
		t.Error(touched)
	}
	a.start().tend("cluster", "leave")
	l.await(func() error {
		if left := a.stateFiles("cluster*/snapshots/*"); len(left) > 0 {
			return fmt.Errorf("a former voter keeps %q", left)
		}
		return nil
	})
}

func TestRotationKeepsTheLeader(t *testing.T) {
	t.Parallel()
	l := newLab(t, "--heartbeat", "100ms")
	l.program = `election "vip" { }` + "\n" + leaderFile
	nodes := l.form("a", "b", "c", "d", "off")
	a, d, off := nodes[0], nodes[3], nodes[4]
	awaitLeader(nodes...)
	off.stop()
	oldToken, before := a.token(), len(l.tenures())
	a.tend("cluster", "rotate-ca", "--patience", "1s")
	if all := l.tenures(); len(all) != before || !all[before-1].end.IsZero() {
		t.Errorf("the seat was lost: %+v", all)
	}
	d.restart()
	d.awaitConnected()
	l.add("old").failsToStart("not the one that the token pins", "--join", oldToken)
	l.join("new")
	off.start().awaitWarning("CA may have been replaced")
	off.stop()
	off.start("--join", a.token())
	a.awaitAlive("a", "b", "c", "d", "new", "off")
}

func TestRotationOutlastsTheRaftLeader(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.form("a", "b", "c", "d")
	a, b, d := nodes[0], nodes[1], nodes[3]
	d.stop()
	b.tend("cluster", "rotate-ca", "--patience", "never", "--detach")
	// Whichever of them leads raft dies while the rotation waits for d.
	for _, n := range nodes[:3] {
		n.awaitFooting("a rotation", func(f fleet.Footing) bool { return f.Rotation == fleet.Trusting })
		n.kill()
		n.start().awaitConnected()
	}
	d.start()
	b.awaitFooting("progress", func(f fleet.Footing) bool { return f.Rotation != fleet.Trusting })
	a.kill()
	a.start()
	for _, n := range nodes {
		n.awaitFooting("the rotation's end", func(f fleet.Footing) bool { return f.Rotation == "" && f.Connected })
	}
	l.join("e").awaitAlive("a", "b", "c", "d", "e")
}
