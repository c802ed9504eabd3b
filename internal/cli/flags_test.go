package cli

import "testing"

func TestAProgramHasOneOrigin(t *testing.T) {
	t.Chdir("/")
	for path, want := range map[string]string{
		"": "", "/main.tend": "/", ".": "/", "site/": "/site", "/site/x/../main.tend": "/site", "/site/domain.tend": "/site/domain.tend",
	} {
		if got := originOf(path); got != want {
			t.Errorf("the origin of %q is %q, want %q", path, got, want)
		}
	}
}
