//go:build system

package integration

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// neovim runs a script of testdata with the project's plugin, and with all its own files in the node's folder.
func (n node) neovim(script string) {
	plugin, err := filepath.Abs("../editors/vim")
	n.check(err)
	script, err = filepath.Abs(filepath.Join("testdata", script))
	n.check(err)
	ctx, cancel := context.WithTimeout(n.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "nvim", "--headless", "--clean", "-n", "--cmd", "set runtimepath^="+plugin, "-S", script, "-c", "qall!")
	command.Dir, command.Env = n.folder, environment(n.folder)
	for _, name := range []string{"HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		command.Env = append(command.Env, name+"="+n.folder)
	}
	if output, err := command.CombinedOutput(); err != nil || !strings.HasSuffix(strings.TrimSpace(string(output)), "all is well") {
		n.Fatalf("%v\n%s", err, output)
	}
}

func TestNeovimEditsWithTheServer(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.write("a é/main.tend", "import \"./web.tend\"\r\n\r\nweb.site \"blog\" { root = \"/srv/blog\" }\r\n")
	n.write("a é/web.tend", "# A web site.\ncomponent site(root: str) {\n  dir root {}\n}\n")
	n.neovim("neovim_server.lua")
}

func TestNeovimHighlights(t *testing.T) {
	t.Parallel()
	newNode(t).neovim("neovim_syntax.lua")
}
