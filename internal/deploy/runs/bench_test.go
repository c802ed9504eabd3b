package runs

import (
	"fmt"
	"testing"

	"tend/internal/model/deploy"
)

// BenchmarkThousandNodes times a run with no bake, against a real store. The scripted nodes share its process.
func BenchmarkThousandNodes(b *testing.B) {
	l := newLab(b)
	l.coordinate()
	for i := range 1000 {
		l.follow(script{}, fmt.Sprint("node-", i))
	}
	for i := 0; b.Loop(); i++ {
		run := l.await(l.submit(deploy.RevisionID(fmt.Sprint(i)), true), deploy.Applied)
		if took := len(nodesOf(run.Waves)); took != 1000 {
			b.Fatalf("%d nodes took part", took)
		}
	}
}
