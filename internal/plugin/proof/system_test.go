//go:build system

package proof

import "testing"

func TestThePythonExampleConforms(t *testing.T) {
	t.Parallel()
	passes(t, examples+"sqlite.py", 5)
}
