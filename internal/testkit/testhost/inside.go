package testhost

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

const insideMarker = "TESTHOST_INSIDE"

// Inside reruns the test on a fresh host that has no tend, and reports whether this is that inner run:
//
//	if !testhost.Inside(t) {
//		return
//	}
//
// The outer run fails if the inner one fails or skips anything.
func Inside(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideMarker) != "" {
		return true
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	const path = "/usr/local/bin/inner.test"
	h := BootBare(t)
	h.install(self, path)

	output := &transcript{}
	code := h.execute(streams{out: output, err: output},
		"env", insideMarker+"=1", path, "-test.v", "-test.timeout=170s", "-test.run="+exactly(t.Name()))
	text := output.String()
	if code != 0 || !strings.Contains(text, "--- PASS: "+t.Name()+" ") || strings.Contains(text, "--- SKIP") {
		t.Fatalf("on its host, with exit code %d:\n%s", code, text)
	}
	return false
}

// exactly gives the pattern that selects one test, which may be a subtest.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
