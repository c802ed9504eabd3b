package integration

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Every command pays for what any linked package sets up, so a new library can slow them all.
func TestLittleIsDoneBeforeMain(t *testing.T) {
	t.Parallel()
	const mostInAll, mostInOurs = 12_000, 200
	command := exec.Command(binary, "version")
	command.Env = append(environment(t.TempDir()), "GODEBUG=inittrace=1")
	trace, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, trace)
	}
	total := 0
	for line := range strings.Lines(string(trace)) {
		var name string
		var began, took float64
		var size, allocations int
		if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %d bytes, %d allocs", &name, &began, &took, &size, &allocations); err != nil {
			continue
		}
		if total += allocations; strings.HasPrefix(name, "tend/") && allocations > mostInOurs {
			t.Errorf("%s makes %d allocations at the start, and the limit is %d", name, allocations, mostInOurs)
		}
	}
	if total == 0 || total > mostInAll {
		t.Errorf("%d allocations come before main, and the limit is %d:\n%s", total, mostInAll, trace)
	}
}
