package integration

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs tend with a pseudo-terminal for its output, and gives what it wrote there.
func (n node) onTerminal(env string, args ...string) string {
	n.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	n.check(err)
	defer master.Close()
	n.check(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	n.check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	n.check(err)

	command := n.command(args...)
	command.Env, command.Stdout, command.Stderr = append(command.Env, env), terminal, terminal
	n.check(command.Start())
	n.check(terminal.Close())
	// The end of a terminal's output comes as EIO.
	output, _ := io.ReadAll(master)
	n.check(command.Wait())
	return string(output)
}

func TestDiffsAreColouredOnATerminal(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("a", "old\x1b[2J\n")
	n.write("main.tend", fmt.Sprintf(`file %q { content = "new\n" }`, n.path("a")))

	coloured := n.onTerminal("TERM=xterm", "plan", "main.tend")
	if !strings.Contains(coloured, "\x1b[32m+new\x1b[0m") || strings.Contains(coloured, "\x1b[2J") {
		t.Errorf("want a green line, and no escape from the file itself; got %q", coloured)
	}
	if plain := n.onTerminal("NO_COLOR=1", "plan", "main.tend"); !strings.Contains(plain, "+new") || strings.Contains(plain, "\x1b[32m") {
		t.Errorf("want a diff with no colour; got %q", plain)
	}
}

func TestALongApplyShowsProgress(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	// The command ends only once its own name has shown up in the progress.
	n.write("main.tend", fmt.Sprintf(`exec "slow" { run = "until grep -q running progress; do sleep 0.05; done", cwd = %q, always = true }`, n.folder))
	progress, err := os.Create(n.path("progress"))
	n.check(err)
	defer progress.Close()
	command := n.command("apply", "main.tend")
	command.Stderr = progress
	n.check(command.Run())
	if text, _ := os.ReadFile(n.path("progress")); !strings.Contains(string(text), `0 of 1 resources done after`) {
		t.Errorf("got progress %q", text)
	}
}
