package revision

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/model/deploy"
)

// install makes a copy: from what is here if that will do, or else with the shelf.
func (c *Cache) install(ctx context.Context, shelf *Shelf, id deploy.RevisionID) error {
	if err := durable.MakeFolder(filepath.Join(c.Dir, chunksName)); err != nil {
		return err
	}
	if i, err := c.index(id); err == nil {
		if err := c.assemble(ctx, nil, id, i); !errors.Is(err, ErrMissing) && !errors.Is(err, ErrInvalid) {
			return err
		}
	}
	if shelf == nil {
		return fmt.Errorf("%w: this node has no whole copy of %.12s", ErrMissing, id)
	}
	i, err := shelf.index(ctx, id)
	if err != nil {
		return err
	}
	return c.assemble(ctx, shelf, id, i)
}

func (c *Cache) assemble(ctx context.Context, shelf *Shelf, id deploy.RevisionID, i index) error {
	work, err := os.MkdirTemp(c.Dir, durable.Temporary)
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	chunks := &joined{waiting: i.Chunks, load: func(one chunk) ([]byte, error) { return c.load(ctx, shelf, one) }}
	defer chunks.wait()
	stream := bufio.NewReader(chunks)
	entries, manifest, err := readManifest(stream, id)
	if err != nil {
		return err
	}
	if err := unpack(entries, stream, filepath.Join(work, treeName)); err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(work, manifestName), manifest, 0o600), os.WriteFile(filepath.Join(work, indexName), encodeIndex(i.Chunks), 0o600))
	if err := errors.Join(err, durable.SyncTree(work)); err != nil {
		return err
	}
	return c.place(id, work)
}

// load gives a chunk's content. The file that it keeps is not synced, since it is checked whenever it is read.
func (c *Cache) load(ctx context.Context, shelf *Shelf, one chunk) ([]byte, error) {
	path := filepath.Join(c.Dir, chunksName, string(one))
	if packed, err := durable.Read(path); err == nil {
		if data, err := one.expand(packed); err == nil {
			return data, ctx.Err()
		}
	}
	if shelf == nil {
		return nil, ErrMissing
	}
	packed, err := shelf.chunk(ctx, one)
	if err != nil {
		return nil, err
	}
	data, err := one.expand(packed)
	if err != nil {
		return nil, err
	}
	return data, os.WriteFile(path, packed, 0o600)
}

// place moves a copy in. Each part of an earlier one changes in one step, since a program may be running from it.
func (c *Cache) place(id deploy.RevisionID, work string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if os.Rename(work, c.path(id, "")) == nil {
		return durable.SyncFolder(c.Dir)
	}
	for _, name := range []string{indexName, manifestName, treeName} {
		from, to := filepath.Join(work, name), c.path(id, name)
		if unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE) == nil {
			continue
		}
		if err := errors.Join(os.RemoveAll(to), os.Rename(from, to)); err != nil {
			return err
		}
	}
	return durable.SyncFolder(c.path(id, ""))
}
