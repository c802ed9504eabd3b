package account

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/internal/host/watch"
)

// lockAsToolsDo takes the lock of lckpwdf(3).
func (s *site) lockAsToolsDo() (unlock func()) {
	file, err := os.OpenFile(s.path("etc/.pwd.lock"), os.O_WRONLY, 0)
	s.must(err)
	s.must(unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	return func() { file.Close() }
}

func TestHalfFinishedChangesAreNotRead(t *testing.T) {
	for name, c := range map[string]struct {
		begin func(*site) (finish func())
		want  error
	}{
		"lckpwdf": {(*site).lockAsToolsDo, errUnderWay},
		"a lock file": {func(s *site) func() {
			s.write("etc/group.lock", strconv.Itoa(os.Getpid())+"\x00")
			return func() { s.must(os.Remove(s.path("etc/group.lock"))) }
		}, errUnderWay},
		"a write in place": {func(s *site) func() {
			file, err := os.Create(s.path("etc/passwd"))
			s.must(err)
			return func() { file.Close() }
		}, watch.ErrBusy},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			finish := c.begin(s)
			if _, err := (&database{etc: s.path("etc")}).read(t.Context()); !errors.Is(err, c.want) {
				t.Fatalf("a reader with no patience got %v", err)
			}
			done := make(chan *tables)
			go func() {
				found, _ := (&database{etc: s.path("etc"), patience: time.Minute}).read(t.Context())
				done <- found
			}()
			s.write("etc/group", "late:x:9:\n")
			finish()
			if found := <-done; found == nil || found.groups["late"] == nil {
				t.Errorf("the reader did not wait for the whole change: %+v", found)
			}
		})
	}
}

func TestTheLockFileOfADeadProcessIsNoObstacle(t *testing.T) {
	s := newSite(t)
	const beyondAnyPID = "4194305"
	s.write("etc/passwd.lock", beyondAnyPID)
	_, err := (&database{etc: s.path("etc")}).read(t.Context())
	s.must(err)
	expect(t, "the lock file", s.read("etc/passwd.lock"), beyondAnyPID)
}

func TestTablesAreParsedAgainOnlyAfterAChange(t *testing.T) {
	s := newSite(t)
	db := &database{etc: s.path("etc"), patience: time.Minute}
	read := func() *tables {
		found, err := db.read(t.Context())
		s.must(err)
		return found
	}
	for db.stat().isYoung() {
		read()
	}
	if first, second := read(), read(); first != second {
		t.Error("unchanged files were parsed twice")
	}
	// These are of one size, and may all have the same timestamp.
	for gid := range 10 {
		s.must(os.WriteFile(s.path("etc/group"), fmt.Appendf(nil, "g:x:%d:\n", gid), 0o600))
		expect(t, "the gid", strconv.Itoa(read().groups["g"].gid), strconv.Itoa(gid))
	}
}

// manyAccounts declares 500 each of users, groups and keys that are as they should be.
func manyAccounts(t testing.TB) (checkAll func()) {
	s := newSite(t)
	var passwd, groups, shadow strings.Builder
	var resources []*conformance.Resource
	user, group := s.declare("user", "ops", nil), s.declare("group", "ops", nil)
	key := s.declare("ssh_key", "k", fields{"user": "ops", "key": publicKey(1)})
	s.write("keys", publicKey(1)+"\n")
	for id := 2000; id < 2500; id++ {
		name := "u" + strconv.Itoa(id)
		fmt.Fprintf(&passwd, "%s:x:%d:%d::%s:/bin/sh\n", name, id, id, s.path("home/ops"))
		fmt.Fprintf(&groups, "%s:x:%d:\nof-%s:x:%d:%s\n", name, id, name, id+1000, name)
		fmt.Fprintf(&shadow, "%s:%s:1::::::\n", name, oldHash)
		resources = append(resources,
			user.Sibling(name, fields{"uid": id, "group": name, "groups": "of-" + name, "shell": "/bin/sh", "password": oldHash}),
			group.Sibling("of-"+name, fields{"members": name}),
			key.Sibling(name, fields{"user": name, "key": publicKey(1), "path": s.path("keys")}))
	}
	s.write("etc/passwd", passwd.String())
	s.write("etc/group", groups.String())
	s.write("etc/shadow", shadow.String())
	return func() {
		for _, r := range resources {
			if plan, err := r.Check(); err != nil || len(plan.Changes) > 0 {
				t.Fatalf("%s gave %v, %v", r.Env.ID, plan.Changes, err)
			}
		}
	}
}

// processesOf counts the child processes that end during work.
func processesOf(work func()) int {
	signals := make(chan os.Signal, 1<<16)
	signal.Notify(signals, unix.SIGCHLD)
	defer signal.Stop(signals)
	// Signals may lag, but the kernel's account of our children does not, so zero is exact.
	var before, after unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &before)
	work()
	if _ = unix.Getrusage(unix.RUSAGE_CHILDREN, &after); after == before {
		return 0
	}
	return max(len(signals), 1)
}

func TestCheckingManyAccountsStartsNoProcess(t *testing.T) {
	if processesOf(func() { _ = exec.CommandContext(t.Context(), "/bin/sh", "-c", "").Run() }) == 0 {
		t.Fatal("processes are not counted")
	}
	if count := processesOf(manyAccounts(t)); count > 0 {
		t.Errorf("the checks started %d processes", count)
	}
}

func BenchmarkCheck500UsersWithGroupsAndKeys(b *testing.B) {
	checkAll := manyAccounts(b)
	count := processesOf(func() {
		for b.Loop() {
			checkAll()
		}
	})
	b.ReportMetric(float64(count)/float64(b.N), "processes/op")
}

func TestOnlyRootsOtherToolsHoldUpAHome(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		name, state string
		parent, uid int
		want        bool
	}{
		{"usermod", "S", 0, 0, true},
		{"useradd", "R", 0, 0, true},
		{"sshd", "S", 0, 0, false},
		{"usermod", "Z", 0, 0, false},
		{"usermod", "T", 0, 1000, false},
		{"useradd", "R", os.Getpid(), 0, false},
	} {
		s.write("process/comm", c.name+"\n")
		s.write("process/status", fmt.Sprintf("Name:\t%s\nState:\t%s\nPPid:\t%d\nUid:\t%d\t0\t0\t0\n", c.name, c.state, c.parent, c.uid))
		if got := makesHomes(s.path("process")); got != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}
