package revision

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// tarOf has main.tend and then the members, whose content it leaves out.
func tarOf(members ...tar.Header) []byte {
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, member := range append([]tar.Header{{Name: "main.tend"}}, members...) {
		if archive.WriteHeader(&member) != nil {
			break
		}
	}
	archive.Close()
	return plain.Bytes()
}

func gzipped(plain []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(plain) // A buffer takes all.
	w.Close()
	return packed.Bytes()
}

func symlink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func TestArchivesThatAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		want    string
		members []tar.Header
	}{
		{`"../a" leads out`, []tar.Header{{Name: "../a"}}},
		{`"a/../../b" leads out`, []tar.Header{{Name: "a/../../b"}}},
		{`".git/../../b" leads out`, []tar.Header{{Name: ".git/../../b"}}},
		{`"/a" leads out`, []tar.Header{{Name: "/a"}}},
		{`".." leads out`, []tar.Header{{Typeflag: tar.TypeDir, Name: "../"}}},
		{"not a clean path", []tar.Header{{Name: "a//b"}}},
		{"too long", []tar.Header{{Name: strings.Repeat("a/", 512) + "a"}}},
		{"too long", []tar.Header{{Name: strings.Repeat("a", 256)}}},
		{"control character", []tar.Header{{Name: "a\tb"}}},
		{`"main.tend" comes twice`, []tar.Header{{Name: "./main.tend"}}},
		{"both a file and a folder", []tar.Header{{Name: "main.tend/a"}}},
		{`the link "a", to "/b", leads out`, []tar.Header{symlink("a", "/b")}},
		{"leads out", []tar.Header{symlink("d/a", "../../b")}},
		{`the link "b", to "d/up/..", leads out`, []tar.Header{symlink("d/up", ".."), symlink("b", "d/up/..")}},
		{"in a loop", []tar.Header{symlink("a", "b"), symlink("b", "a")}},
		{"not text", []tar.Header{symlink("a", "b\nfile")}},
		{`written through the link "a"`, []tar.Header{{Name: "a/b"}, symlink("a", "d")}},
		{"--hard-dereference", []tar.Header{{Typeflag: tar.TypeLink, Name: "a", Linkname: "main.tend"}}},
		{"a device", []tar.Header{{Typeflag: tar.TypeChar, Name: "a"}}},
		{"a FIFO", []tar.Header{{Typeflag: tar.TypeFifo, Name: "a"}}},
		{"tend.sig: invalid revision: the signature is not one", []tar.Header{{Name: SignatureName}}},
	} {
		_, err := ReadArchive(bytes.NewReader(gzipped(tarOf(c.members...))))
		wantError(t, err, ErrInvalid, c.want)
	}
	_, err := ReadArchive(bytes.NewReader(tarOf()))
	wantError(t, err, ErrInvalid, "not a sound tar.gz")
	_, err = ReadArchive(bytes.NewReader(gzipped(tarOf(tar.Header{Name: "bomb", Size: 1 << 40}))))
	wantError(t, err, ErrTooLarge, `"bomb" goes beyond`)
}

func TestNoPartOfAnArchivePassesForTheWhole(t *testing.T) {
	t.Parallel()
	plain := tarOf(tar.Header{Name: "a"})
	packed := gzipped(plain)
	for length := range len(packed) {
		_, err := ReadArchive(bytes.NewReader(packed[:length]))
		wantError(t, err, ErrInvalid, "cut short")
	}
	// This is what `tar c . | gzip` leaves if tar dies.
	for length := 0; length < len(plain); length += 256 {
		_, err := ReadArchive(bytes.NewReader(gzipped(plain[:length])))
		wantError(t, err, ErrInvalid, "cut short")
	}
	packed[len(packed)-6] ^= 1
	_, err := ReadArchive(bytes.NewReader(packed))
	wantError(t, err, ErrInvalid, "checksum")
}

func TestWhatIsSkippedCountsTowardsTheLimit(t *testing.T) {
	for _, plain := range [][]byte{tarOf(tar.Header{Name: ".git/bomb", Size: 1 << 40}), tarOf()} {
		_, _, err := build(func(d *draft) error {
			return d.addArchive(&bounded{io.MultiReader(bytes.NewReader(plain), bytes.NewReader(make([]byte, 1<<20))), 1 << 19})
		})
		wantError(t, err, ErrTooLarge, "may unpack to")
	}
}

func TestWorkIsLimited(t *testing.T) {
	t.Parallel()
	var deep, tangled []tar.Header
	for i := range 300 {
		deep = append(deep, tar.Header{Name: fmt.Sprint(i, strings.Repeat("/a", 400))})
	}
	// Each link leads, by a long way round, to the one before it.
	far := strings.Repeat("x", 250) + "/" + strings.Repeat("./", 370) + "../"
	for i := range 300 {
		tangled = append(tangled, symlink(fmt.Sprint(i), far+fmt.Sprint(min(i-1, 30))))
	}
	for want, members := range map[string][]tar.Header{"as many folders": deep, "too long to follow": tangled} {
		_, err := ReadArchive(bytes.NewReader(gzipped(tarOf(members...))))
		wantError(t, err, ErrTooLarge, want)
	}
	_, err := Pack(files{"main.tend": "", IgnoreName: strings.Repeat("a\n", maxPatterns+1)}.write(t))
	wantError(t, err, ErrTooLarge, "1000 patterns")

	d := &draft{}
	for i := range MaxFiles {
		must(t, d.addLink(fmt.Sprint(i), "a"))
	}
	wantError(t, d.addLink("last", "a"), ErrTooLarge, "100000 files")
}

func FuzzReadArchive(f *testing.F) {
	f.Add(tarOf(symlink("d/up", ".."), symlink("b", "d/up/d"), tar.Header{Name: "d/e", Mode: 0o755}))
	f.Fuzz(func(t *testing.T, plain []byte) {
		r, err := ReadArchive(bytes.NewReader(gzipped(plain)))
		if errors.Is(err, ErrInvalid) || errors.Is(err, ErrTooLarge) {
			return
		}
		must(t, err)
		defer r.Close()
		dir := t.TempDir()
		must(t, r.Unpack(dir))
		must(t, compare(r.entries, dir))
	})
}
