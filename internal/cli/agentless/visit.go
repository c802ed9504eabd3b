package agentless

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"tend/internal/host/command"
)

//go:embed bootstrap.sh
var bootstrap string

// ErrUnreachable is wrapped by the error of a host that ssh could not log in to.
var ErrUnreachable = errors.New("cannot connect")

const (
	// stopPatience is how long a host that was told to stop has to say how far it came.
	stopPatience = 30 * time.Second
	// partingPatience is how long ssh has to end once the host has answered.
	partingPatience = 2 * time.Second
	// sshFailed is the exit status for ssh's own errors.
	sshFailed = 255
)

// visit is the client's side of the talk with one host.
type visit[Task, Answer any] struct {
	*Job[Task, Answer]
	cargo
	result *Result[Answer]

	link         *connection
	executable   *executable
	gavePassword bool
}

func (v *visit[Task, Answer]) run(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return errors.New("not started")
	}
	v.result.Stage = Connecting
	if v.link, err = v.connect(v.result.Host); err != nil {
		return err
	}
	if err = v.talk(ctx); v.result.Stage == Answered {
		v.link.close(partingPatience)
	} else {
		v.link.close(0)
	}
	return err
}

func (v *visit[Task, Answer]) talk(ctx context.Context) error {
	loginLimit, limit, pulse := time.After(v.ConnectTimeout), time.After(v.Timeout), time.Tick(pulseInterval)
	for v.result.Stage != Answered {
		var err error
		select {
		case m, open := <-v.link.inbox:
			if !open {
				return v.explainEnd()
			}
			err = v.take(m)
		case <-v.link.complaints.prompts:
			err = v.answerSudo()
		case <-pulse:
			if v.result.Stage == Working {
				v.link.pulse()
			}
		case <-loginLimit:
			if v.result.Stage == Connecting {
				err = v.withComplaints(fmt.Errorf("%w: no login within %s (--ssh-connect-timeout)", ErrUnreachable, v.ConnectTimeout))
			}
		case <-limit:
			return v.stop(fmt.Errorf("stopped after %s (--ssh-timeout)", v.Timeout))
		case <-ctx.Done():
			return v.stop(errors.New("interrupted"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stop lets a host that is at work say how far it came.
func (v *visit[Task, Answer]) stop(reason error) error {
	if v.result.Stage != Working {
		return reason
	}
	v.link.input.Close()
	select {
	case m, open := <-v.link.inbox:
		if open {
			return errors.Join(reason, v.take(m))
		}
		return reason
	case <-time.After(stopPatience):
		return fmt.Errorf("%w; the host has not said that it stopped, and may be finishing a package transaction", reason)
	}
}

func (v *visit[Task, Answer]) take(m message) (err error) {
	switch stage := v.result.Stage; {
	case m.verb == saysFailed:
		// The host says this only before it starts on its task.
		v.result.Stage = Preparing
		return fmt.Errorf("%.2000s", m.text)
	case m.verb == saysReady && stage == Connecting:
		v.result.Stage = Preparing
		if v.executable, err = v.executables.forPlatform(m.text); err == nil {
			v.link.send(strings.NewReader("hash=" + v.executable.hash() + " parent=" + command.Quote(v.Dir) + "\n" + bootstrap))
		}
		return err
	case m.verb == saysSend && stage == Preparing && !v.result.Copied:
		v.result.Copied = true
		stream, err := v.executable.stream(m.text)
		if err == nil {
			v.link.send(stream)
		}
		return err
	case m.verb == saysHello && stage == Preparing:
		return v.sendOrder(m.text)
	case m.verb == saysAnswer && stage == Working:
		if err := json.Unmarshal([]byte(m.text), &v.result.Answer); err != nil {
			return fmt.Errorf("the host's answer cannot be read: %w", err)
		}
		v.result.Stage = Answered
		return nil
	}
	return fmt.Errorf("the host said %.40q out of turn", m.verb)
}

func (v *visit[Task, Answer]) sendOrder(revisionThere string) (err error) {
	var archive []byte
	if v.revision != "" && string(v.revision) != revisionThere {
		if archive, err = v.archive(); err != nil {
			return err
		}
	}
	line, err := json.Marshal(order[Task]{Version: wireVersion, Task: v.Task, Revision: v.revision, ArchiveSize: int64(len(archive))})
	if err != nil {
		return err
	}
	v.result.Stage = Working
	v.link.send(io.MultiReader(bytes.NewReader(append(line, '\n')), bytes.NewReader(archive)))
	return nil
}

// answerSudo tries the password once, so as not to lock the account.
func (v *visit[Task, Answer]) answerSudo() error {
	switch {
	case v.SudoPassword == nil || v.result.Stage != Connecting:
	case v.gavePassword:
		return errors.New("sudo did not accept the password")
	default:
		v.gavePassword = true
		v.link.send(strings.NewReader(string(v.SudoPassword) + "\n"))
	}
	return nil
}

// explainEnd says why ssh ended before the host had answered.
func (v *visit[Task, Answer]) explainEnd() error {
	state, said := v.link.cmd.ProcessState, v.link.complaints.String()
	switch connecting, broke := v.result.Stage == Connecting, state.ExitCode() == sshFailed; {
	case v.link.unreadable != nil:
		return fmt.Errorf("the host sent a line of more than %d MiB", longestMessage>>20)
	case connecting && broke && strings.HasSuffix(said, "Host key verification failed."):
		return fmt.Errorf("%w: %s\nCheck the host's key, and add it to known_hosts, as by logging in with ssh", ErrUnreachable, said)
	case connecting && broke:
		return fmt.Errorf("%w: %s", ErrUnreachable, cmp.Or(said, "ssh gave no reason"))
	case connecting && v.Sudo && strings.Contains(said, "password is required"):
		return errors.New("sudo needs a password; give it with --ask-sudo-password or --sudo-password-file")
	case connecting:
		return v.withComplaints(fmt.Errorf("cannot start a shell on the host (%s)", state))
	case broke:
		return v.withComplaints(errors.New("the connection was lost, or tend was killed on the host"))
	}
	return v.withComplaints(fmt.Errorf("tend ended on the host without an answer (%s)", state))
}

func (v *visit[Task, Answer]) withComplaints(err error) error {
	if said := v.link.complaints.String(); said != "" {
		return fmt.Errorf("%w:\n%s", err, said)
	}
	return err
}
