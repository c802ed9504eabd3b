package cli

import (
	"io"
	"strings"
	"testing"

	"tend/internal/api/control"
)

func TestSudoIsSuggestedOnlyWhereItWouldHelp(t *testing.T) {
	system := t.TempDir()
	for _, c := range []struct {
		err           error
		named, system string
		want          bool
	}{
		{control.ErrNotRunning, "", system, true},
		{errNoStateFolder, "", system, true},
		{control.ErrNotRunning, "mine", system, false},
		{control.ErrNotRunning, "", system + "/none", false},
		{io.EOF, "", system, false},
	} {
		flags := globalFlags{StateDir: c.named}
		if got := flags.suggestSudo(c.err, c.system); strings.Contains(got.Error(), "sudo") != c.want {
			t.Errorf("%+v gives: %v", c, got)
		}
	}
}
