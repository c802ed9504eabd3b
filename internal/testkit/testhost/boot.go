// Package testhost boots throwaway Debian hosts for tests: a real systemd in
// private namespaces, with loopback as its only network and its changes kept
// in memory. It needs root, and the tree that .ci/prepare-hosts builds.
//
// TEND_TEST_HOSTS names the folder of that tree, and TEND_TEST_BINARY a tend
// binary to use instead of building one.
package testhost

import (
	"bufio"
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	//go:embed keeper.sh
	keeperScript string
	//go:embed init.sh
	initScript string
)

const (
	// droppedCapabilities would reach the kernel that a host shares with the machine.
	droppedCapabilities = "-audit_control,-audit_read,-mknod,-sys_module,-sys_rawio,-sys_time,-syslog"
	searchPath          = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Host is a running host. It ends with the test that booted it.
type Host struct {
	t testing.TB
	// pid is that of the host's systemd, as the machine sees it.
	pid    int
	cgroup string
}

// Boot starts a fresh host with tend installed, and waits until it is up.
func Boot(t testing.TB) *Host {
	t.Helper()
	binary, err := tendBinary()
	if err != nil {
		t.Fatal(err)
	}
	h := BootBare(t)
	h.install(binary, "/usr/local/bin/tend")
	return h
}

// Tree gives the Debian tree that hosts boot from. It must not be written to.
func Tree(t testing.TB) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("test hosts need root")
	}
	cache := cmp.Or(os.Getenv("TEND_TEST_HOSTS"), "/var/cache/tend-test-hosts")
	tree, err := filepath.EvalSymlinks(filepath.Join(cache, "current"))
	if err != nil {
		t.Fatalf("run .ci/prepare-hosts first: %v", err)
	}
	return tree
}

// BootBare is Boot without tend.
func BootBare(t testing.TB) *Host {
	t.Helper()
	tree := Tree(t)
	cgroups, err := unifiedCgroups()
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{t: t, cgroup: filepath.Join(cgroups, "tend-test-"+rand.Text())}
	if err := h.launch(tree); err != nil {
		t.Fatalf("boot a host: %v", err)
	}
	h.awaitSystemd()
	return h
}

func unifiedCgroups() (string, error) {
	for _, path := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var fs unix.Statfs_t
		if unix.Statfs(path, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
			return path, nil
		}
	}
	return "", errors.New("test hosts need cgroup2 under /sys/fs/cgroup")
}

// launch starts the host's keeper, and learns the id of the process that becomes systemd.
func (h *Host) launch(tree string) error {
	complaints := &transcript{}
	keeper := exec.Command("sh", "-c", keeperScript, "keeper", tree, h.cgroup, initScript)
	keeper.Env = []string{searchPath, "DROPPED_CAPABILITIES=" + droppedCapabilities}
	// In a session of its own, the keeper outlives an interrupt from the terminal, and cleans up.
	keeper.SysProcAttr, keeper.Stderr = &syscall.SysProcAttr{Setsid: true}, complaints
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	announcements, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer announcements.Close()
	defer writeEnd.Close()
	keeper.Stdout = writeEnd
	if err := keeper.Start(); err != nil {
		return err
	}
	h.t.Cleanup(func() {
		lifeline.Close()
		if err := keeper.Wait(); err != nil {
			h.t.Errorf("remove the host: %v\n%s", err, complaints)
		}
	})

	_ = announcements.SetReadDeadline(time.Now().Add(patience)) // A pipe always takes one.
	line, err := bufio.NewReader(announcements).ReadString('\n')
	if err != nil {
		return fmt.Errorf("%w\n%s", err, complaints)
	}
	h.pid, err = strconv.Atoi(strings.TrimSpace(line))
	return err
}

func (h *Host) awaitSystemd() {
	h.t.Helper()
	h.await(func() error {
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root/run/systemd/private", h.pid))
		return err
	})
	if state, code := h.Try("systemctl is-system-running --wait"); code != 0 {
		h.t.Fatalf("the host is %s%s", state, h.Run("systemctl --failed; journalctl --priority warning"))
	}
}

// PID is the id of the host's first process as the machine sees it, by which its namespaces can be found.
func (h *Host) PID() int { return h.pid }
