package system

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"tend/internal/conformance"
	"tend/internal/testkit/testns"
)

type fields = conformance.Fields

// isolate gives the test a name, a network and mounts of its own. See testns for its result.
func isolate(t *testing.T) bool {
	t.Helper()
	return testns.Enter(t, syscall.CLONE_NEWNS|syscall.CLONE_NEWUTS|syscall.CLONE_NEWNET)
}

// host has an /etc and a /run that last as long as a test, within isolate.
type host struct {
	*testing.T
	dir string
}

func newHost(t *testing.T) *host {
	h := &host{t, t.TempDir()}
	for _, at := range []string{"/etc", "/run", h.dir} {
		if err := syscall.Mount("scratch", at, "tmpfs", 0, "mode=755"); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(at, syscall.MNT_DETACH) })
	}
	h.sh("mkdir /etc/cron.d /etc/sysctl.d; echo root:x:0:0::/root:/bin/sh >/etc/passwd; echo '# mine' >/etc/fstab")
	return h
}

func (h *host) sh(script string) string {
	h.Helper()
	cmd := exec.CommandContext(h.Context(), "sh", "-ec", script)
	cmd.Dir = h.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// needMount skips a test on a machine without util-linux.
func needMount(t *testing.T) {
	if _, err := exec.LookPath("findmnt"); err != nil {
		t.Skip(err)
	}
}

func (h *host) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return "(none)"
	}
	return string(text)
}

func (h *host) drift(script string) conformance.Drift {
	return conformance.Drift{Name: script, Do: func() { h.sh(script) }}
}

func declare(t *testing.T, kind, name string, f fields) *conformance.Resource {
	t.Helper()
	return conformance.Declare(t, conformance.Find(t, Kinds(), kind), name, f)
}

func conform(t *testing.T, kind string, setups ...func(*host) conformance.Subject) {
	var cases []conformance.Case
	for _, setup := range setups {
		cases = append(cases, conformance.Case{Name: kind, Setup: func(t *testing.T) conformance.Subject { return setup(newHost(t)) }})
	}
	conformance.Run(t, conformance.Find(t, Kinds(), kind), cases...)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%q\nbut should get\n%q", got, want)
	}
}

func expectChanges(t *testing.T, r *conformance.Resource, want string) {
	t.Helper()
	expect(t, conformance.Summary(r.MustConverge()), want)
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error should say %q, but is: %v", words, err)
	}
}

func expectFailure(t *testing.T, r *conformance.Resource, words string) {
	t.Helper()
	_, err := r.Converge()
	expectError(t, err, words)
}
