package conformance

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
)

// T is the part of testing.TB that the suite uses, so that a command can run it too.
type T interface {
	Helper()
	Error(args ...any)
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	TempDir() string
	Cleanup(func())
	Context() context.Context
}

// Try runs a test outside go test, and lists its faults.
func Try(ctx context.Context, test func(T)) []string {
	r, done := &attempt{ctx: ctx}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(r.cleanups) {
				cleanup()
			}
		}()
		test(r)
	}()
	<-done
	return r.faults
}

type attempt struct {
	ctx      context.Context
	faults   []string
	cleanups []func()
}

func (*attempt) Helper()                             {}
func (r *attempt) Context() context.Context          { return r.ctx }
func (r *attempt) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *attempt) Error(args ...any)                 { r.faults = append(r.faults, fmt.Sprint(args...)) }
func (r *attempt) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }
func (r *attempt) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func (r *attempt) Fatal(args ...any) {
	r.Error(args...)
	runtime.Goexit()
}

func (r *attempt) TempDir() string {
	dir, err := os.MkdirTemp("", "tend-test-")
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			r.Error(err)
		}
	})
	return dir
}
