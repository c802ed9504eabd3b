package faults

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

func TestWhatHappensWhileDescriptorsAreExhaustedIsCaughtUpWith(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	reader := `file "${root}/copy" { content = fs.read("${root}/input") ?? "none" }` + "\n"
	h.write("input", "one")
	h.program(bystander + reader)
	h.start()
	end := scarcity.Starve(t, h.daemon.Process.Pid)
	h.write("bystander", "defaced")
	h.write("input", "two")
	h.program(bystander + reader + owing("v1"))
	h.awaitLog(`bystander"]`, "edit rejected", "main.tend: too many open files")
	// What cannot be read is not missing.
	h.awaitContent("copy", "one")

	end()
	for name, want := range map[string]string{"bystander": "b", "copy": "two", "running": "v1"} {
		h.awaitContent(name, want)
	}
	h.awaitWell()
	h.stop()
}

func TestTheStatusAnswersWithEveryDescriptorInUse(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.program(bystander)
	h.start()
	// The limit goes just above the spare descriptor, which is the last of those on /dev/null.
	pid, limit := h.daemon.Process.Pid, unix.Rlimit{}
	h.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit))
	usual := limit
	limit.Cur = 0
	for fd := range uint64(100) {
		if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd)); target == os.DevNull {
			limit.Cur = fd + 1
		}
	}
	h.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil))
	h.awaitStatus("1 resource")
	h.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &usual, nil))
	h.stop()
}

func TestWithoutWatchesPathsArePolled(t *testing.T) {
	t.Parallel()
	for limit, says := range map[string]string{"max_inotify_watches": "max_user_watches", "max_inotify_instances": "max_user_instances"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			// In a user namespace of its own, these limits are that namespace's.
			if !testns.User(t, 0) {
				return
			}
			h := newHost(t)
			if err := os.WriteFile("/proc/sys/user/"+limit, []byte("0"), 0); err != nil {
				t.Skipf("the limit cannot be lowered here: %v", err)
			}
			h.program(bystander)
			h.start()
			h.awaitLog("raise the sysctl fs.inotify." + says)
			h.awaitStatus("could not be watched, and are polled")
			h.expectRepair("bystander", "b")
			h.program(owing("v1"))
			h.awaitContent("running", "v1")

			h.must(os.WriteFile("/proc/sys/user/"+limit, []byte("1000"), 0))
			h.awaitWell()
			h.expectRepair("plain", "v1")
			h.stop()
		})
	}
}

func TestDriftAndEditsThatAnOverflowHidesAreFound(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	queue, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || queue > 1<<17 {
		t.Skipf("a queue of %d events is too long to fill: %v", queue, err)
	}
	h := newHost(t)
	h.program(bystander)
	h.start()
	h.write("noise0", "")
	h.write("noise1", "")
	h.must(h.daemon.Process.Signal(syscall.SIGSTOP))
	var stopped unix.Siginfo
	h.must(unix.Waitid(unix.P_PID, h.daemon.Process.Pid, &stopped, unix.WSTOPPED, nil))
	// The kernel merges an event only with the one before it.
	for i := range queue + 1 {
		h.must(os.Chmod(h.path(fmt.Sprint("noise", i%2)), 0o600))
	}
	h.write("bystander", "defaced")
	h.program(bystander + owing("v1"))
	h.must(h.daemon.Process.Signal(syscall.SIGCONT))
	h.awaitLog("file events were lost")
	h.awaitContent("running", "v1")
	h.expectRepair("bystander", "b")
	h.stop()
}

func TestAHungCommandIsEndedWithItsChildren(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("hang", "")
	h.program(bystander + `exec "e" {
		run     = "if test -e ${root}/hang; then sleep 1000 & echo $! >${root}/child; wait; fi; touch ${root}/done"
		creates = "${root}/done"
		timeout = 1s
	}`)
	h.launch()
	h.expectRepair("bystander", "b")
	var child []byte
	h.await(func() error {
		child, _ = os.ReadFile(h.path("child"))
		return holdsAll(string(child), []string{"\n"})
	})
	h.awaitReported("timed out after 1s")
	h.await(func() error {
		if stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(child)) + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("its child lives on: %s", stat)
		}
		return nil
	})
	h.must(os.Remove(h.path("hang")))
	h.awaitWell()
	h.stop()
}
