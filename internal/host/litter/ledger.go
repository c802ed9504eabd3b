// Package litter clears away the temporary files that a crash has left.
//
// The next program may no longer name the resource that was being written, so
// a ledger in the state folder lists where this process has made any. A clean
// end removes the ledger, so one that is found at a start tells of a crash.
package litter

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"tend/internal/host/durable"
)

const (
	ledgerName = "litter"
	// heading is the first line. Each of the others is a quoted path.
	heading = "format 1"
)

// Ledger belongs to the process that has locked its state folder. It is safe for concurrent use.
type Ledger struct {
	stateDir string
	// crashed is set, and earlier has the places of the process that crashed, until they have been swept.
	crashed bool
	earlier []string

	mu   sync.Mutex
	file *os.File
	// noted has a hash for each place, since a copied tree may have very many.
	noted  map[uint64]struct{}
	seed   maphash.Seed
	closed bool
	// written counts the notes, of which the first synced are durable.
	written, synced int
}

// Open reads the ledger of a process that crashed, or else begins one.
// It cannot fail, since a full or read-only state folder must not stop a repair.
func Open(stateDir string) *Ledger {
	l := &Ledger{stateDir: stateDir, noted: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	text, err := durable.Read(l.path())
	l.crashed = !errors.Is(err, fs.ErrNotExist)
	for line := range strings.SplitSeq(string(text), "\n") {
		// A line that was cut short came before its file. A power cut may leave zeros in place of those that follow.
		if place, err := strconv.Unquote(strings.TrimRight(line, "\x00")); err == nil && filepath.IsAbs(place) {
			l.earlier = append(l.earlier, place)
		}
	}
	_ = l.begin() // The first note tries again.
	return l
}

func (l *Ledger) path() string { return filepath.Join(l.stateDir, ledgerName) }

// Crashed reports whether the last process to have the state folder did not end cleanly, and the host is yet to be swept.
func (l *Ledger) Crashed() bool { return l.crashed }

func (l *Ledger) begin() (err error) {
	if l.file == nil {
		if l.file, err = durable.OpenFile(l.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600); err != nil {
			return err
		}
	}
	if info, err := l.file.Stat(); err != nil || info.Size() > 0 {
		return err
	}
	_, err = l.file.WriteString(heading)
	return err
}

// note does not sync, which would slow the first repair in each folder. The line outlasts a kill
// at once, and a power cut after Sync, or as soon as the kernel has written it back.
func (l *Ledger) note(place string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hash := maphash.String(l.seed, place)
	if _, known := l.noted[hash]; known || l.closed || len(l.noted) == 0 && l.begin() != nil {
		return
	}
	if _, err := l.file.WriteString("\n" + strconv.Quote(place)); err == nil {
		l.noted[hash] = struct{}{}
		l.written++
	}
}

// sync leaves the ledger unlocked while it waits for the disk, so that no note waits too.
func (l *Ledger) sync() {
	l.mu.Lock()
	file, written, synced := l.file, l.written, l.synced
	l.mu.Unlock()
	if written == synced || file.Sync() != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.synced = max(l.synced, written)
}

// Renew begins the ledger again, in a state folder that has taken the place of the first.
func (l *Ledger) Renew() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.file.Close() // It may never have opened.
	l.file = nil
	clear(l.noted)
	_ = l.begin() // The first note tries again.
}

// Close says that this process has left nothing. What an earlier one left stays listed until it has been swept.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	own, _ := l.file.Stat() // It may never have opened.
	_ = l.file.Close()
	// In a folder that has been replaced, it may be another tend's.
	if named, _ := os.Stat(l.path()); !l.crashed && (own == nil || os.SameFile(own, named)) {
		_ = os.Remove(l.path()) // At worst the next start sweeps in vain.
	}
}

type contextKey struct{}

// With gives a context whose notes go to a ledger, which may be nil.
func With(ctx context.Context, l *Ledger) context.Context {
	return context.WithValue(ctx, contextKey{}, l)
}

// Note comes before a temporary file or link is made in the folder at place.
// For a temporary folder, place is its own path. Names must come from durable.TempName.
func Note(ctx context.Context, place string) {
	if l, _ := ctx.Value(contextKey{}).(*Ledger); l != nil {
		l.note(place)
	}
}

// Sync has the notes so far outlast a power cut, and costs nothing if they do already. It is for litter that the next check
// would not come upon: a temporary folder, or a file in a tree. A failure is no reason to leave the host as it is, so none is given.
func Sync(ctx context.Context) {
	if l, _ := ctx.Value(contextKey{}).(*Ledger); l != nil {
		l.sync()
	}
}
