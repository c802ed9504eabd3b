package integration

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"tend/integration/internal/rig"
)

func TestTheShellExamplesManifestIsCurrent(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	path, err := filepath.Abs("../examples/plugins/fifo")
	n.check(err)
	n.tend("plugin", "schema", "--check", path)
}

// countedPlugin keeps a text in a file, and counts its starts.
const countedPlugin = `#!/bin/sh
eval "$TEND_SHELL_LIBRARY"
printf x >> "${0%/*}/starts"
schema() { echo '{"name": "note", "identity": {"path": true}, "fields": [{"name": "text"}]}'; }
check() { read -r now < "$name" || :; [ "$now" = "$field_text" ] || change text "$now" "$field_text"; }
apply() { printf %s "$field_text" > "$name.new"; mv "$name.new" "$name"; }
watches() { watch "$name"; }
serve
`

// BenchmarkPluginRepair is the time from a drift to its repair by a plugin in shell, among 100 of its resources.
func BenchmarkPluginRepair(b *testing.B) {
	const count = 100
	n := newNode(b)
	n.write("note", countedPlugin)
	n.check(exec.Command("chmod", "+x", n.path("note")).Run())
	n.tend("plugin", "schema", "note")
	n.write("starts", "")
	n.write("main.tend", fmt.Sprintf("plugin \"./note\"\nfor i in range(%d) { note \"%s${i}\" { text = \"right\" } }", count, n.path("n")))
	n.daemon("main.tend")
	var samples rig.Samples
	for sample := range count {
		path := n.path(fmt.Sprint("n", sample))
		n.converged()
		samples.Reaction(n, path, "drift", path, "right")
	}
	n.check(hasContent(n.path("starts"), "x"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples.Percentile(50), "p50-ms")
	b.ReportMetric(samples.Percentile(99), "p99-ms")
}

// BenchmarkPluginPass is an apply with nothing to change of 1,000 resources of a plugin in Go.
func BenchmarkPluginPass(b *testing.B) {
	const count = 1000
	n := newNode(b)
	if output, err := exec.Command("go", "build", "-o", n.path("built"), "tend/examples/plugins/go").CombinedOutput(); err != nil {
		b.Fatalf("building the plugin: %v\n%s", err, output)
	}
	n.write("links", "#!/bin/sh\nprintf x >> \"${0%/*}/starts\"\nexec \"${0%/*}/built\"\n")
	n.check(exec.Command("chmod", "+x", n.path("links")).Run())
	n.tend("plugin", "schema", "links")
	n.write("target", "")
	n.write("main.tend", fmt.Sprintf("plugin \"./links\"\nfor i in range(%d) { hardlink \"%s${i}\" { target = %q } }", count, n.path("n"), n.path("target")))
	n.tend("apply", "main.tend")
	var samples rig.Samples
	for range passSamples {
		n.write("starts", "")
		samples.Time(func() { n.tend("apply", "main.tend", "--detailed-exitcode") })
		n.check(hasContent(n.path("starts"), "x"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples.Percentile(50), "p50-ms")
}
