package agent

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"tend/internal/deploy/revision"
	"tend/internal/model/diag"
)

func TestAShortageOnTheNodeRefusesNoRevision(t *testing.T) {
	unreadable := diag.Diagnostic{Message: "cannot read main.tend: " + syscall.EMFILE.Error()}
	hinted, wrong := unreadable, diag.Diagnostic{Message: `unknown name "too many open files"`}
	hinted.Hint = "a hint"
	for _, c := range []struct {
		err     error
		refused bool
	}{
		{diag.List{unreadable, wrong}, false},
		{diag.List{hinted}, false},
		{fmt.Errorf("%w: %w", revision.ErrUnsigned, syscall.ENFILE), false},
		{fmt.Errorf("%w: %w", revision.ErrUnsigned, syscall.ENOENT), true},
		{diag.List{wrong}, true},
	} {
		if _, refused := errors.AsType[refusal](refuse(c.err)); refused != c.refused {
			t.Errorf("%v: refused is %t", c.err, refused)
		}
	}
}
