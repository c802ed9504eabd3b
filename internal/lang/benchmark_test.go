package lang

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
)

func heapInUse() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkReload compiles and evaluates from scratch, and reports the memory that stays in use.
func BenchmarkReload(b *testing.B) {
	const viaComponents = `
		component page(n: int) { file "/srv/${name}" { content = "page ${n}\n", mode = "0644" } }
		for i in range(%d) { page "p${i}" { n = i } }`
	for _, bench := range []struct {
		name, source string
		resources    int
	}{
		{"listed", repeat(10_000, "file \"/srv/data/f%d\" {\n  content = \"after %d\\n\"\n  mode = \"0644\"\n  owner = \"root\"\n}"), 10_000},
		{"lets", repeat(10_000, "let v%d = \"after %d\"\nfile \"/srv/f%[1]d\" { content = v%[1]d }"), 10_000},
		{"components", fmt.Sprintf(viaComponents, 10_000), 10_000},
		{"components", fmt.Sprintf(viaComponents, 100_000), 100_000},
	} {
		b.Run(fmt.Sprint(bench.name, "-", bench.resources), func(b *testing.B) {
			r, path := New(testConfig(b)), write(b, filepath.Join(b.TempDir(), "main.tend"), bench.source)
			before := heapInUse()
			var evaluation *Evaluation
			for b.Loop() {
				program, errs := r.Compile(path)
				evaluation = program.Evaluate(nil, nil)
				if changes := evaluation.Step(); len(changes) < bench.resources {
					b.Fatalf("%d changes: %v", len(changes), errs)
				}
			}
			b.ReportMetric((heapInUse()-before)/float64(bench.resources), "B/resource")
			runtime.KeepAlive(evaluation)
		})
	}
}
