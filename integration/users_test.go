package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

func TestTheSocketRefusesOtherUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to be another user")
	}
	t.Parallel()
	n := newNode(t)
	n.write("main.tend", "# nothing\n")
	n.daemon("main.tend")
	// With every mode opened up, only the check of the peer is left.
	for _, path := range []string{"..", ".", "state", "state/control.sock"} {
		n.check(os.Chmod(n.path(path), 0o777))
	}
	command := n.command("status")
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), "another user's") {
		t.Errorf("got %v: %s", err, output)
	}
}
