package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"tend/integration/internal/workload"
)

// usage is what a converged daemon holds.
type usage struct {
	goroutines, descriptors, inotifyInstances, watches int
}

func usageOf(n node, d *daemonProcess) usage {
	status := n.converged().Daemon
	use := usage{goroutines: status.Goroutines, watches: status.Watches}
	process := fmt.Sprint("/proc/", d.Process.Pid)
	descriptors, err := os.ReadDir(process + "/fd")
	n.check(err)
	for _, descriptor := range descriptors {
		use.descriptors++
		if target, _ := os.Readlink(process + "/fd/" + descriptor.Name()); strings.Contains(target, "inotify") {
			use.inotifyInstances++
		}
	}
	return use
}

// awaitAtMost waits for the goroutines and descriptors of passing work to go.
func awaitAtMost(n node, d *daemonProcess, limit usage) {
	n.Helper()
	n.check(waitFor(func() error {
		if use := usageOf(n, d); use.goroutines > limit.goroutines || use.descriptors > limit.descriptors || use.watches > limit.watches || use.inotifyInstances != 1 {
			return fmt.Errorf("the daemon holds %+v, want no more than %+v", use, limit)
		}
		return nil
	}))
}

func TestGoroutinesAndDescriptorsDoNotGrowWithResources(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("main.tend", workload.Files{Root: n.path("out"), Count: 1}.OneByOne())
	d := n.daemon("main.tend")
	small := usageOf(n, d)

	files := workload.Files{Root: n.path("out"), Count: 2000}
	n.write("main.tend", files.OneByOne())
	n.awaitContent("out/d19/f1999", files.Content(1999))
	small.watches += files.Count / workload.PerFolder
	awaitAtMost(n, d, small)
}

func TestReloadsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	save := func(round int) {
		n.write(fmt.Sprintf("in/%d/input", round), fmt.Sprint(round))
		n.write("main.tend", fmt.Sprintf(`file "%[1]s/out/%[2]d/copy" { content = fs.read("%[1]s/in/%[2]d/input"), on_remove = "undo" }`, n.folder, round))
	}
	save(0)
	d := n.daemon("main.tend")
	first := usageOf(n, d)
	for round := 1; round <= 100; round++ {
		save(round)
		n.awaitContent(fmt.Sprintf("out/%d/copy", round), fmt.Sprint(round))
	}
	awaitAtMost(n, d, first)
}
