package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/observe/history"
)

func TestHistoryIsFollowedAcrossARestart(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("main.tend", fmt.Sprintf("file %q { content = \"right\" }\n", n.path("a")))
	first := n.daemon("main.tend")

	follower := n.command("history", "--follow", "--json", "--outcome=repaired")
	output, err := follower.StdoutPipe()
	n.check(err)
	n.check(follower.Start())
	defer time.AfterFunc(patience, func() { _ = follower.Process.Kill() }).Stop()
	lines := bufio.NewScanner(output)
	next := func(cause string) (event history.Event) {
		t.Helper()
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &event) != nil || event.Cause != cause {
			t.Fatalf("want the cause %s, got %q", cause, lines.Text())
		}
		return event
	}
	next("start")

	n.check(first.end(syscall.SIGTERM))
	n.daemon("main.tend")
	// It writes once, and stays until its input ends.
	script := exec.Command("sh", "-c", `echo wrong >> "$0"; read -r _ || true`, n.path("a"))
	input, err := script.StdinPipe()
	n.check(err)
	n.check(script.Start())
	writer := next("drift").Writer
	n.check(input.Close())
	n.check(script.Wait())
	want := history.Writer{}
	if hasFanotify() {
		want = history.Writer{Known: true, PID: script.Process.Pid, Command: "sh", User: "root"}
	}
	if writer == nil || writer.Known != want.Known || writer.PID != want.PID || writer.Command != want.Command || writer.User != want.User {
		t.Errorf("the writer is %+v, not %+v", writer, want)
	}

	n.check(follower.Process.Signal(os.Interrupt))
	if lines.Scan() {
		t.Errorf("one too many: %s", lines.Text())
	}
	n.check(follower.Wait())
}

// hasFanotify reports whether the kernel would name writers in the temporary folder.
func hasFanotify() bool {
	fd, err := unix.FanotifyInit(unix.FAN_REPORT_DFID_NAME|unix.FAN_REPORT_PIDFD|unix.FAN_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return unix.FanotifyMark(fd, unix.FAN_MARK_ADD, unix.FAN_CREATE, unix.AT_FDCWD, os.TempDir()) == nil
}
