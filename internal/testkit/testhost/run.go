package testhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// patience bounds the wait for a condition. Only a failing test waits that long.
	patience = 30 * time.Second
	// longestRun bounds one command.
	longestRun = 3 * time.Minute
)

// Run runs a script with sh -c, as root, and gives what it wrote to both streams. The test ends unless it exits with 0.
func (h *Host) Run(script string) string {
	h.t.Helper()
	output, code := h.Try(script)
	if code != 0 {
		h.t.Fatalf("exit code %d from: %s\n%s", code, script, output)
	}
	return output
}

// Try is Run for a script that may fail.
func (h *Host) Try(script string) (output string, code int) {
	h.t.Helper()
	both := &transcript{}
	code = h.execute(streams{out: both, err: both}, "sh", "-c", script)
	return both.String(), code
}

// Eventually waits until a script succeeds.
func (h *Host) Eventually(script string) {
	h.t.Helper()
	h.await(func() error {
		if output, code := h.Try(script); code != 0 {
			return fmt.Errorf("exit code %d from: %s\n%s", code, script, output)
		}
		return nil
	})
}

// WriteFile writes a file in place, and makes the folders that lead to it.
func (h *Host) WriteFile(path, text string) {
	h.t.Helper()
	h.feed(strings.NewReader(text), `mkdir -p "$(dirname "$1")" && cat >"$1"`, path)
}

// CopyDir copies what is in a folder of the machine into a folder of the host.
func (h *Host) CopyDir(from, to string) {
	h.t.Helper()
	archive, err := exec.Command("tar", "--create", "--directory", from, ".").Output()
	if err != nil {
		h.t.Fatalf("pack %s: %v", from, err)
	}
	h.feed(bytes.NewReader(archive), `mkdir -p "$1" && tar --extract --no-same-owner --directory "$1"`, to)
}

// install copies a program to the host. It leaves the file's offset alone, so hosts can share it.
func (h *Host) install(program *os.File, path string) {
	h.t.Helper()
	h.feed(io.NewSectionReader(program, 0, 1<<40), `cat >"$1" && chmod 755 "$1"`, path)
}

// feed runs a script that writes its input to the path in $1.
func (h *Host) feed(input io.Reader, script, path string) {
	h.t.Helper()
	complaints := &transcript{}
	if h.execute(streams{in: input, err: complaints}, "sh", "-c", script, "sh", path) != 0 {
		h.t.Fatalf("write %s: %s", path, complaints)
	}
}

// await ends the test unless the condition comes to return nil.
func (h *Host) await(condition func() error) {
	h.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			h.t.Fatalf("still after %s: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

type streams struct {
	in       io.Reader
	out, err io.Writer
}

// execute runs a program on the host, and gives its exit code.
func (h *Host) execute(s streams, argv ...string) int {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), longestRun)
	defer cancel()
	cmd := h.start(ctx, s, argv...)
	var exit *exec.ExitError
	if err := cmd.Wait(); ctx.Err() != nil || err != nil && !errors.As(err, &exit) && !errors.Is(err, exec.ErrWaitDelay) {
		h.t.Fatalf("run %q: %v", argv, errors.Join(ctx.Err(), err))
	}
	return cmd.ProcessState.ExitCode()
}

// start starts a program in the host's namespaces and cgroup, with an environment of its own.
func (h *Host) start(ctx context.Context, s streams, argv ...string) *exec.Cmd {
	h.t.Helper()
	cgroup, err := os.Open(filepath.Join(h.cgroup, "init.scope"))
	if err != nil {
		h.t.Fatalf("the host is gone: %v", err)
	}
	defer cgroup.Close()
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{
		"--target", strconv.Itoa(h.pid), "--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts", "--root", "--wd",
		"setpriv", "--bounding-set", droppedCapabilities,
	}, argv...)...)
	cmd.Env = []string{searchPath, "HOME=/root", "USER=root", "LANG=C.UTF-8"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.in, s.out, s.err
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	// What a script leaves in the background may keep its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		h.t.Fatalf("start %q: %v", argv, err)
	}
	return cmd
}

// transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
