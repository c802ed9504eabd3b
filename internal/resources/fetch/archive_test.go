package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"tend/internal/conformance"
	"tend/internal/model/core"
	"tend/resource"
)

// describeTree spells all beneath a folder but .git, one entry a line.
func describeTree(folder string) string {
	var lines []string
	_ = filepath.WalkDir(folder, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || at == folder {
			return err
		}
		found, err := entry.Info()
		switch name := at[len(folder)+1:]; {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git":
		case entry.IsDir():
			lines = append(lines, name+"/")
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(at)
			lines = append(lines, name+" -> "+target)
		default:
			lines = append(lines, fmt.Sprintf("%s %o %s", name, found.Mode()&^fs.ModeType, contentOf(at)))
		}
		return nil
	})
	return strings.Join(lines, "\n")
}

// tarOf takes "dir/", "file=text", "link->target", "hard=>original" and "device!".
func tarOf(t *testing.T, members ...string) string {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, m := range members {
		header, text := tar.Header{Name: m, Typeflag: tar.TypeDir, Mode: 0o755, Uid: 1234}, ""
		if name, target, ok := strings.Cut(m, "->"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(m, "=>"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
		} else if name, rest, ok := strings.Cut(m, "="); ok {
			header.Name, header.Size, header.Typeflag, header.Mode, text = name, int64(len(rest)), tar.TypeReg, 0o4666, rest
		} else if strings.HasSuffix(m, "!") {
			header.Typeflag = tar.TypeChar
		}
		must(t, w.WriteHeader(&header))
		_, err := w.Write([]byte(text))
		must(t, err)
	}
	must(t, w.Close())
	return buffer.String()
}

func compressed(t *testing.T, text string, open func(io.Writer) (io.WriteCloser, error)) string {
	var buffer bytes.Buffer
	w, err := open(&buffer)
	must(t, err)
	_, err = w.Write([]byte(text))
	must(t, errors.Join(err, w.Close()))
	return buffer.String()
}

func gzipped(t *testing.T, text string) string {
	return compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil })
}

func zipOf(t *testing.T, name string, mode fs.FileMode, text string) string {
	var buffer bytes.Buffer
	w, header := zip.NewWriter(&buffer), &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(mode)
	file, err := w.CreateHeader(header)
	must(t, err)
	_, err = file.Write([]byte(text))
	must(t, errors.Join(err, w.Close()))
	return buffer.String()
}

// unpacking is an archive resource, in a folder of its own.
type unpacking struct {
	*conformance.Resource
	source, dest string
}

func unpack(t *testing.T, content string, more fields) unpacking {
	folder := t.TempDir()
	u := unpacking{source: folder + "/archive", dest: folder + "/dest"}
	write(t, u.source, content)
	more["source"] = u.source
	u.Resource = conformance.Declare(t, kindOf(t, "archive"), u.dest, more)
	return u
}

func TestArchiveConforms(t *testing.T) {
	const extracted = "bin/\nbin/same 644 one\nbin/tool 644 one\nlink -> bin/tool"
	subject := func(shared bool) func(*testing.T) conformance.Subject {
		return func(t *testing.T) conformance.Subject {
			source, dest, own := t.TempDir()+"/a.tgz", t.TempDir()+"/opt/app", ""
			write(t, source, gzipped(t, tarOf(t, "./app/", "./app/bin/tool=one", "./app/bin/same=>./app/bin/tool", "./app/link->bin/tool")))
			if shared {
				write(t, dest+"/bin/tool", "old")
				write(t, dest+"/own", "mine")
				own = "\nown 644 mine"
			}
			return conformance.Subject{
				Name: "app", Fields: fields{"source": source, "dest": dest, "strip": 1},
				Observe: func() string { return describeTree(dest) }, Want: extracted + own,
				Drifts: []conformance.Drift{
					{Name: "an edit", Do: func() { write(t, dest+"/bin/tool", "two") }},
					{Name: "a chmod", Do: func() { must(t, os.Chmod(dest+"/bin/same", 0o777)) }},
					{Name: "a removal", Do: func() { must(t, os.RemoveAll(dest+"/bin")) }},
					{Name: "a directory for a link", Do: func() { must(t, errors.Join(os.Remove(dest+"/link"), os.Mkdir(dest+"/link", 0o755))) }},
					{Name: "a new archive", Do: func() { write(t, source, tarOf(t, "v2/bin/new=2", "v2/link/a=b")) }, Want: "bin/\nbin/new 644 2\nlink/\nlink/a 644 b" + own},
					{Name: "a file for a directory", Do: func() { write(t, source, tarOf(t, "v3/bin/new=2", "v3/link=c")) }, Want: "bin/\nbin/new 644 2\nlink 644 c" + own},
				},
			}
		}
	}
	conformance.Run(t, kindOf(t, "archive"), conformance.Case{Name: "new", Setup: subject(false)}, conformance.Case{Name: "shared", Setup: subject(true)})
}

