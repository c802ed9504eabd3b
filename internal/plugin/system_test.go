//go:build system

package plugin

import (
	"path/filepath"
	"testing"

	"tend/internal/host/sourcefiles"
)

func TestPythonLeavesNoCacheInTheProgram(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "")
	const imports = `cd "${0%/*}" && : > helper.py && python3 -c 'import helper' || exit` + "\n"
	p := install(t, newHost(t), imports+inShell(`"doc": "It has a library."`, ""))
	if sourcefiles.Exists(filepath.Join(filepath.Dir(p.Path), "__pycache__")) {
		t.Error("running the plugin has changed its folder")
	}
}
