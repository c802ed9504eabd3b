// Package testns runs a test in a process of its own, with namespaces or a user of its own.
//
// Each function starts the test binary again for just the calling test. It
// returns true in that process, where the test goes on. In the first process it
// passes the outcome on and returns false:
//
//	if !testns.Mount(t) {
//		return
//	}
package testns

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	// marker holds the name of the test that a process was started for.
	marker = "TESTNS_TEST"
	nobody = 65534
)

// Mount gives the test a mount namespace, in which it is root. Where that is not permitted, it is skipped.
func Mount(t *testing.T) bool {
	t.Helper()
	return Enter(t, syscall.CLONE_NEWNS)
}

// Enter gives the test the namespaces that the CLONE_NEW flags name, in which
// it is root. For an ordinary user that takes a user namespace, which has no
// other ids. Where that is not permitted, the test is skipped.
func Enter(t *testing.T, flags uintptr) bool {
	t.Helper()
	if !inside(t) {
		attributes := &syscall.SysProcAttr{Cloneflags: flags}
		if os.Geteuid() != 0 {
			attributes = mapped(0, flags)
		}
		rerun(t, attributes)
		return false
	}
	if flags&syscall.CLONE_NEWNS != 0 {
		// Otherwise the test's mounts would spread to the host.
		if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
			t.Skipf("mounts are not permitted here: %v", err)
		}
	}
	return true
}

// User gives the test user and mount namespaces that know only one id, even if it
// was started by root. As id 0 it may lower the namespace's limits; as any other, permissions bind it.
func User(t *testing.T, id int) bool {
	t.Helper()
	if inside(t) {
		return true
	}
	rerun(t, mapped(id, syscall.CLONE_NEWNS))
	return false
}

// RealRoot is Mount for a test that must be able to become other users. It is skipped unless started by root.
func RealRoot(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	return Mount(t)
}

// Cover mounts a new file with that content over path, and gives the new file's own path.
func Cover(t *testing.T, path, content string) string {
	t.Helper()
	if !inside(t) {
		t.Fatal("Cover is only for tests in a mount namespace")
	}
	cover := filepath.Join(t.TempDir(), "cover")
	if err := errors.Join(os.WriteFile(cover, []byte(content), 0o644), syscall.Mount(cover, path, "", syscall.MS_BIND, "")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(path, syscall.MNT_DETACH) })
	return cover
}

func mapped(id int, flags uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  flags | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
	}
}

// Unprivileged runs the test as an ordinary user. One who runs it already needs no second process.
func Unprivileged(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return true
	}
	rerun(t, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, "TMPDIR=/tmp")
	return false
}

// Process gives the test a process of its own, in which it may change limits or the umask.
func Process(t *testing.T) bool {
	t.Helper()
	if inside(t) {
		return true
	}
	rerun(t, &syscall.SysProcAttr{})
	return false
}

func inside(t *testing.T) bool { return os.Getenv(marker) == t.Name() }

func rerun(t *testing.T, attributes *syscall.SysProcAttr, env ...string) {
	t.Helper()
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	// By this name, another user can run the binary even from a private folder.
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run="+strings.Join(levels, "/"))
	child.Env = append(append(os.Environ(), marker+"="+t.Name()), env...)
	child.SysProcAttr = attributes
	output, err := child.CombinedOutput()
	_, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && !ran:
		t.Skipf("such a process is not permitted here: %v", err)
	case err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its own process: %v\n%s", err, output)
	}
}
