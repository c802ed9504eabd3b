package revision

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tend/internal/base/shortage"
	"tend/internal/host/durable"
	"tend/internal/model/deploy"
)

// A cache has a folder for each revision, with these in it, and one for the chunks of all.
// The chunks make the next revision a small fetch, and mend a copy with no network.
const (
	treeName     = "tree"
	manifestName = "manifest"
	indexName    = "index.json"
	chunksName   = "chunks"
)

// Cache is a node's copies of revisions. Several goroutines may use it, but only one process.
type Cache struct {
	Dir string
	// SignersFile, if set, lists the keys of which one must have signed. It is read at each Get.
	SignersFile string
	// Log, if set, hears of damage.
	Log *slog.Logger

	mu sync.Mutex
	// busy counts the calls of Get under way for each revision.
	busy map[deploy.RevisionID]int
}

func (c *Cache) path(id deploy.RevisionID, name string) string {
	return filepath.Join(c.Dir, string(id), name)
}

// Get gives the folder of a revision, having checked its signature and every file.
// It turns to the shelf, which may be nil, only for what it lacks.
func (c *Cache) Get(ctx context.Context, shelf *Shelf, id deploy.RevisionID) (dir string, err error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	defer c.hold(id)()
	signed, err := c.authorize(ctx, shelf, id)
	if err != nil {
		return "", err
	}
	if damage := c.inspect(id); damage != nil {
		if shortage.OfDescriptors(damage) {
			return "", damage
		}
		if _, err := os.Lstat(c.path(id, "")); err == nil && c.Log != nil {
			c.Log.Warn("the cached copy of a revision is damaged, and is made anew", "revision", id, "error", damage)
		}
		if err := c.install(ctx, shelf, id); err != nil {
			return "", durable.Naming(c.path(id, ""), err)
		}
	}
	if signed != nil {
		err = durable.Write(c.path(id, SignatureName), signed.armor(), 0o600)
	}
	return c.path(id, treeName), err
}

func (c *Cache) hold(id deploy.RevisionID) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy == nil {
		c.busy = map[deploy.RevisionID]int{}
	}
	c.busy[id]++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.busy[id]--; c.busy[id] == 0 {
			delete(c.busy, id)
		}
	}
}

// authorize comes before anything of a revision is fetched. It gives the signatures to store, if those here did not do.
func (c *Cache) authorize(ctx context.Context, shelf *Shelf, id deploy.RevisionID) (signatures, error) {
	if c.SignersFile == "" {
		return nil, nil
	}
	keys, err := ReadSigners(c.SignersFile)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsigned, err)
	}
	text, _ := durable.Read(c.path(id, SignatureName))
	signed, _ := parseSignatures(text, id)
	if slices.ContainsFunc(keys, signed.by) {
		return nil, nil
	}
	if shelf != nil {
		if signed, err = shelf.signatures(ctx, id); err != nil {
			return nil, err
		}
	}
	if len(signed) == 0 {
		return nil, fmt.Errorf("%w: %.12s has no signature", ErrUnsigned, id)
	} else if !slices.ContainsFunc(keys, signed.by) {
		return nil, fmt.Errorf("%w: %.12s is signed only by %s", ErrUnsigned, id, strings.Join(signed.fingerprints(), ", "))
	}
	return signed, nil
}

// inspect says what is wrong with a copy.
func (c *Cache) inspect(id deploy.RevisionID) error {
	file, err := durable.Open(c.path(id, manifestName))
	if err != nil {
		return err
	}
	defer file.Close()
	entries, _, err := readManifest(bufio.NewReader(file), id)
	if err != nil {
		return err
	}
	return compare(entries, c.path(id, treeName))
}

func (c *Cache) index(id deploy.RevisionID) (index, error) {
	text, err := durable.Read(c.path(id, indexName))
	if err != nil {
		return index{}, err
	}
	return decodeIndex(text)
}

// Prune removes all revisions but those to keep. While a Get is under way, it leaves chunks for the next time.
func (c *Cache) Prune(keep ...deploy.RevisionID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	live := map[chunk]bool{}
	for _, id := range keep {
		i, _ := c.index(id) // With no index, chunks are of no use.
		for _, one := range i.Chunks {
			live[one] = true
		}
	}
	idle := len(c.busy) == 0
	return errors.Join(
		removeFrom(c.Dir, func(name string) bool {
			id := deploy.RevisionID(name)
			return isHash(name) && !slices.Contains(keep, id) && c.busy[id] == 0 || idle && durable.IsTemp(name)
		}),
		removeFrom(filepath.Join(c.Dir, chunksName), func(name string) bool { return idle && !live[chunk(name)] }))
}

func removeFrom(dir string, isDue func(name string) bool) error {
	found, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, one := range found {
		if isDue(one.Name()) {
			err = errors.Join(err, removeWhole(dir, one))
		}
	}
	return err
}

// removeWhole takes a folder's name away first, so that what a crash leaves of it is litter, and no damaged copy.
func removeWhole(dir string, entry fs.DirEntry) error {
	path, doomed := filepath.Join(dir, entry.Name()), filepath.Join(dir, durable.TempName(entry.Name()))
	// A full disk may refuse the new name, and needs the room all the more.
	if entry.IsDir() && !durable.IsTemp(entry.Name()) && os.Rename(path, doomed) == nil {
		path = doomed
	}
	return os.RemoveAll(path)
}
