package exec

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"tend/internal/host/account"
	"tend/internal/host/command"
	"tend/resource"
)

// reveal gives text, or its stand-in if the resource has a secret.
func (r *run) reveal(text, standIn string) string {
	if r.secret {
		return standIn
	}
	return text
}

// explain adds the command's last words to err, unless they may hold a secret.
func (r *run) explain(result command.Result, err error) error {
	if !r.secret {
		return result.Explain(err)
	}
	if result.Stdout != "" || result.Stderr != "" {
		return fmt.Errorf("%w (the output is secret)", err)
	}
	return err
}

// describeError makes an error, which may be nil, fit to show as the fault of a field.
func (r *run) describeError(field string, err error) error {
	if err == nil {
		return nil
	}
	if r.secret {
		err = withoutNames(err)
	}
	if command.IsMissing(err) {
		err = resource.Missing(err)
	}
	return fmt.Errorf("%s: %w", field, err)
}

// withoutNames keeps the cause of err, and drops the programs, paths and users that it names.
func withoutNames(err error) error {
	for _, known := range []struct {
		subject string
		cause   error
	}{
		{"the program", command.ErrNoProgram},
		{"the working directory", command.ErrNoDir},
		{"the user", account.ErrUnknown},
		{"stopped:", context.DeadlineExceeded},
		{"stopped:", context.Canceled},
	} {
		if errors.Is(err, known.cause) {
			return fmt.Errorf("%s %w", known.subject, known.cause)
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("it did not run to its end (the details are secret)")
}
