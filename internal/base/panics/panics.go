// Package panics puts a panic into words. Whoever recovers from one must know that it leaves no lock held, and nothing half changed in use.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Catch makes a call, and gives its panic as an error that blames a part of tend.
func Catch(part string, call func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Error(part, Discreet(cause))
		}
	}()
	call()
	return nil
}

// Discreet quotes only the runtime, since any other panic may hold a secret.
func Discreet(cause any) string {
	if fault, ok := cause.(runtime.Error); ok {
		return fault.Error()
	}
	return "a panic"
}

// Error adds the place where the panic began. It is for the function that has recovered.
func Error(part, cause string) error {
	var callers [16]uintptr
	frames, inPanic := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]), false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if isRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/"); isRuntime {
			inPanic = true
		} else if inPanic {
			return fmt.Errorf("internal error in %s: %s (%s:%d)", part, cause, path.Base(frame.File), frame.Line)
		}
	}
	return fmt.Errorf("internal error in %s: %s", part, cause)
}
