//go:build system

// Package editors tests the built binary and the Vim plugin in a headless Neovim.
package editors

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/integration/internal/rig"
)

// binary is the tend under test.
var binary string

func TestMain(m *testing.M) { rig.Main(m, &binary, false) }

// neovim runs a script of testdata in a temporary folder with these files, where it keeps its own too.
func neovim(t *testing.T, script string, files map[string]string) {
	t.Parallel()
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(folder, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "nvim", "--headless", "--clean", "-n",
		"--cmd", "set runtimepath^="+filepath.Join(here, "../../editors/vim"), "-S", filepath.Join(here, "testdata", script), "-c", "qall!")
	command.Dir, command.Env = folder, rig.Environment(binary, folder)
	for _, name := range []string{"HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		command.Env = append(command.Env, name+"="+folder)
	}
	if output, err := command.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != "all is well" {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestEditingWithTheServer(t *testing.T) {
	neovim(t, "server.lua", map[string]string{
		"a é/main.tend": "import \"./web.tend\"\r\n\r\nweb.site \"blog\" { root = \"/srv/blog\" }\r\n",
		"a é/web.tend":  "# A web site.\ncomponent site(root: str) {\n  dir root {}\n}\n",
	})
}

func TestHighlighting(t *testing.T) { neovim(t, "syntax.lua", nil) }
