package durable

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// disk lists what was written while it had room.
type disk struct {
	mu      sync.Mutex
	full    bool
	written []string
}

func (d *disk) setFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

func (d *disk) write(text string) func() error {
	return func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.full {
			return syscall.ENOSPC
		}
		d.written = append(d.written, text)
		return nil
	}
}

func TestASaverMakesUpForTheLastSaveAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, s := &disk{full: true}, NewSaver("it", slog.New(slog.DiscardHandler))
		expect := func(warnings int, written ...string) {
			t.Helper()
			time.Sleep(time.Minute)
			synctest.Wait()
			if len(s.Warnings()) != warnings || !slices.Equal(d.written, written) {
				t.Fatalf("written are %q, and the warnings are %q", d.written, s.Warnings())
			}
		}
		if s.Save(d.write("outdated")) == nil || s.Save(d.write("owed")) == nil || s.Try(d.write("given up")) == nil {
			t.Fatal("a failure was kept from the caller")
		}
		expect(1)
		d.setFull(false)
		expect(0, "owed")

		d.setFull(true)
		_ = s.Save(d.write("overtaken"))
		d.setFull(false)
		_ = s.Try(d.write("tried"))
		expect(0, "owed", "tried")

		d.setFull(true)
		_ = s.Save(d.write("at the end"))
		d.setFull(false)
		s.Close()
		d.setFull(true)
		_ = s.Save(d.write("too late"))
		d.setFull(false)
		expect(1, "owed", "tried", "at the end")
	})
}

func TestAFailedWriteNamesItsFileAndKeepsItsCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gone", "file")
	if err := Write(path, nil, 0o600); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path+":") {
		t.Errorf("got %v", err)
	}
}
