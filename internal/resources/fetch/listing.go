package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"tend/internal/resources/internal/safefile"
)

const (
	defaultMaxSize = 32 << 30
	maxMembers     = 500_000
	maxNameLength  = 1024
	maxLinkHops    = 40
	// maxNameBytes bounds memory, and maxFollowed time: a small archive may have many long links through one another.
	maxNameBytes = 256 << 20
	maxFollowed  = 512 << 20
	folderMode   = 0o755
	// top is the name of the destination itself.
	top = "."
)

// item is one thing that an archive puts in its folder.
type item struct {
	Type safefile.Type `json:"type"`
	Mode fs.FileMode   `json:"mode,omitempty"`
	// Member counts to the member that has a file's content. Hard links share one.
	Member int    `json:"member,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Digest string `json:"sha256,omitempty"`
	Target string `json:"target,omitempty"`
	// Foreign marks a directory that was there before. It is never changed or removed.
	Foreign bool `json:"foreign,omitempty"`
}

// listing holds items by their clean names within the folder.
type listing map[string]item

// names has each directory before what is in it.
func (l listing) names() []string {
	names := slices.Sorted(maps.Keys(l))
	if at := slices.Index(names, top); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, top)
	}
	return names
}

// scanner lists an archive, and refuses one that would reach outside its folder or past the limits.
type scanner struct {
	strip   int
	maxSize int64

	items listing
	// files holds regular files by their names before strip, for hard links to refer to.
	files   map[string]item
	members int
	size    int64
	// nameBytes counts those of names and targets, and followed those of the paths that links have led through.
	nameBytes, followed int
}

func scan(ctx context.Context, file *os.File, strip int, maxSize int64) (listing, error) {
	s := scanner{strip: strip, maxSize: maxSize, items: listing{top: {Type: safefile.Folder, Mode: folderMode}}, files: map[string]item{}}
	err := eachMember(ctx, file, func(m member) error {
		if err := s.add(m); err != nil {
			return fmt.Errorf("%.200q: %w", m.name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(s.items) == 1 {
		return nil, fmt.Errorf("it holds nothing, once %d leading folders are stripped", strip)
	}
	for _, name := range s.items.names() {
		it := s.items[name]
		switch escapes := it.Type == safefile.Link && !s.staysInside(name); {
		case s.followed > maxFollowed:
			return nil, errors.New("its links take too long to follow")
		case escapes:
			return nil, fmt.Errorf("the link %q leads out of the folder, or in a circle, to %q", name, it.Target)
		}
	}
	return s.items, nil
}

func (s *scanner) add(m member) error {
	if s.members++; s.members > maxMembers || len(s.items) > maxMembers {
		return fmt.Errorf("the archive has more than %d entries", maxMembers)
	}
	if m.size > s.maxSize-s.size {
		return fmt.Errorf("the archive unpacks to more than max_size, %d bytes", s.maxSize)
	}
	s.size += m.size
	if s.nameBytes += len(m.name) + len(m.target); s.nameBytes > maxNameBytes {
		return fmt.Errorf("the archive's names and links have more than %d MiB in all", maxNameBytes>>20)
	}
	parts, err := splitName(m.name)
	if err != nil {
		return err
	}
	it, err := s.describe(m)
	if err != nil {
		return err
	}
	if it.Type == safefile.File {
		s.files[path.Join(parts...)] = it
	}
	if len(parts) <= s.strip {
		return nil
	}
	return s.items.place(path.Join(parts[s.strip:]...), it)
}

func splitName(name string) ([]string, error) {
	parts := slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == top })
	switch {
	case path.IsAbs(name) || slices.Contains(parts, ".."):
		return nil, errors.New("its name leads out of the folder")
	case !isText(name):
		return nil, errors.New("its name is not UTF-8 text")
	case len(name) > maxNameLength || len(parts) > safefile.MaxDepth:
		return nil, fmt.Errorf("its name is longer than %d bytes, or deeper than %d folders", maxNameLength, safefile.MaxDepth)
	}
	return parts, nil
}

func isText(name string) bool { return utf8.ValidString(name) && !strings.ContainsRune(name, 0) }

// describe keeps no setuid, setgid or sticky bit, and lets only the owner write.
func (s *scanner) describe(m member) (item, error) {
	mode := m.mode.Perm() &^ 0o022
	switch {
	case m.hardLink:
		original, ok := s.files[path.Clean(m.target)]
		if !ok {
			return item{}, fmt.Errorf("it is a hard link to %q, which is no earlier file of the archive", m.target)
		}
		return original, nil
	case m.mode.IsDir():
		return item{Type: safefile.Folder, Mode: mode | 0o700}, nil
	case m.mode&fs.ModeSymlink != 0:
		if m.target == "" || len(m.target) > maxLinkLength || !isText(m.target) {
			return item{}, errors.New("it is a link whose target is empty, too long or not UTF-8 text")
		}
		return item{Type: safefile.Link, Target: m.target}, nil
	case !m.mode.IsRegular():
		return item{}, errors.New("it is a device, FIFO or socket, which is never extracted")
	}
	h := sha256.New()
	size, err := io.Copy(h, m.content)
	return item{Type: safefile.File, Mode: mode | 0o400, Member: s.members, Size: size, Digest: hexSum(h)}, err
}

// place adds an item, and the directories that lead to it. As with tar, the last of one name wins.
func (l listing) place(name string, it item) error {
	if earlier, ok := l[name]; ok && (earlier.Type == safefile.Folder) != (it.Type == safefile.Folder) {
		return fmt.Errorf("it is both a %s and a %s", earlier.Type, it.Type)
	}
	l[name] = it
	for parent := path.Dir(name); ; parent = path.Dir(parent) {
		switch above, ok := l[parent]; {
		case !ok:
			l[parent] = item{Type: safefile.Folder, Mode: folderMode}
		case above.Type != safefile.Folder:
			return fmt.Errorf("it is beneath the %s %q", above.Type, parent)
		default:
			return nil
		}
	}
}

// staysInside follows a name as the kernel would, through the listing's own links.
func (s *scanner) staysInside(name string) bool {
	at, rest := top, strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		part := rest[0]
		if rest = rest[1:]; part == ".." && at == top {
			return false
		}
		next := path.Join(at, part)
		if s.followed += len(next); s.followed > maxFollowed {
			return false
		}
		it := s.items[next]
		if it.Type != safefile.Link {
			at = next
			continue
		}
		if hops++; hops > maxLinkHops || path.IsAbs(it.Target) {
			return false
		}
		rest = append(strings.Split(it.Target, "/"), rest...)
	}
	return true
}