func TestArchiveFormats(t *testing.T) {
	plain := tarOf(t, "a=hello")
	for name, content := range map[string]string{
		"tar": plain, "gzip": gzipped(t, plain), "bzip2": contentOf("testdata/a.tar.bz2"), "zip": zipOf(t, "a", 0o644, "hello"),
		"xz":   compressed(t, plain, func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) }),
		"zstd": compressed(t, plain, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }),
	} {
		t.Run(name, func(t *testing.T) {
			u := unpack(t, content, fields{})
			u.MustConverge()
			expect(t, describeTree(u.dest), "a 644 hello")
		})
	}
}

func TestEveryXZDictionaryIsLimited(t *testing.T) {
	noise := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	// Noise is stored as it is, and text packed. To tarOf, a > would mean a link.
	plain := tarOf(t, "a="+strings.ReplaceAll(string(noise), ">", "")+strings.Repeat("text", 100_000))
	pack := func(text string, config xz.WriterConfig) string {
		return compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return config.NewWriter(w) })
	}
	first := pack(plain[:len(plain)-1024], xz.WriterConfig{BlockSize: 150_001, CheckSum: xz.SHA256}) + "\x00\x00\x00\x00"
	last := []byte(pack(plain[len(plain)-1024:], xz.WriterConfig{NoCheckSum: true}))
	u := unpack(t, first+string(last), fields{})
	u.MustConverge()

	const blockHeader, dictionary, fourGiB = 12, 4, 40
	header := last[blockHeader : blockHeader+12]
	header[dictionary] = fourGiB
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	for content, words := range map[string]string{first + string(last): "dictionary is larger than 256 MiB", first[:1000]: "unexpected EOF"} {
		write(t, u.source, content)
		_ = expectFailure(t, u.Resource, words)
	}
}

func TestArchiveLeavesAPurgedSubfolderToItsPurge(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1", "conf/sample=2", "conf/deep/sample=3", "conf/edited=4"), fields{})
	u.Manage(u.dest+"/conf", u.dest+"/conf/edited")
	u.Env.Internal.Wants = func(class, name string) bool {
		return resource.Claim{Class: class, Name: name} == core.Undeclared(u.dest+"/conf")
	}
	u.MustConverge()
	expect(t, describeTree(u.dest), "a 644 1\nconf/\nconf/edited 644 4")
}

func TestArchiveTakesNoURL(t *testing.T) {
	err := conformance.Faults(t, kindOf(t, "archive"), "/opt/a", fields{"source": "/etc/tend/https:/example.com/a.tgz"})
	expect(t, fmt.Sprint(err), "source: must be a file; fetch a URL with a download, and name its path here")
}

func TestBadArchiveLeavesTheEarlierOneWhole(t *testing.T) {
	u := unpack(t, tarOf(t, "a=good"), fields{"max_size": 1000})
	u.MustConverge()
	beside := filepath.Dir(u.dest)
	whole := gzipped(t, tarOf(t, "a=bad"))
	for _, c := range []struct{ content, words string }{
		{tarOf(t, "a=bad", "../out=x"), "leads out"},
		{tarOf(t, beside+"/out=x"), "leads out"},
		{zipOf(t, "b/../../out", 0o644, "x"), "leads out"},
		{zipOf(t, "l", fs.ModeSymlink|0o777, ".."), "leads out"},
		{tarOf(t, "l->"+beside), "leads out"},
		{tarOf(t, "here->.", "l->here/.."), "leads out"},
		{tarOf(t, "l->m", "m->l"), "circle"},
		{tarOf(t, "l->..", "l/out=x"), "beneath the symlink"},
		{tarOf(t, "d/out=x", "d->.."), "both a directory and a symlink"},
		{tarOf(t, "h=>../archive"), "hard link"},
		{tarOf(t, "null!"), "device"},
		{gzipped(t, tarOf(t, "a="+strings.Repeat("0", 1001))), "max_size"},
		{zipOf(t, "a", 0o644, strings.Repeat("0", 1001)), "max_size"},
		{tarOf(t, strings.Repeat("d/", 300)+"a=x"), "deeper"},
		{whole[:len(whole)-4], "unexpected EOF"},
		{whole[:len(whole)-8] + "00000000", "checksum"},
		{"<html>Not found</html>", "not a whole tar or zip"},
		{"", "holds nothing"},
	} {
		write(t, u.source, c.content)
		_ = expectFailure(t, u.Resource, c.words)
		expect(t, describeTree(u.dest), "a 644 good")
		expect(t, contentOf(beside+"/out"), "(none)")
	}
}

