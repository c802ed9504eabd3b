//go:build system

package system

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const manyPackages = 500

// bootWithManyPackages gives a host whose dpkg has them installed, and whose package tools count their runs.
func bootWithManyPackages(t testing.TB) *testhost.Host {
	return bootWithPackages(t, fmt.Sprintf(`
		for i in $(seq 0 %d); do
			printf 'Package: p%%d\nStatus: install ok installed\nArchitecture: all\nVersion: 1\nMaintainer: t\nDescription: t\n\n' $i
		done >>/var/lib/dpkg/status
		for tool in apt apt-get apt-cache apt-mark dpkg dpkg-query; do
			printf '#!/bin/sh\n[ -n "$COUNTED" ] || echo >>/tmp/runs\nCOUNTED=1 exec /usr/bin/%%s "$@"\n' $tool | install -m 755 /dev/stdin /usr/local/bin/$tool
		done`, manyPackages-1))
}

// checkManyPackages gives the number of package tools that tend started.
func checkManyPackages(t testing.TB, h *testhost.Host, state string) int {
	h.Run(`: >/tmp/runs`)
	r := h.Apply(fmt.Sprintf(`for i in range(%d) { pkg "p${i}" { state = %q } }`, manyPackages, state))
	expectEvery(t, r, report.Kept)
	runs, err := strconv.Atoi(strings.TrimSpace(h.Run(`wc -l </tmp/runs`)))
	if err != nil || len(r.Resources) != manyPackages {
		t.Fatalf("%d packages were checked: %v", len(r.Resources), err)
	}
	return runs
}

func TestCheckingPackagesStartsNoProcessForEach(t *testing.T) {
	t.Parallel()
	h := bootWithManyPackages(t)
	// With latest, the index is refreshed the first time, and asked once each time.
	for _, c := range []struct {
		state string
		runs  int
	}{{"present", 0}, {"latest", 2}, {"latest", 1}} {
		if runs := checkManyPackages(t, h, c.state); runs != c.runs {
			t.Errorf("%s started %d processes, not %d", c.state, runs, c.runs)
		}
	}
}

func BenchmarkCheck500Packages(b *testing.B) {
	for _, state := range []string{"present", "latest"} {
		b.Run(state, func(b *testing.B) {
			h, runs := bootWithManyPackages(b), 0
			checkManyPackages(b, h, state)
			for b.Loop() {
				runs += checkManyPackages(b, h, state)
			}
			b.ReportMetric(float64(runs)/float64(b.N), "processes/op")
		})
	}
}
