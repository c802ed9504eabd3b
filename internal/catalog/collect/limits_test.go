package collect

import (
	"fmt"
	"strings"
	"testing"

	"tend/internal/model/decl"
)

func TestAnExportIsLimited(t *testing.T) {
	tags := func(count int) (all []string) {
		for i := range count {
			all = append(all, fmt.Sprint("t", i))
		}
		return all
	}
	for _, c := range []struct{ name, body, want string }{
		{"/in/a", tagged("x", tags(1000)...), `{content = "x"}`},
		{"/in/a", tagged("x", tags(50_000)...), "1000 tags"},
		{"/in/" + strings.Repeat("a", 4000), tagged("x"), `{content = "x"}`},
		{"/in/" + strings.Repeat("a", 8000), tagged("x"), "4096"},
	} {
		r := newRig(t, newPeers())
		r.post("n", c.name, c.body)
		if r.state("c", collecting(decl.Collector{})); !strings.Contains(r.outline(), c.want) {
			t.Errorf("got %.300s, want %s", r.outline(), c.want)
		}
	}
}
