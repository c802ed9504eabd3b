package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

// linger is how long output is awaited after the command's end, from children that keep its pipes open.
const linger = 200 * time.Millisecond

// streams are the pipes between tend and one command.
type streams struct {
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup
	// lifelines keep the standbys waiting.
	lifelines []*os.File
}

func connect(cmd *exec.Cmd, spec Spec, stdout, stderr io.Writer) (*streams, error) {
	s := &streams{}
	var faults [3]error
	cmd.Stdin, faults[0] = s.feed(spec.Stdin)
	cmd.Stdout, faults[1] = s.collect(stdout, spec.Outlast)
	cmd.Stderr, faults[2] = s.collect(stderr, spec.Outlast)
	err := errors.Join(faults[:]...)
	if err == nil {
		err = s.share(cmd.SysProcAttr.Credential)
	}
	if err != nil {
		s.closeChildEnds()
		s.finish()
		return nil, fmt.Errorf("make the command's pipes: %w", err)
	}
	return s, nil
}

// feed gives the command's end of a pipe that carries from.
func (s *streams) feed(from io.Reader) (io.Reader, error) {
	if from == nil {
		return nil, nil
	}
	childEnd, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.input = append(s.childEnds, childEnd), ours
	go func() {
		defer ours.Close()
		_, _ = io.Copy(ours, from) // A command need not read its input.
	}()
	return childEnd, nil
}

// collect gives the command's end of a pipe that is copied to into.
func (s *streams) collect(into io.Writer, outlast bool) (io.Writer, error) {
	if into == nil {
		return nil, nil
	}
	ours, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.outputs = append(s.childEnds, childEnd), append(s.outputs, ours)
	if outlast {
		_ = s.standBy(childEnd) // As in a chroot without /proc: the command is only less safe without it.
	}
	s.copying.Go(func() { copyOutput(tolerant{into}, ours) })
	return childEnd, nil
}

// standBy starts a shell that takes over the reading of a pipe once tend is
// done with it, or dead. Without a reader, the command's next write would kill it.
func (s *streams) standBy(childEnd *os.File) error {
	// It gets a reading end of its own: handing over tend's would make that a blocking one, which takes no deadline.
	reader, err := os.Open(syscalls.ProcPath(int(childEnd.Fd())))
	if err != nil {
		return err
	}
	defer reader.Close()
	waiting, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer waiting.Close()
	s.lifelines = append(s.lifelines, lifeline)
	return detach(&exec.Cmd{Path: shell, Args: []string{"sh", "-c", "read _; exec cat <&3"}, Stdin: waiting, ExtraFiles: []*os.File{reader}})
}

// detach starts a helper that is to last beyond tend.
func detach(helper *exec.Cmd) error {
	helper.Dir, helper.Env, helper.SysProcAttr = "/", []string{"PATH=" + defaultPath}, &syscall.SysProcAttr{Setsid: true}
	err := helper.Start()
	if err == nil {
		go func() { _ = helper.Wait() }()
	}
	return err
}

// share lets a command that runs as another user open /dev/stdout and its like.
func (s *streams) share(with *syscall.Credential) error {
	if with == nil {
		return nil
	}
	for _, end := range s.childEnds {
		// Without the right to do this, the start fails too, and says why.
		if err := end.Chown(int(with.Uid), -1); err != nil && !errors.Is(err, os.ErrPermission) {
			return err
		}
	}
	return nil
}

func (s *streams) closeChildEnds() {
	for _, end := range s.childEnds {
		end.Close()
	}
}

// finish returns once all that the command wrote has been passed on.
func (s *streams) finish() {
	if s.input != nil {
		s.input.Close()
	}
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(linger)) // It fails only on a pipe that is done.
	}
	s.copying.Wait()
	for _, lifeline := range s.lifelines {
		lifeline.Close()
	}
}

func copyOutput(into io.Writer, pipe *os.File) {
	if _, err := io.Copy(into, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		pipe.Close()
		return
	}
	// A slow writer can let the deadline pass with the command's last output still in the pipe.
	_ = pipe.SetReadDeadline(time.Time{})
	if waiting, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ); err == nil {
		_, _ = io.CopyN(into, pipe, int64(waiting))
	}
	abandon(pipe)
}

// abandon discards whatever else comes down a pipe. Closing it would kill the
// daemon that holds the other end, with SIGPIPE, and so would tend's own exit:
// hence a cat, which lasts exactly as long as that daemon keeps the pipe.
func abandon(pipe *os.File) {
	if cat, err := findProgram("cat", "/", defaultPath); err == nil && detach(&exec.Cmd{Path: cat, Stdin: pipe}) == nil {
		pipe.Close()
		return
	}
	go func() {
		defer pipe.Close()
		_, _ = io.Copy(io.Discard, pipe)
	}()
}

// tolerant hides a writer's failures, which must not stall or kill the command.
type tolerant struct{ io.Writer }

func (t tolerant) Write(p []byte) (int, error) {
	_, _ = t.Writer.Write(p)
	return len(p), nil
}
