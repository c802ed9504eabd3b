package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"tend/internal/resources/internal/safefile"
)

// listsSafely sees that an archive is refused, or that all of it can be written in its folder.
func listsSafely(t *testing.T, content []byte, strip int) {
	name := filepath.Join(t.TempDir(), "archive")
	must(t, os.WriteFile(name, content, 0o600))
	file, err := os.Open(name)
	must(t, err)
	defer file.Close()
	items, _ := scan(t.Context(), file, strip, 1<<20)
	for name, it := range items {
		if !fs.ValidPath(name) || items[path.Dir(name)].Type != safefile.Folder || it.Mode&^0o755 != 0 {
			t.Errorf("it lists %q as %+v", name, it)
		}
		if it.Type == safefile.Link && (path.IsAbs(it.Target) || strings.ContainsRune(it.Target, 0)) {
			t.Errorf("the link %q leads to %q", name, it.Target)
		}
	}
}

func FuzzArchiveBytes(f *testing.F) {
	var plain, packed, zipped bytes.Buffer
	tarred, zipper := tar.NewWriter(&plain), zip.NewWriter(&zipped)
	tarErr := errors.Join(tarred.WriteHeader(&tar.Header{Name: "a/b", Mode: 0o4777}), tarred.Flush())
	link := &zip.FileHeader{Name: "a/link"}
	link.SetMode(fs.ModeSymlink)
	target, zipErr := zipper.CreateHeader(link)
	packer, xzErr := xz.WriterConfig{DictCap: 4096}.NewWriter(&packed)
	_, targetErr := target.Write([]byte("../a"))
	_, packErr := packer.Write(plain.Bytes())
	if err := errors.Join(tarErr, zipErr, xzErr, targetErr, packErr, packer.Close(), zipper.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(plain.Bytes())
	f.Add(packed.Bytes())
	f.Add(zipped.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) { listsSafely(t, content, 0) })
}

// Checksums keep random bytes from changing names, so here the archive is made from them.
func FuzzArchiveNames(f *testing.F) {
	f.Add("top/ top/a/up->.. top/b->a/up/a ./top/c", uint8(1))
	f.Add("a->b\x00", uint8(0))
	f.Fuzz(func(t *testing.T, members string, strip uint8) {
		var zipped bytes.Buffer
		w := zip.NewWriter(&zipped)
		for member := range strings.SplitSeq(members, " ") {
			name, target, isLink := strings.Cut(member, "->")
			header := &zip.FileHeader{Name: name}
			if isLink {
				header.SetMode(fs.ModeSymlink)
			}
			if content, err := w.CreateHeader(header); err == nil {
				_, _ = content.Write([]byte(target)) // A folder takes none.
			}
		}
		must(t, w.Close())
		listsSafely(t, zipped.Bytes(), int(strip%3))
	})
}

func TestLongLinksAreLimited(t *testing.T) {
	s := scanner{items: listing{}, followed: maxFollowed - 1<<20}
	s.items["a"] = item{Type: safefile.Link, Target: "b" + strings.Repeat("/x", 2000)}
	if s.staysInside("a") || s.followed > maxFollowed+maxLinkLength {
		t.Errorf("it went on for %d bytes", s.followed-maxFollowed)
	}
	s = scanner{items: listing{}, maxSize: 1, nameBytes: maxNameBytes - 2}
	if err := s.add(member{name: "a", mode: fs.ModeSymlink, target: "bc"}); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}
