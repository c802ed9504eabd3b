package watch

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
)

func TestReadSettledWaitsForTheWriter(t *testing.T) {
	r := newRig(t)
	writer, err := os.Create(r.path("f"))
	must(t, err)
	for _, part := range []string{"", "half"} {
		_, err = writer.WriteString(part)
		must(t, err)
		if _, err := ReadSettled(r.path("f"), 100); !errors.Is(err, ErrBusy) {
			t.Errorf("after %q: got %v, want ErrBusy", part, err)
		}
	}
	if content, err := readSettled(r.path("f"), 100, time.Now().Add(openQuiet+time.Second)); string(content) != "half" {
		t.Errorf("a file left open but unchanged gave %q, %v", content, err)
	}
	var copied strings.Builder
	spent, cancel := context.WithCancel(t.Context())
	cancel()
	if err := CopySettled(spent, &copied, r.path("f")); copied.String() != "half" {
		t.Errorf("with no patience left, copied %q, %v", &copied, err)
	}

	copied.Reset()
	var copying sync.WaitGroup
	copying.Go(func() { _ = CopySettled(t.Context(), &copied, r.path("f")) })
	_, err = writer.WriteString(" and whole")
	must(t, errors.Join(err, writer.Close()))
	copying.Wait()
	if content, err := ReadSettled(r.path("f"), math.MaxInt64); string(content) != "half and whole" || copied.String() != string(content) {
		t.Errorf("read %q and copied %q, %v", content, &copied, err)
	}
}

func TestReadSettledNeverSeesHalfOfARewrite(t *testing.T) {
	r := newRig(t)
	r.sh("printf firstsecond >f")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 1000 {
			if file, err := os.Create(r.path("f")); err == nil {
				_, _ = file.WriteString("first")
				_, _ = file.WriteString("second")
				file.Close()
			}
		}
	}()
	defer func() { <-done }()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		if content, err := ReadSettled(r.path("f"), 100); !errors.Is(err, ErrBusy) && string(content) != "firstsecond" {
			t.Fatalf("read %q, %v", content, err)
		}
	}
}

func TestReadSettledWithoutALease(t *testing.T) {
	if os.Geteuid() != 0 {
		checkQuietPeriod(t, "/etc/passwd", blindQuiet)
		return
	}
	if !testns.RealRoot(t) {
		return
	}
	must(t, syscall.Seteuid(4000))
	checkQuietPeriod(t, "/etc/passwd", blindQuiet)
	must(t, syscall.Seteuid(0))
}

func TestReadSettledDoubtsANewEmptyFile(t *testing.T) {
	r := newRig(t)
	r.sh("touch f")
	checkQuietPeriod(t, r.path("f"), emptyQuiet)
}

func checkQuietPeriod(t *testing.T, path string, period time.Duration) {
	var stat unix.Stat_t
	must(t, unix.Stat(path, &stat))
	changed := time.Unix(stat.Ctim.Unix())
	if _, err := readSettled(path, 1<<24, changed.Add(period/2)); !errors.Is(err, ErrBusy) {
		t.Errorf("just after a change: got %v, want ErrBusy", err)
	}
	_, err := readSettled(path, 1<<24, changed.Add(period))
	must(t, err)
}

func TestReadSettledRefusals(t *testing.T) {
	r := newRig(t)
	r.sh("printf 12345 >f; mkfifo fifo; ln -s f link; ln -s nowhere dangling; ln -s /dev/zero device; ln -s /proc/self/status proc")
	for name, want := range map[string]error{
		"missing": fs.ErrNotExist, "f/below": fs.ErrNotExist, "dangling": fs.ErrNotExist,
		"fifo": ErrNotRegular, "device": ErrNotRegular, ".": ErrNotRegular, "f": ErrTooLarge, "proc": ErrTooLarge,
	} {
		if _, err := ReadSettled(r.path(name), 4); !errors.Is(err, want) || !strings.Contains(err.Error(), r.path(name)) {
			t.Errorf("%s: got %v, want %v with the path", name, err, want)
		}
	}
	if content, err := ReadSettled(r.path("link"), 5); string(content) != "12345" {
		t.Errorf("at the limit: got %q, %v", content, err)
	}
	if content, err := ReadSettled(r.path("proc"), 1<<20); !strings.Contains(string(content), "Pid:") {
		t.Errorf("from /proc: got %q, %v", content, err)
	}
}
