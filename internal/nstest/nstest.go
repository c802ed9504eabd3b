// Package nstest runs a test in namespaces of its own, where it may mount and
// lower limits without touching the machine.
package nstest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const marker = "NSTEST_INSIDE"

// AsRoot runs body as the root of new user and mount namespaces, which know no other user.
// Like the functions beside it, it must be all that a top-level test does.
func AsRoot(t *testing.T, body func()) {
	t.Helper()
	rerun(t, mapped(0), body)
}

// AsUser runs body with no capabilities, so that permissions bind it even if the tests run as root.
func AsUser(t *testing.T, body func()) {
	t.Helper()
	rerun(t, mapped(1000), body)
}

// AsRealRoot runs body in a new mount namespace, with the power to become any user. It skips unless the tests run as root.
func AsRealRoot(t *testing.T, body func()) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	rerun(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}, body)
}

// Cover mounts a new file with that content over path, and gives the new file's own path.
func Cover(t *testing.T, path, content string) string {
	t.Helper()
	if os.Getenv(marker) == "" {
		t.Fatal("Cover is only for tests in a namespace")
	}
	cover := filepath.Join(t.TempDir(), "cover")
	if err := errors.Join(os.WriteFile(cover, []byte(content), 0o644), syscall.Mount(cover, path, "", syscall.MS_BIND, "")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(path, syscall.MNT_DETACH) })
	return cover
}

func mapped(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
	}
}

func rerun(t *testing.T, namespaces *syscall.SysProcAttr, body func()) {
	t.Helper()
	if os.Getenv(marker) == t.Name() {
		body()
		return
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), marker+"="+t.Name())
	cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = namespaces, &output, &output
	if err := cmd.Start(); err != nil {
		t.Skipf("needs namespaces: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("in its namespaces: %v\n%s", err, &output)
	}
	if !bytes.Contains(output.Bytes(), []byte("--- PASS: "+t.Name()+" ")) {
		t.Skipf("in its namespaces:\n%s", &output)
	}
}
