package board

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tend/internal/base/routine"
)

const (
	cacheName = "board.db"
	// saveDelay keeps the cache's syncs out of the way of the files that a change leads to.
	saveDelay = 20 * time.Millisecond
	// saveRest makes a stream of changes share its syncs.
	saveRest  = 100 * time.Millisecond
	saveRetry = 10 * time.Second
)

// cache is what of the tables has yet to go to disk. Each save has all the changes
// made before it, so a crash leaves a state that once was.
type cache struct {
	// saving is held for the length of a save. It guards file and intact.
	saving sync.Mutex
	file   database
	// intact is set if the file lacks nothing but what is unsaved.
	intact bool

	// unsaved has keys by the prefix of their table, and is nil if nothing is ever saved.
	unsaved map[string]map[string]struct{}
	wake    chan struct{}
}

// note marks a table's head, and some of its keys, as unsaved.
func (c *cache) note(prefix string, keys ...string) {
	if c.unsaved == nil {
		return
	}
	if c.unsaved[prefix] == nil {
		c.unsaved[prefix] = map[string]struct{}{}
	}
	for _, key := range keys {
		c.unsaved[prefix][key] = struct{}{}
	}
	routine.Signal(c.wake)
}

func (c *cache) noteAll(t *table) {
	c.note(t.prefix)
	for key := range t.entries {
		c.note(t.prefix, key)
	}
}

// load reads the tables. lost is set if there were some that cannot be read.
func (b *Board) load(from origin) (lost bool, newer error) {
	c := &b.cache
	c.file = database{path: filepath.Join(b.config.Dir, cacheName), origin: from}
	if !b.config.ReadOnly {
		c.unsaved, c.wake = map[string]map[string]struct{}{}, make(chan struct{}, 1)
	}
	tables, err := c.file.load()
	if b.tables, c.intact = tables, err == nil; c.intact {
		return false, nil
	}
	b.tables = map[string]*table{}
	switch {
	case errors.Is(err, errNewer):
		return false, err
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, errForeign):
		if !b.config.ReadOnly {
			// If it stays, it is passed over again, or replaced.
			_ = os.Remove(c.file.path)
		}
		return false, nil
	case !b.config.ReadOnly:
		err = errors.Join(err, os.Rename(c.file.path, c.file.path+".damaged"))
	}
	b.config.Log.Warn("cannot read what was last known of exports and shares; they are unknown until read again", "file", c.file.path, "error", err)
	return true, nil
}

// save returns once every earlier change is on disk.
func (b *Board) save() error {
	c := &b.cache
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.intact {
		rows := b.takeUnsaved(false)
		if c.intact = len(rows) == 0 || c.file.update(rows) == nil; c.intact {
			return nil
		}
		// The file may have been damaged or removed. A new one mends either.
		b.locked(func() { c.note(rows[0].prefix) })()
	}
	rows := b.takeUnsaved(true)
	if len(rows) == 0 {
		return nil
	}
	err := c.file.replace(rows)
	if c.intact = err == nil; !c.intact {
		b.locked(func() { c.note(rows[0].prefix) })()
	}
	return err
}

// takeUnsaved gives the rows that have changed. If there are any and all is set, it gives the others too.
func (b *Board) takeUnsaved(all bool) (rows []row) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &b.cache
	if all && len(c.unsaved) > 0 {
		for _, t := range b.tables {
			if t.known {
				c.noteAll(t)
			}
		}
	}
	for prefix, keys := range c.unsaved {
		top, entries := row{prefix: prefix}, map[string]*entry(nil)
		if t := b.tables[prefix]; t != nil && t.known && (len(t.entries) > 0 || !b.isLone()) {
			top.head, entries = new(t.head), t.entries
		}
		rows = append(rows, top)
		for key := range keys {
			rows = append(rows, row{prefix: prefix, key: key, entry: entries[key]})
		}
	}
	c.unsaved = map[string]map[string]struct{}{}
	return rows
}

func (b *Board) saveBehind() {
	for failing := false; ; {
		select {
		case <-b.cache.wake:
		case <-b.life.Done():
		}
		if b.life.Err() != nil || !routine.Sleep(b.life, saveDelay) {
			return
		}
		rest, err := saveRest, b.save()
		if err != nil {
			if rest = saveRetry; !failing {
				b.config.Log.Error("cannot save what is known of exports and shares; will keep trying", "error", err)
			}
		}
		failing = err != nil
		routine.Sleep(b.life, rest)
	}
}
