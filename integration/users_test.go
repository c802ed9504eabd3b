package integration

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

// asNobody has a command run by another user.
func asNobody(command *exec.Cmd) *exec.Cmd {
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return command
}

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
	if output, err := asNobody(n.command("status")).CombinedOutput(); err == nil || !strings.Contains(string(output), "another user's") {
		t.Errorf("got %v: %s", err, output)
	}
}

// The folder stays open here, since it holds something else. So each entry must be private by itself.
func TestAllInTheStateFolderIsPrivateWhateverTheUmask(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("state/README", "not tend's")
	n.write("old", "earlier")
	n.write("main.tend", fmt.Sprintf(`
file %q { content = secret.password("db"), backup = true, on_remove = "undo" }
exec "print" { run = "echo x", always = true, secret = true }
`, n.path("old")))
	for _, args := range []string{"secret keygen", "apply main.tend", "secret rotate db", "apply main.tend"} {
		command := n.command()
		command.Path, command.Args = "/bin/sh", []string{"sh", "-c", `umask 0 && exec "$0" ` + args, binary}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("tend %s: %v\n%s", args, err, output)
		}
	}
	entries, err := os.ReadDir(n.path("state"))
	n.check(err)
	var names []string
	for _, entry := range entries {
		info, err := entry.Info()
		n.check(err)
		if names = append(names, entry.Name()); info.Mode()&0o077 != 0 && entry.Name() != "README" {
			t.Errorf("%s has the mode %s", entry.Name(), info.Mode())
		}
	}
	for _, name := range []string{"state.db", "state.key", "identity.age", "secrets", "kinds", "undo", "history"} {
		if !slices.Contains(names, name) {
			t.Errorf("there is no %s among %s", name, names)
		}
	}
}
