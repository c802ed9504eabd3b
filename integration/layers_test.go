package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestLayersNeverImportOneAnother(t *testing.T) {
	t.Parallel()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "tend/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(importPath string) string {
		parts := strings.Split(importPath+"/", "/")
		if !strings.HasPrefix(importPath, "tend/internal/") || !slices.Contains([]string{"lang", "engine", "resources", "cluster"}, parts[2]) {
			return ""
		}
		return parts[2]
	}
	checked := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		packages := strings.Fields(line)
		layer := layerOf(packages[0])
		checked[layer] = true
		for _, dependency := range packages[1:] {
			if other := layerOf(dependency); layer != "" && other != "" && other != layer {
				t.Errorf("%s depends on %s", packages[0], dependency)
			}
		}
	}
	if !checked["lang"] || !checked["engine"] || !checked["resources"] || !checked["cluster"] {
		t.Errorf("not every layer was listed: %v", checked)
	}
}
