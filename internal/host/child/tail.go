package child

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"syscall"
)

// tailSize is well above what is shown, so that secrets are found before the text is cut.
const tailSize = 64 << 10

// tail keeps the end of a child's standard error. Whoever asks for it empties
// the pipe first, so all that was written before an answer counts for that answer.
type tail struct {
	pipe *os.File
	raw  syscall.RawConn

	mu    sync.Mutex
	kept  []byte
	total int
}

// follow calls overflow, and reads no more, once the Limit is passed.
func follow(pipe *os.File, overflow func()) *tail {
	t := &tail{pipe: pipe}
	t.raw, _ = pipe.SyscallConn() // It fails only for a nil file.
	go func() {
		_ = t.raw.Read(t.drain) // It fails once the pipe is closed.
		if t.flooded() {
			overflow()
		}
	}()
	return t
}

// drain reads what is waiting, and reports whether that is the end.
func (t *tail) drain(fd uintptr) (ended bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var chunk [4096]byte
	for t.total <= Limit {
		n, err := syscall.Read(int(fd), chunk[:])
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return !errors.Is(err, syscall.EAGAIN)
		}
		t.kept, t.total = append(t.kept, chunk[:n]...), t.total+n
		if len(t.kept) > 2*tailSize {
			t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-tailSize:])]
		}
	}
	return true
}

func (t *tail) catchUp() {
	_ = t.raw.Control(func(fd uintptr) { t.drain(fd) }) // A closed pipe has nothing more.
}

func (t *tail) reset() {
	t.catchUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total <= Limit {
		t.kept, t.total = nil, 0
	}
}

func (t *tail) flooded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total > Limit
}

// text leaves out the lines that are cut, since a part of a secret cannot be recognised.
func (t *tail) text() string {
	t.catchUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept
	if t.total > len(kept) {
		_, kept, _ = bytes.Cut(kept, []byte("\n"))
	}
	if t.total > Limit {
		kept = kept[:bytes.LastIndexByte(kept, '\n')+1]
	}
	return string(kept)
}
