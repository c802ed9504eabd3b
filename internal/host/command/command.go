// Package command runs programs, each in a session and process group of its
// own, so that none can prompt on a terminal and all of one can be ended.
// If tend dies while a command runs, the command's group is killed.
//
// A command inherits tend's environment, less what was addressed to tend
// itself: systemd's service variables, and every TEND_ variable but
// TEND_STATE_DIR. A command run as another user inherits only PATH, TZ and the locale.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/account"
	"tend/resource"
)

const (
	// DefaultLimit is how many bytes of each output stream Run keeps.
	DefaultLimit = 4 << 20
	// DefaultGrace is the time between SIGTERM and SIGKILL.
	DefaultGrace = 3 * time.Second
)

var (
	// ErrNoProgram matches the error for a program that does not exist.
	ErrNoProgram = errors.New("was not found")
	// ErrNoDir matches the error for a working directory that does not exist.
	ErrNoDir = errors.New("does not exist")
)

// IsMissing reports whether a command could not start for lack of its user, directory or program.
func IsMissing(err error) bool {
	return errors.Is(err, ErrNoProgram) || errors.Is(err, ErrNoDir) || errors.Is(err, account.ErrUnknown)
}

// Spec says what to run, and how.
type Spec struct {
	Command resource.Command
	// Dir is the working directory; "/" by default, wherever tend was started.
	Dir string
	// User is a name or an id. It brings the user's groups, HOME, USER and LOGNAME.
	User string
	// Env is laid over the inherited environment.
	Env map[string]string
	// Umask, in octal, replaces tend's own.
	Umask string
	// Stdin is /dev/null by default.
	Stdin io.Reader
	// Limit replaces DefaultLimit.
	Limit int
	// Grace replaces DefaultGrace.
	Grace time.Duration
	// StopSignal replaces SIGTERM.
	StopSignal syscall.Signal
	// Sweep also stops what the command leaves in its group when it ends by itself.
	Sweep bool
	// Outlast lets the command run to its end if tend dies, for work that is worse half done.
	Outlast bool
}

// Result is how a command ended.
type Result struct {
	// Stdout and Stderr are filled by Run.
	Stdout, Stderr string
	// Code is the exit code, or 128 plus the number of the Signal that ended the command.
	Code   int
	Signal syscall.Signal
	// Cut is set when a stream outgrew the limit. A note then stands in for its middle.
	Cut bool
}

// Run runs a command to its end. It fails only if the command could not start,
// or was stopped because ctx ended; the result then holds its output so far.
// What the command leaves running in the background is left alone.
func Run(ctx context.Context, spec Spec) (Result, error) {
	limit := cmp.Or(spec.Limit, DefaultLimit)
	stdout, stderr := &capture{limit: limit}, &capture{limit: limit}
	process, err := Start(ctx, spec, stdout, stderr)
	if err != nil {
		return Result{}, err
	}
	result, err := process.Wait()
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	result.Cut = stdout.isCut() || stderr.isCut()
	return result, err
}

// Err is nil for code 0. Otherwise it gives the Status and the end of what the command wrote.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return r.Explain(errors.New(r.Status()))
}

// Explain adds the end of what the command wrote, on standard error if anything, to err.
func (r Result) Explain(err error) error {
	if words := cmp.Or(LastWords(r.Stderr), LastWords(r.Stdout)); words != "" {
		return fmt.Errorf("%w: %s", err, words)
	}
	return err
}

// Status says how the command ended, with none of its output.
func (r Result) Status() string {
	if r.Signal != 0 {
		return "killed by " + cmp.Or(unix.SignalName(r.Signal), r.Signal.String())
	}
	return fmt.Sprintf("exit code %d", r.Code)
}

// Quote makes word one word to sh, whatever it holds.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%"
	if word != "" && strings.Trim(word, plain) == "" && !isReserved(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func isReserved(word string) bool {
	return slices.Contains([]string{
		"case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
		"function", "if", "in", "select", "then", "time", "until", "while",
	}, word)
}

// Text spells a command as it would be typed in a shell.
func Text(command resource.Command) string {
	words := make([]string, len(command.Argv))
	for i, word := range command.Argv {
		words[i] = Quote(word)
	}
	return cmp.Or(strings.Join(words, " "), command.Script)
}
