package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// ErrStopped matches the error of a command that Stop ended.
var ErrStopped = errors.New("it was told to stop")

// Process is a started command.
type Process struct {
	pid    int
	cancel context.CancelCauseFunc
	done   chan struct{}
	result Result
	err    error
}

// Start starts a command, which is stopped if ctx ends. Its output is passed on
// as it comes, from one goroutine for each stream, until Wait returns. A nil writer discards.
func Start(ctx context.Context, spec Spec, stdout, stderr io.Writer) (*Process, error) {
	return startWired(ctx, spec, func(cmd *exec.Cmd) (*streams, error) { return connect(cmd, spec, stdout, stderr) })
}

// StartOn is Start for a caller that has pipes of its own. It closes none of them, and ignores Spec.Stdin.
func StartOn(ctx context.Context, spec Spec, stdin, stdout, stderr *os.File) (*Process, error) {
	return startWired(ctx, spec, func(cmd *exec.Cmd) (*streams, error) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		return &streams{}, nil
	})
}

func startWired(ctx context.Context, spec Spec, wire func(*exec.Cmd) (*streams, error)) (*Process, error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("not started: %w", context.Cause(ctx))
	}
	cmd, err := prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	streams, err := wire(cmd)
	if err != nil {
		return nil, err
	}
	exited, err := launch(cmd)
	streams.closeChildEnds()
	if err != nil {
		streams.finish()
		return nil, startError(cmd, spec, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	p := &Process{pid: cmd.Process.Pid, cancel: cancel, done: make(chan struct{})}
	release := func() {}
	if !spec.Outlast {
		release = tether(p.pid)
	}
	go func() {
		defer close(p.done)
		defer cancel(nil)
		defer streams.finish()
		defer release()
		p.result, p.err = p.supervise(ctx, exited, spec)
		if p.err == nil && spec.Sweep {
			p.endGroup(spec)
		}
	}()
	return p, nil
}

// Pid is the id of the process, and of its group.
func (p *Process) Pid() int { return p.pid }

// Done is closed once Wait would not block.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the command's end. It fails only if the command was stopped.
func (p *Process) Wait() (Result, error) {
	<-p.done
	return p.result, p.err
}

// Stop ends the command's whole group, with SIGTERM and then SIGKILL, and
// waits for that. It does nothing once the command has ended by itself.
func (p *Process) Stop() {
	p.cancel(ErrStopped)
	<-p.done
}

// launch starts cmd, and reaps it in the background.
func launch(cmd *exec.Cmd) (<-chan Result, error) {
	release, err := holdDir(cmd)
	if err != nil {
		return nil, err
	}
	defer release()
	started, exited := make(chan error), make(chan Result, 1)
	go func() {
		// Pdeathsig fires when the thread that forked ends, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			exited <- reap(cmd)
		}
	}()
	return exited, <-started
}

func reap(cmd *exec.Cmd) Result {
	const signalBase = 128
	_ = cmd.Wait() // The state says all: cmd holds only files, so it has nothing to copy.
	if cmd.ProcessState != nil {
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return Result{Code: signalBase + int(status.Signal()), Signal: status.Signal()}
		}
	}
	return Result{Code: cmd.ProcessState.ExitCode()}
}

func (p *Process) supervise(ctx context.Context, exited <-chan Result, spec Spec) (Result, error) {
	// killWait bounds the wait for a process that is stuck in the kernel, or that tend may not signal.
	const killWait = 5 * time.Second
	select {
	case result := <-exited:
		return result, nil
	case <-ctx.Done():
	}
	if len(exited) > 0 {
		return <-exited, nil
	}
	p.endGroup(spec)
	select {
	case result := <-exited:
		return result, fmt.Errorf("stopped: %w", context.Cause(ctx))
	case <-time.After(killWait):
		return Result{Code: -1}, fmt.Errorf("process %d outlived SIGKILL after: %w", p.pid, context.Cause(ctx))
	}
}

// endGroup gives every member of the group its grace, not only the leader.
func (p *Process) endGroup(spec Spec) {
	const interval, roundsPerCensus = 5 * time.Millisecond, 20
	_ = p.signal(cmp.Or(spec.StopSignal, syscall.SIGTERM))
	_ = p.signal(syscall.SIGCONT) // A stopped process cannot act on SIGTERM.
	deadline := time.Now().Add(cmp.Or(spec.Grace, DefaultGrace))
	for round := 1; time.Now().Before(deadline); round++ {
		if errors.Is(p.signal(0), syscall.ESRCH) {
			return
		}
		if round%roundsPerCensus == 0 && hasOnlyZombies(p.pid) {
			break
		}
		time.Sleep(interval)
	}
	_ = p.signal(syscall.SIGKILL)
}

func (p *Process) signal(signal syscall.Signal) error { return syscall.Kill(-p.pid, signal) }
