package rig

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Child is a process that cannot outlive the test binary.
type Child struct {
	*exec.Cmd
	// Err is set before Ended is closed.
	Err   error
	Ended chan struct{}
}

// Spawn starts a command.
func Spawn(command *exec.Cmd) (*Child, error) {
	p, started := &Child{Cmd: command, Ended: make(chan struct{})}, make(chan error)
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = cmp.Or(command.SysProcAttr.Pdeathsig, syscall.SIGKILL)
	go func() {
		// The signal comes when the parent thread ends, so that thread is kept for as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.Ended)
		p.Err = command.Start()
		if started <- p.Err; p.Err == nil {
			p.Err = command.Wait()
		}
	}()
	return p, <-started
}

// SpawnLogged starts a command that appends all that it prints to a file.
func SpawnLogged(command *exec.Cmd, path string) (*Child, error) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	return Spawn(command)
}

// Await gives how the process ended. One that is stuck is made to dump its stacks.
func (p *Child) Await() error {
	stuck := time.AfterFunc(Patience, func() { _ = p.Process.Signal(syscall.SIGQUIT) })
	defer stuck.Stop()
	<-p.Ended
	return p.Err
}

// Output runs a command on behalf of a node, and gives its standard output. The error holds its diagnostics.
func Output(node string, command *exec.Cmd) (string, error) {
	var output, diagnostics bytes.Buffer
	command.Stdout, command.Stderr = &output, &diagnostics
	p, err := Spawn(command)
	if err == nil {
		<-p.Ended
		err = p.Err
	}
	if err != nil {
		err = fmt.Errorf("%s: tend %q: %w\n%s%.2000s", node, command.Args[1:], err, &diagnostics, &output)
	}
	return output.String(), err
}
