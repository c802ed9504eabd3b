package agent

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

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

func TestACostlyAttemptIsNotRepeatedAtOnceInAShortage(t *testing.T) {
	for _, c := range []struct {
		err        error
		took, want time.Duration
	}{
		{syscall.ENOSPC, time.Millisecond, time.Second},
		{syscall.EROFS, 2 * time.Second, 18 * time.Second},
		{syscall.EMFILE, time.Hour, time.Minute},
		{context.Canceled, time.Hour, time.Second},
	} {
		if got := pauseAfter(c.err, c.took); got != c.want {
			t.Errorf("%v after %s: the pause is %s", c.err, c.took, got)
		}
	}
}
