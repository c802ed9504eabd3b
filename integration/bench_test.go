package integration

import (
	"bufio"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"tend/integration/internal/rig"
	"tend/integration/internal/workload"
)

// Each benchmark takes turns between tend and the floor, so that both see the same machine.
const (
	benchFiles    = 10_000
	passSamples   = 5
	repairSamples = 300
)

// bench is a node with the same work laid out for tend and for the floor.
type bench struct {
	node
	files, floorFiles workload.Files
}

func newBench(b *testing.B, count int) bench {
	n := newNode(b)
	w := bench{n, workload.Files{Root: n.path("tend"), Count: count}, workload.Files{Root: n.path("bare"), Count: count}}
	w.write("main.tend", w.files.OneByOne())
	if output, err := exec.Command("go", "build", "-o", w.path("floor"), "tend/integration/internal/floor").CombinedOutput(); err != nil {
		b.Fatalf("building the floor: %v\n%s", err, output)
	}
	return w
}

func (w bench) floor(verb string, files workload.Files) *exec.Cmd {
	return exec.Command(w.path("floor"), verb, files.Root, strconv.Itoa(files.Count))
}

func (w bench) startFloor() {
	command := w.floor("repair", w.floorFiles)
	output, err := command.StdoutPipe()
	w.check(err)
	w.check(command.Start())
	w.Cleanup(func() {
		w.check(command.Process.Kill())
		_ = command.Wait()
	})
	_, err = bufio.NewReader(output).ReadString('\n')
	w.check(err)
}

func (w bench) verify(files workload.Files) {
	for i := range files.Count {
		w.check(hasContent(files.Path(i), files.Content(i)))
		if info, err := os.Lstat(files.Path(i)); err != nil || info.Mode() != workload.Mode {
			w.Fatalf("%s has the wrong mode: %v", files.Path(i), err)
		}
	}
}

func (w bench) repair(s *rig.Samples, files workload.Files, sample int) {
	i := sample * 7919 % files.Count
	s.Reaction(w, files.Path(i), "drift", files.Path(i), files.Content(i))
}
