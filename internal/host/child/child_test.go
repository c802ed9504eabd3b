package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/host/command"
	"tend/resource"
)

// obedient runs each line that it is sent.
const obedient = `echo >> starts; while read -r line; do eval "$line"; done; echo > left`

type subject struct {
	*Child
	t   *testing.T
	dir string
}

func newSubject(t *testing.T, script string) subject {
	t.Parallel()
	s := subject{t: t, dir: t.TempDir()}
	s.Child = New(Config{
		Command: func() (command.Spec, error) {
			return command.Spec{Command: resource.Command{Script: script}, Dir: s.dir}, nil
		},
		Greet: func(*Conn) error { return nil },
		Log:   slog.New(slog.DiscardHandler),
	})
	t.Cleanup(s.Stop)
	return s
}

func (s subject) ask(ctx context.Context, line string, secrets ...string) (answer string, err error) {
	err = s.Talk(ctx, secrets, func(c *Conn) (err error) {
		if _, err = fmt.Fprintln(c, line); err == nil {
			answer, err = bufio.NewReader(c).ReadString('\n')
		}
		return err
	})
	return strings.TrimSpace(answer), err
}

func (s subject) must(line string) string {
	s.t.Helper()
	answer, err := s.ask(s.t.Context(), line)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s subject) count(name string) int {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return len(text)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func isDead(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestOneProcessAnswersAllRequests(t *testing.T) {
	s := newSubject(t, obedient)
	var askers sync.WaitGroup
	for i := range 50 {
		askers.Go(func() {
			if answer, err := s.ask(t.Context(), fmt.Sprint("echo ", i)); err != nil || answer != fmt.Sprint(i) {
				t.Errorf("request %d got %q, %v", i, answer, err)
			}
		})
	}
	if askers.Wait(); s.count("starts") != 1 {
		t.Errorf("it was started %d times", s.count("starts"))
	}
}

func TestAFaultEndsTheGroupAndTheNextRequestHasANewOne(t *testing.T) {
	for line, want := range map[string]string{
		"exit 3":                 "it ended: exit code 3; standard error: last words",
		"kill -9 $$":             "it ended: killed by SIGKILL; standard error: last words",
		"exec >&-":               "it closed its input or output; standard error: last words",
		"cat /dev/zero":          "it wrote more than 16 MB in one answer; standard error: last words",
		"yes flood >&2":          "it wrote more than 16 MB to standard error; standard error: … flood\nflood",
		"echo > hangs; sleep 99": "it gave no answer: too late; standard error: last words",
	} {
		t.Run(line, func(t *testing.T) {
			s := newSubject(t, obedient)
			helper := s.must("echo earlier >&2; sleep 99 >/dev/null & echo $!")
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			go func() {
				for ctx.Err() == nil && s.count("hangs") == 0 {
					time.Sleep(time.Millisecond)
				}
				cancel(errors.New("too late"))
			}()
			if _, err := s.ask(ctx, "echo last words >&2; "+line); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
			await(t, "its helper has ended", func() bool { return isDead(helper) })
			if s.must("echo well") != "well" || s.count("starts") != 2 {
				t.Errorf("it was started %d times", s.count("starts"))
			}
		})
	}
}

func TestAnEndBetweenRequestsFailsNone(t *testing.T) {
	s := newSubject(t, obedient)
	s.must("echo bye; exit")
	await(t, "it has ended", s.conn.hasEnded)
	if s.must("echo back") != "back" {
		t.Error("it was not started again")
	}
}

func TestRestartsBackOffUntilOneSucceeds(t *testing.T) {
	s := newSubject(t, "[ -e mended ] || { echo broken >&2; exit 1; }; "+obedient)
	for _, want := range []time.Duration{firstDelay, 2 * firstDelay, 4 * firstDelay} {
		if _, err := s.ask(t.Context(), "echo"); err == nil || s.delay != want {
			t.Fatalf("got %v and a delay of %s, want one of %s", err, s.delay, want)
		}
	}
	s.delay, s.due = longestDelay, time.Time{}
	if _, err := s.ask(t.Context(), "echo"); err == nil || s.delay != longestDelay {
		t.Fatalf("got %v and a delay of %s", err, s.delay)
	}
	if err := os.WriteFile(s.dir+"/mended", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	const want = "it keeps failing, so its next start is delayed by 30s; last time it ended: exit code 1; standard error: broken"
	if _, err := s.ask(t.Context(), "echo"); err == nil || err.Error() != want || s.count("starts") != 0 {
		t.Fatalf("during the delay, got %v and %d starts", err, s.count("starts"))
	}
	s.due = time.Time{}
	if s.must("echo well"); s.delay != 0 {
		t.Errorf("a success left a delay of %s", s.delay)
	}
}

func TestStopEndsTheInputAndThenTheGroup(t *testing.T) {
	s := newSubject(t, obedient)
	helper := s.must("sleep 99 & echo $!")
	s.Stop()
	await(t, "its helper has ended", func() bool { return isDead(helper) })
	if _, err := s.ask(t.Context(), "echo"); !errors.Is(err, command.ErrStopped) || s.count("left") == 0 || s.count("starts") != 1 {
		t.Errorf("got %v, %d starts, and %d orderly ends", err, s.count("starts"), s.count("left"))
	}
}

func TestNoSecretThatAProcessWasSentIsShown(t *testing.T) {
	s := newSubject(t, obedient)
	if _, err := s.ask(t.Context(), "echo", "first'half\"second\nthird line"); err != nil {
		t.Fatal(err)
	}
	_, err := s.ask(t.Context(), `printf '%s\n' "saw first\\'half\\\"second\\nthird line" >&2; exit 1`)
	if want := `it ended: exit code 1; standard error: saw (secret)\'(secret)\"(secret)\n(secret)`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	for _, secret := range []string{"42", "42$longer"} {
		if _, err = s.ask(t.Context(), `echo pin '42\$longer' >&2; exit 1`, secret); err == nil || strings.Contains(err.Error(), "42") {
			t.Errorf("a secret with a short part: got %v", err)
		}
	}
}
