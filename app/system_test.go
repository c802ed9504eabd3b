//go:build system

package app

import (
	"os/exec"
	"testing"
)

func TestTheEmbeddingExampleWorksInAnotherModule(t *testing.T) {
	const script = `
		tend=$(cd .. && pwd)
		cd "$1"
		cp -R "$tend/examples/embedding/." "$tend/examples/internal" "$tend/go.sum" .
		sed -i 's|tend/examples|example.test/site|' main.go
		cp "$tend/go.mod" .
		go mod edit -module example.test/site -require tend@v0.0.0 -replace "tend=$tend"
		go list -deps . > /dev/null
		# Under a replace, tend has a version, and so would share no compiled package with the other tests.
		go mod edit -droprequire tend -dropreplace tend
		go work init . "$tend"
		go build -buildvcs=false -o site .
		: > config.toml
		export TEND_STATE_DIR="$1/state" TEND_CONFIG="$1/config.toml"
		./site doc hardlink | grep 'A second name'
		./site apply links.tend --var "root=$1/out"
		test out/twin -ef out/original`
	if output, err := exec.CommandContext(t.Context(), "sh", "-exc", script, "sh", t.TempDir()).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