func TestArchiveWritesThroughNoLinkThatLeadsOut(t *testing.T) {
	u, outside := unpack(t, tarOf(t, "d/a=x"), fields{}), t.TempDir()
	must(t, errors.Join(os.Mkdir(u.dest, 0o755), os.Symlink(outside, u.dest+"/d")))
	_ = expectFailure(t, u.Resource, "is a link")
	must(t, os.Remove(u.dest+"/d"))
	u.MustConverge()
	must(t, errors.Join(os.RemoveAll(u.dest+"/d"), os.Symlink(outside, u.dest+"/d")))
	u.MustConverge()
	expect(t, describeTree(u.dest)+describeTree(outside), "d/\nd/a 644 x")
}

func TestArchiveLeavesManagedFilesAlone(t *testing.T) {
	u := unpack(t, tarOf(t, "config=default"), fields{})
	u.Manage(u.dest + "/config")
	u.MustConverge()
	expect(t, describeTree(u.dest), "config 644 default")
	write(t, u.dest+"/config", "edited")
	write(t, u.source, tarOf(t, "config=new", "b=1"))
	u.MustConverge()
	expect(t, describeTree(u.dest), "b 644 1\nconfig 644 edited")
}

func TestArchiveOfManyFilesListsOnlySomeRepairs(t *testing.T) {
	var members []string
	for i := range 60 {
		members = append(members, fmt.Sprintf("d/%d=%d", i, i))
	}
	u := unpack(t, tarOf(t, members...), fields{})
	u.MustConverge()
	whole := describeTree(u.dest)
	must(t, os.RemoveAll(u.dest+"/d"))
	changes := u.MustConverge()
	expect(t, conformance.Summary(changes[50:]), "entries: -> 11 more to write")
	expect(t, describeTree(u.dest), whole)
}

func TestArchiveAdoptsFilesThatAreRight(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1"), fields{})
	write(t, u.dest+"/a", "1")
	expect(t, conformance.Summary(u.MustConverge()), "")
	write(t, u.source, tarOf(t, "b=2"))
	u.MustConverge()
	expect(t, describeTree(u.dest), "b 644 2")
}

func TestArchiveAbsentKeepsWhatIsNotItsOwn(t *testing.T) {
	u := unpack(t, tarOf(t, "d/a=1", "e/b=2", "f/c=3"), fields{})
	must(t, os.MkdirAll(u.dest+"/f", 0o755))
	u.MustConverge()
	write(t, u.dest+"/e/data", "mine")
	u.Redeclare(fields{"state": "absent"})
	u.MustConverge()
	expect(t, describeTree(u.dest), "e/\ne/data 644 mine\nf/")
}

func TestArchiveRemovesNothingBehindALinkInPlaceOfItsFolder(t *testing.T) {
	for want, next := range map[string]fields{"": {"state": "absent"}, "b 644 2\n": {}} {
		u := unpack(t, tarOf(t, "conf/deep/a=1"), fields{})
		u.MustConverge()
		write(t, u.dest+"/local/deep/a", "mine")
		must(t, errors.Join(os.RemoveAll(u.dest+"/conf"), os.Symlink("local", u.dest+"/conf")))
		write(t, u.source, tarOf(t, "b=2"))
		next["source"] = u.source
		u.Redeclare(next)
		u.MustConverge()
		expect(t, describeTree(u.dest), want+"conf -> local\nlocal/\nlocal/deep/\nlocal/deep/a 644 mine")
	}
}

func TestArchiveIsNeededOnlyForChanges(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1"), fields{})
	u.MustConverge()
	must(t, os.Remove(u.source))
	u.MustConverge()
	write(t, u.dest+"/a", "2")
	_ = expectFailure(t, u.Resource, "does not exist")
	u.Redeclare(fields{"source": u.source + "2"})
	if plan, err := u.Plan(); !errors.Is(err, resource.ErrMissing) || len(plan.Changes) == 0 {
		t.Errorf("a plan without its archive should be pending, but gave %v, %v", plan.Changes, err)
	}
}
