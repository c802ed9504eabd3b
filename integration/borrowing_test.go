package integration

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheBorrowingExampleRepairsDrift(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	example, err := filepath.Abs("../examples/borrowing")
	n.check(err)
	n.daemon(example, "--var", "root="+n.path("root"))
	n.awaitContent("root/latest", "hello\n")

	n.check(os.Remove(n.path("root/latest")))
	n.write("root/greeting", "drift\n")
	n.awaitContent("root/latest", "hello\n")
	if info, err := os.Stat(n.path("root/spool")); err != nil || info.Mode().Perm() != 0o750 {
		t.Errorf("the folder is %v, %v", info, err)
	}
}
