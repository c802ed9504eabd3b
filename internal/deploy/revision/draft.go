package revision

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"tend/internal/model/deploy"
)

// draft gathers what a source holds. What is left out is decided at the end, since an archive's ignore file may come last.
type draft struct {
	spool   *os.File
	size    int64
	items   []item
	folders folderSet
	buffer  []byte
	notes   []string
}

// item is an entry with what else the source said of it.
type item struct {
	entry
	private bool
	// unfit names what it is, if a revision cannot have it.
	unfit string
}

// build has fill add to a draft, and finishes that. stale is why a signature in the source was dropped.
func build(fill func(*draft) error) (r *Revision, stale, err error) {
	spool, err := newSpool()
	if err != nil {
		return nil, nil, err
	}
	d := &draft{spool: spool, folders: folderSet{}, buffer: make([]byte, bufferSize)}
	if err = fill(d); err == nil {
		r, err = d.finish()
	}
	if err != nil {
		spool.Close()
		return nil, nil, err
	}
	if text, found := d.read(SignatureName, maxSignatureFile); found {
		stale = r.AddSignatures(text)
	}
	return r, stale, nil
}

// newSpool makes a file with no name, so that a crash leaves nothing behind.
func newSpool() (*os.File, error) {
	spool, err := os.CreateTemp("", "tend-revision-*")
	if err != nil {
		return nil, err
	}
	return spool, os.Remove(spool.Name())
}

func (d *draft) add(i item) error {
	if len(d.items) == MaxFiles {
		return errTooMany
	}
	d.items = append(d.items, i)
	return d.folders.add(i.path)
}

func (d *draft) addLink(path, target string) error {
	return d.add(item{entry: entry{kind: link, path: path, target: target}})
}

func (d *draft) addUnfit(path, what string) error {
	return d.add(item{entry: entry{path: path}, unfit: what})
}

func (d *draft) addFile(path string, mode fs.FileMode, size int64, content io.Reader) error {
	if size > MaxSize-d.size {
		return fmt.Errorf("%w, and %q goes beyond that", errTooBig, path)
	}
	sum := sha256.New()
	copied, err := io.CopyBuffer(io.MultiWriter(d.spool, sum), io.LimitReader(content, size+1), d.buffer)
	if err != nil {
		return err
	} else if copied != size {
		return fmt.Errorf("%s changed while it was read", path)
	}
	e := entry{kind: kindOf(mode), path: path, hash: hex.EncodeToString(sum.Sum(nil)), size: size, offset: d.size}
	d.size += size
	return d.add(item{entry: e, private: mode&0o004 == 0})
}

func (d *draft) find(path string) (item, bool) {
	i, found := slices.BinarySearchFunc(d.items, path, func(i item, path string) int { return strings.Compare(i.path, path) })
	if !found {
		return item{}, false
	}
	return d.items[i], true
}

// read gives the start of a file.
func (d *draft) read(path string, limit int64) ([]byte, bool) {
	i, found := d.find(path)
	if !found || i.hash == "" {
		return nil, false
	}
	text := make([]byte, min(i.size, limit))
	_, err := d.spool.ReadAt(text, i.offset)
	return text, err == nil
}

func (d *draft) finish() (*Revision, error) {
	slices.SortFunc(d.items, func(a, b item) int { return strings.Compare(a.path, b.path) })
	text, _ := d.read(IgnoreName, maxIgnoreFile+1)
	filter, err := newFilter(text, func(path string) bool { _, found := d.find(path); return found })
	if err != nil {
		return nil, err
	}
	r := &Revision{spool: d.spool}
	var private []string
	for n, i := range d.items {
		switch {
		case n > 0 && d.items[n-1].path == i.path:
			return nil, invalid("%q comes twice", i.path)
		case !filter.admits(i.path, false) || d.isKey(i) && !filter.admitsKey(i.path):
			continue
		case i.unfit != "":
			return nil, invalid("%q is %s", i.path, i.unfit)
		case i.private:
			private = append(private, i.path)
		}
		r.entries = append(r.entries, i.entry)
	}
	r.notes = slices.Concat(d.notes, filter.notes)
	if len(private) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("a revision keeps no mode but the executable bit, so %s will be readable by all", some(private)))
	}
	if r.manifest = encodeManifest(r.entries); len(r.manifest) > maxManifest {
		return nil, fmt.Errorf("%w: the list of its files may have %d MiB", ErrTooLarge, maxManifest>>20)
	}
	r.id = deploy.RevisionID(hashOf(r.manifest))
	return r, checkTree(r.entries)
}

// isKey reports whether a file is an age identity or an SSH private key, whatever its name.
func (d *draft) isKey(i item) bool {
	const maxKeyFile = 16 << 10
	if i.size > maxKeyFile {
		return false
	}
	text, _ := d.read(i.path, maxKeyFile)
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("AGE-SECRET-KEY-")) || bytes.HasPrefix(line, []byte("-----BEGIN OPENSSH PRIVATE KEY-----")) {
			return true
		}
	}
	return false
}

func some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}

// isTruncated reports whether a read failed for lack of the rest.
func isTruncated(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
