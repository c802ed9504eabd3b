package runs

import (
	"fmt"
	"testing"

	"tend/internal/model/deploy"
)

func TestCountsAreLimited(t *testing.T) {
	l := newLab(t)
	submit := func(environment string) error {
		_, err := l.Submit(t.Context(), environment, "one", deploy.Request{}, true, ann)
		return err
	}
	for _, c := range []struct {
		most    int
		refusal string
		add     func(name string) error
	}{
		{64, "64 policies", func(name string) error {
			return l.InstallPolicy(t.Context(), deploy.Policy{Name: name, Level: deploy.Advisory}, ann, func(deploy.Policy) error { return nil })
		}},
		{50, "50 runs", func(string) error { return submit("n0") }},
		// The first has its runs already.
		{255, "256 environments", func(name string) error { return submit("other-" + name) }},
	} {
		for i := range c.most {
			l.must(c.add(fmt.Sprint("n", i)))
		}
		wantError(t, c.add("more"), deploy.ErrConflict, c.refusal)
	}
}
