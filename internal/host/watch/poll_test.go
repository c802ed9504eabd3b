package watch

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"tend/internal/testkit/testns"
	"tend/resource"
)

// setLimit changes a limit of the test's own user namespace.
func setLimit(t *testing.T, name string, limit int) {
	if err := os.WriteFile("/proc/sys/user/"+name, []byte(strconv.Itoa(limit)), 0); err != nil {
		t.Skipf("cannot set a limit of the namespace: %v", err)
	}
}

func TestPollingSeesAllThatEventsDo(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	setLimit(t, "max_inotify_watches", 0)
	runScenarios(t)
	runChurn(t, 2, 40)
}

func TestPollingAndEventsMix(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	setLimit(t, "max_inotify_watches", strings.Count(t.TempDir()+"/"+depth, "/")+3)
	runChurn(t, 3, 60)
}

func TestWhatAnotherMachineChangesOnARemoteMountIsSeen(t *testing.T) {
	r := newRig(t)
	// A write through a link in another folder sends no event, like one on the server.
	r.sh("mkdir -p share/sub server; echo one >share/sub/f; ln share/sub/f server/f")
	r.edit(func() { r.trie.remotes[r.path("share")] = &remote{point: r.path("share")} })
	v := r.view(resource.Watch{Path: "share/sub/f"})
	r.follows(v, "echo two >server/f", "chmod 600 server/f", "rm -r share/sub", "mkdir share/sub; ln server/f share/sub/f", "echo three >server/f")
	if stats := r.Stats(); stats.Polled != 0 || r.logs.String() != "" {
		t.Errorf("nothing lacks a watch, but got %+v, and the log %q", stats, r.logs)
	}
}

func TestOutOfWatches(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir a b c")
	r.view(resource.Watch{Path: "a/f"})
	watches := r.Stats().Watches
	setLimit(t, "max_inotify_watches", watches)
	r.view(resource.Watch{Path: "c/f"})
	v := r.view(resource.Watch{Path: "b/f"})
	if stats := r.Stats(); stats.Polled != 2 || stats.Watches != watches {
		t.Errorf("got %+v, want just the two new folders polled", stats)
	}
	r.checkRecovery(v, "max_inotify_watches", "fs.inotify.max_user_watches")
}

func TestOutOfInstances(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	setLimit(t, "max_inotify_instances", 0)
	r := newRig(t)
	r.sh("mkdir b")
	r.checkRecovery(r.view(resource.Watch{Path: "b/f"}), "max_inotify_instances", "fs.inotify.max_user_instances")
}

func (r *rig) checkRecovery(v *viewer, limit, sysctl string) {
	r.follows(v, "echo 1 >b/f", "echo 2 >b/f", "rm b/f")
	r.sh("echo 100 >/proc/sys/user/" + limit)
	r.await("the return to events", func() bool { return r.Stats().Polled == 0 })
	r.follows(v, "echo 3 >b/f")
	if got := strings.Count(r.logs.String(), sysctl); got != 1 {
		r.Errorf("%s is named %d times, want once:\n%s", sysctl, got, r.logs)
	}
}

func TestPollingSeesARepairThatWasUndone(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	setLimit(t, "max_inotify_watches", 0)
	r := newRig(t)
	c := r.count(resource.Watch{Path: "f"})
	r.await("a settled snapshot", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.trie.find(r.dir).snapshot.entries["f"].doubtful
	})
	r.mu.Lock()
	_ = os.WriteFile(r.path("f"), nil, 0o600)
	_ = os.Remove(r.path("f"))
	before := c.Load()
	r.mu.Unlock()
	r.await("a notification", func() bool { return c.Load() > before })
}

func TestPollingIsQuietWhileNothingChanges(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	setLimit(t, "max_inotify_watches", 0)
	r := newRig(t)
	r.sh("mkdir -p d/s; touch d/s/f; chmod 700 d; ln -s d l")
	tree := r.count(resource.Watch{Path: "l", Scope: resource.Tree, Follow: true})
	missing, silent := r.count(resource.Watch{Path: "d/none/f"}), r.count(resource.Watch{Path: "/proc/version"})
	r.await("a poll that notifies nobody", func() bool {
		before := tree.Load() + missing.Load() + silent.Load()
		r.poll()
		return tree.Load()+missing.Load()+silent.Load() == before
	})
}

func TestUnreadableAncestors(t *testing.T) {
	if !testns.User(t, 1000) {
		return
	}
	r := newRig(t)
	r.sh("mkdir -p a/b; chmod 300 a")
	v := r.view(resource.Watch{Path: "a/b/f"})
	if stats := r.Stats(); stats.Polled != 1 {
		t.Errorf("got %+v, want just the unreadable folder polled", stats)
	}
	r.follows(v, "echo 1 >a/b/f", "mv a/b a/c", "mv a/c a/b", "chmod 0 a", "chmod 700 a", "chmod 600 a", "chmod 700 a", "echo 2 >a/b/f")
	r.await("the return to events", func() bool { return r.Stats().Polled == 0 })
}

func TestProcIsPolled(t *testing.T) {
	const name = "/proc/self/comm"
	before, err := os.ReadFile(name)
	must(t, err)
	defer os.WriteFile(name, before[:len(before)-1], 0) //nolint:errcheck // Only the test's own name is at stake.
	r := newRig(t)
	c := r.count(resource.Watch{Path: name})
	// By this other path the write raises no event for the watched one.
	must(t, os.WriteFile("/proc/self/task/"+strconv.Itoa(os.Getpid())+"/comm", []byte("renamed"), 0))
	r.await("a notification", func() bool { return c.Load() > 0 })
	if r.logs.String() != "" {
		t.Errorf("polling /proc is no cause for a warning:\n%s", r.logs)
	}
}

func TestAFolderThatLeftAndCameBackBetweenPollsIsWatchedAgain(t *testing.T) {
	if !testns.User(t, 1000) {
		return
	}
	r := newRig(t)
	r.pollInterval = time.Hour
	r.sh("mkdir -p a/b; echo 1 >a/b/f; chmod 300 a")
	t.Cleanup(func() { r.sh("chmod 700 a") })
	v := r.view(resource.Watch{Path: "a/b/f"})
	// The folder's own watch tells that it has gone, but only a poll can tell that it is back.
	r.follows(v, "mv a/b a/c")
	r.drain()
	r.sh("mv a/c a/b")
	r.poll()
	r.follows(v, "echo 2 >a/b/f")
}
