package integration

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAHalfWrittenProgramIsNotLoaded(t *testing.T) {
	t.Parallel()
	newNode(t).requireWholePrograms()
}

// requireWholePrograms saves a program in two parts, with a pause between them.
func (n node) requireWholePrograms() {
	declare := func(name, text string) string {
		return fmt.Sprintf("file %q { content = %q, on_remove = \"undo\" }\n", n.path(name), text)
	}
	n.write("main.tend", declare("a", "old")+declare("b", "old"))
	d := n.daemon("main.tend")

	editor, err := os.Create(n.path("main.tend"))
	n.check(err)
	_, err = editor.WriteString(declare("a", "new"))
	n.check(err)
	if n.command("status", "--wait", "300ms").Run() == nil {
		n.Error("the daemon claims to have converged while its program is being written")
	}
	_, err = editor.WriteString(declare("b", "new"))
	n.check(err)
	n.check(editor.Close())

	n.awaitContent("b", "new")
	n.converged()
	if strings.Contains(d.log(), "undone") {
		n.Errorf("the first half was run on its own:\n%s", d.log())
	}
}

func TestAnotherUsersHalfWrittenProgramIsNotLoaded(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to be another user")
	}
	t.Parallel()
	n := newNode(t)
	n.check(os.Chmod(n.path(".."), 0o755))
	n.check(os.Chown(n.folder, nobody, nobody))
	n.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	n.requireWholePrograms()
}
