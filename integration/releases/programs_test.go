package releases

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/resource"
)

// entries lists the programs that have a graph, which is beside each as NAME.graph.
func entries(n node) []string { return strings.Fields(n.sh("echo site/main.tend examples/*.tend")) }

// graphOf has a line for each node and edge. It leaves out what may improve, such as the words of a hold.
func graphOf(n node, entry string) string {
	n.Helper()
	graph := decoded[struct {
		Nodes []struct {
			resource.ID
			Role, Held string
			Within     resource.ID
		}
		Edges []struct {
			From, To          resource.ID
			Refresh, Inferred bool
		}
	}](n, `tend graph --json --config config.toml "$1"`, entry)
	when := func(holds bool, text string) string { return map[bool]string{true: text}[holds] }
	var lines []string
	for _, v := range graph.Nodes {
		lines = append(lines, v.Role+" "+v.String()+when(v.Within.Kind != "", " within "+v.Within.String())+when(v.Held != "", ", held"))
	}
	for _, e := range graph.Edges {
		lines = append(lines, fmt.Sprintf("edge %s to %s%s%s", e.From, e.To, when(e.Refresh, ", refreshing"), when(e.Inferred, ", inferred")))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

func TestProgramsMeanWhatTheyDid(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		n := node{t, t.TempDir()}
		n.sh(`cp -R "$1/programs/." .`, fixtures)
		for _, entry := range entries(n) {
			want, err := os.ReadFile(n.path(entry + ".graph"))
			check(t, err)
			if difference := cmp.Diff(string(want), graphOf(n, entry)); difference != "" {
				t.Errorf("this is a break: the graph of %s has changed\n%s", filepath.Join(fixtures, entry), difference)
			}
		}
		n.sh(`
			tend check --config config.toml site
			tend modules verify site
			tend plugin schema --check site/plugins/fifo
			tend test site policy_test.tend
			test "$(tend revision id site)" = "$(cat site.id)"`)
	})
}
