package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// listPackages gives, for each package of the module, those of the module in one of its lists, such as Imports.
func listPackages(t *testing.T, list string) map[string][]string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+list+` " "}}`, "tend/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		packages[paths[0]] = slices.DeleteFunc(paths[1:], func(path string) bool { return !strings.HasPrefix(path, "tend/") })
	}
	return packages
}

// groupOf gives the folder under internal that a package is in, or else its own top folder.
func groupOf(importPath string) string {
	group, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(importPath, "tend/"), "internal/"), "/")
	return group
}

func TestNoPackageImportsFromAHigherFloor(t *testing.T) {
	t.Parallel()
	floors := [][]string{
		{"base"},
		{"model", "resource"},
		{"host"},
		{"catalog", "cluster", "conformance", "engine", "plugin", "resources"},
		{"lang", "observe"},
		{"policy"},
		{"deploy"},
		{"api"},
		{"daemon"},
		{"cli"},
		{"app"},
		{"tend", "examples", "integration", "promises", "testkit"},
	}
	floorOf := func(importPath string) int {
		return slices.IndexFunc(floors, func(floor []string) bool { return slices.Contains(floor, groupOf(importPath)) })
	}
	for importer, imports := range listPackages(t, "Imports") {
		if floorOf(importer) < 0 {
			t.Errorf("%s is on no floor", importer)
		}
		for _, imported := range imports {
			if floorOf(imported) > floorOf(importer) {
				t.Errorf("%s imports %s, which is above it", importer, imported)
			}
		}
	}
}

func TestLayersNeverDependOnOneAnother(t *testing.T) {
	t.Parallel()
	layers := []string{"lang", "engine", "resources", "cluster"}
	unseen := slices.Clone(layers)
	for dependant, dependencies := range listPackages(t, "Deps") {
		layer := groupOf(dependant)
		if !slices.Contains(layers, layer) {
			continue
		}
		unseen = slices.DeleteFunc(unseen, func(other string) bool { return other == layer })
		for _, dependency := range dependencies {
			if other := groupOf(dependency); other != layer && slices.Contains(layers, other) {
				t.Errorf("%s depends on %s", dependant, dependency)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no package was listed of %q", unseen)
	}
}

func TestLayersAreEnteredOnlyAtTheirTop(t *testing.T) {
	t.Parallel()
	for importer, imports := range listPackages(t, "Imports") {
		for _, imported := range imports {
			layer := groupOf(imported)
			if slices.Contains([]string{"lang", "engine", "cluster"}, layer) && layer != groupOf(importer) && imported != "tend/internal/"+layer {
				t.Errorf("%s imports %s, which is for %s alone", importer, imported, layer)
			}
		}
	}
}
