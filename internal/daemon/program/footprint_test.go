package program

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tend/internal/lang"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/resources/fs"
)

const footprintFiles = 2000

func declaredOneByOne() string {
	var source strings.Builder
	for i := range footprintFiles {
		if i%100 == 0 {
			fmt.Fprintf(&source, "dir \"/srv/tend/d%d\" {}\n", i/100)
		}
		fmt.Fprintf(&source, "file \"/srv/tend/d%d/f%d\" {\n  content = \"%099d\\n\"\n  mode    = \"0644\"\n}\n", i/100, i, i)
	}
	return source.String()
}

func declaredInLoops(over string) string {
	return fmt.Sprintf(`
		component folder() {
			dir name {}
			for i in range(100) { file "${name}/f${i}" { content = "%090d${name}${i}\n", mode = "0644" } }
		}
		for d in %s { folder "/srv/tend/d${d}" {} }`, 0, over)
}

func heapNow() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

// The limits leave room for the race detector. It must not run in parallel, since it weighs the whole heap.
func TestWhatAProgramCostsForEachResource(t *testing.T) {
	kinds, err := schema.NewSet(fs.Kinds()...)
	if err != nil {
		t.Fatal(err)
	}
	config := lang.Config{Kinds: kinds, Fleet: &fleet.Link{}}
	for _, c := range []struct {
		name, source      string
		kept, allocations uint64
	}{
		{"one by one", declaredOneByOne(), 1450, 54},
		{"in loops", declaredInLoops(fmt.Sprintf("range(%d)", footprintFiles/100)), 1370, 47},
		{"in loops over an input", declaredInLoops(`range(str.to_int(fs.read("count")))`), 2800, 53},
	} {
		folder := t.TempDir()
		for name, text := range map[string]string{"main.tend": c.source, "count": fmt.Sprint(footprintFiles / 100)} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		compiler, seen := lang.New(config), NewObservations(Mode{})
		var running *Program
		empty := heapNow()
		for load := range 3 {
			before := heapNow()
			compiled, err := Compile(t.Context(), compiler, folder)
			if err != nil {
				t.Fatal(err)
			}
			fresh, delta := Evaluate(t.Context(), compiled, Setting{Fleet: config.Fleet, Patient: true, Seen: seen, Previous: running, Wake: func() {}})
			if fresh.Catalog.Troubled() || load == 0 && len(delta.Put) < footprintFiles || load > 0 && !delta.IsEmpty() {
				t.Fatalf("%s: load %d put %d nodes, with the troubles %v", c.name, load, len(delta.Put), fresh.Troubles())
			}
			fresh.Evaluation.Shed()
			running.Close()
			running = fresh
			after := heapNow()
			kept, allocations := (after.HeapAlloc-empty.HeapAlloc)/footprintFiles, (after.Mallocs-before.Mallocs)/footprintFiles
			if kept > c.kept || allocations > c.allocations {
				t.Errorf("%s: load %d keeps %d bytes and makes %d allocations for each resource, not at most %d and %d", c.name, load, kept, allocations, c.kept, c.allocations)
			}
		}
		running.Close()
	}
}
