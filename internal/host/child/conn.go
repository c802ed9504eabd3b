package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/command"
)

// grace is how long a process has to leave by itself, and then between SIGTERM and SIGKILL.
const grace = time.Second

var (
	errGone  = errors.New("it ended")
	errFlood = fmt.Errorf("it wrote more than %d MB", Limit>>20)
)

// Conn is one process. It reads the child's standard output, and writes to its standard input.
type Conn struct {
	process       *command.Process
	input, output *os.File
	stderr        *tail
	secrets       secrets
	// left is how much more may be read in this exchange.
	left int
}

func open(spec command.Spec) (*Conn, error) {
	var reading, writing [3]*os.File
	var err error
	for i := 0; i < len(reading) && err == nil; i++ {
		reading[i], writing[i], err = os.Pipe()
	}
	defer closeAll(reading[0], writing[1], writing[2])
	c := &Conn{input: writing[0], output: reading[1]}
	if err == nil {
		spec.Sweep, spec.Grace = true, grace
		c.process, err = start(spec, reading[0], writing[1], writing[2])
	}
	if err != nil {
		closeAll(writing[0], reading[1], reading[2])
		return nil, err
	}
	c.stderr = follow(reading[2], c.process.Stop)
	go func() {
		// What it started in another session may keep the pipes open.
		<-c.process.Done()
		c.interrupt(time.Now().Add(grace))
	}()
	return c, nil
}

// start outlasts the moment in which a fork elsewhere in tend holds a new executable open for writing.
func start(spec command.Spec, stdin, stdout, stderr *os.File) (*command.Process, error) {
	const attempts, pause = 50, 20 * time.Millisecond
	for attempt := 1; ; attempt++ {
		process, err := command.StartOn(context.Background(), spec, stdin, stdout, stderr)
		if attempt == attempts || !errors.Is(err, syscall.ETXTBSY) {
			return process, err
		}
		time.Sleep(pause)
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (c *Conn) interrupt(at time.Time) {
	// They fail only on pipes that are closed.
	_, _ = c.input.SetWriteDeadline(at), c.output.SetReadDeadline(at)
}

func (c *Conn) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, fmt.Errorf("%w in one answer", errFlood)
	}
	n, err := c.output.Read(p[:min(len(p), c.left)])
	if c.left -= n; errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = errGone
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.input.Write(p)
	if err != nil {
		err = errGone
	}
	return n, err
}

// Stderr gives the last lines that the child has written there since the last Talk, fit to be shown.
func (c *Conn) Stderr() string {
	text := c.stderr.text()
	if text != "" && c.secrets.unfindable {
		return "(withheld, since it may show a secret)"
	}
	return command.LastWords(c.Scrub(text))
}

// Scrub takes out of a text every secret that this process has been sent.
func (c *Conn) Scrub(text string) string { return c.secrets.scrub(text) }

// Withhold says that the process is sent a secret which cannot be picked out of a text. Its standard error is shown no more.
func (c *Conn) Withhold() { c.secrets.unfindable = true }

// KnowsSecrets reports whether the process has been sent any.
func (c *Conn) KnowsSecrets() bool { return c.secrets.unfindable || len(c.secrets.texts) > 0 }

// Explain adds Stderr to an error, and scrubs it.
func (c *Conn) Explain(err error) error {
	message := c.Scrub(err.Error())
	if words := c.Stderr(); words != "" {
		message += "; standard error: " + words
	}
	return errors.New(message)
}

func (c *Conn) exchange(ctx context.Context, talk func(*Conn) error) error {
	c.left = Limit
	disarm := context.AfterFunc(ctx, func() { c.interrupt(time.Now()) })
	err := talk(c)
	if !disarm() {
		return fmt.Errorf("it gave no answer: %w", context.Cause(ctx))
	}
	return err
}

func (c *Conn) hasEnded() bool { return routine.IsClosed(c.process.Done()) }

func (c *Conn) await() {
	select {
	case <-c.process.Done():
	case <-time.After(grace):
	}
}

// kill ends the process group because of an error, and gives that with all that is known of it.
func (c *Conn) kill(err error) error {
	gone := errors.Is(err, errGone)
	if gone {
		c.await()
	}
	c.process.Stop()
	result, stopped := c.process.Wait()
	switch {
	case c.stderr.flooded():
		err = fmt.Errorf("%w to standard error", errFlood)
	case gone && stopped != nil:
		err = errors.New("it closed its input or output")
	case gone:
		err = fmt.Errorf("%w: %s", errGone, result.Status())
	}
	defer closeAll(c.input, c.output, c.stderr.pipe)
	return c.Explain(err)
}

func (c *Conn) dismiss() {
	c.input.Close()
	c.await()
	c.process.Stop()
	closeAll(c.output, c.stderr.pipe)
}
