package schema

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"tend/resource"
)

// Guard confines a panic in a method that looks only at a spec. Its error quotes nothing that the kind has said, which may be a secret.
func Guard(call func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = Panicked(cause.Error())
		default:
			err = Panicked("a panic")
		}
	}()
	return call()
}

// Panicked describes a kind's panic, with the place where it began. It is for the function that has recovered.
func Panicked(cause string) error {
	var callers [16]uintptr
	frames, inPanic := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]), false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if isRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/"); isRuntime {
			inPanic = true
		} else if inPanic {
			return fmt.Errorf("internal error in this kind: %s (%s:%d)", cause, path.Base(frame.File), frame.Line)
		}
	}
	return errors.New("internal error in this kind: " + cause)
}

// Validate applies a spec's own rules, if it has any.
func Validate(spec resource.Spec) error {
	if validator, ok := spec.(resource.Validator); ok {
		return Guard(validator.Validate)
	}
	return nil
}
