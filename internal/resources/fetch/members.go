package fetch

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	// maxWindow bounds the memory that an xz or zstd archive may ask for.
	maxWindow     = 256 << 20
	maxLinkLength = 4095
	// maxTrailer is how much may follow a tar's last member.
	maxTrailer = 64 << 20
)

// member is one thing in an archive, as the archive spells it.
type member struct {
	name string
	mode fs.FileMode
	// target is where a symlink points, or the member that a hard link shares its content with.
	target   string
	hardLink bool
	size     int64
	modified time.Time
	content  io.Reader
}

// eachMember visits an archive's members in order. Its first bytes tell its format.
func eachMember(ctx context.Context, file *os.File, visit func(member) error) error {
	found, err := file.Stat()
	if err != nil {
		return err
	}
	whole := io.NewSectionReader(file, 0, found.Size())
	stream := bufio.NewReaderSize(whole, 64<<10)
	magic, _ := stream.Peek(10) // a shorter file fails as a tar
	var plain io.Reader = stream
	switch starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }; {
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		return eachZipMember(ctx, whole, visit)
	case starts("\x1f\x8b"):
		plain, err = gzip.NewReader(stream)
	case starts("BZh") && bytes.HasSuffix(magic, []byte("1AY&SY")):
		plain = bzip2.NewReader(stream)
	case starts("\xfd7zXZ\x00"):
		if err = checkXZDictionaries(cancelable{ctx, io.NewSectionReader(file, 0, found.Size())}); err == nil {
			plain, err = xz.NewReader(stream)
		}
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			defer decoder.Close()
		}
		plain = decoder
	}
	if err != nil {
		return err
	}
	return eachTarMember(cancelable{ctx, plain}, visit)
}

func eachTarMember(stream io.Reader, visit func(member) error) error {
	reader := tar.NewReader(stream)
	for first := true; ; first = false {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The compressor's checksum comes after the tar's end.
			_, err := io.Copy(io.Discard, io.LimitReader(stream, maxTrailer))
			return err
		case err != nil && first:
			return fmt.Errorf("it is not a whole tar or zip archive: %w", err)
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		m := member{
			name: header.Name, mode: header.FileInfo().Mode(), target: header.Linkname,
			hardLink: header.Typeflag == tar.TypeLink, size: header.Size, modified: header.ModTime, content: reader,
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func eachZipMember(ctx context.Context, whole *io.SectionReader, visit func(member) error) error {
	reader, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return err
	}
	for _, file := range reader.File {
		if err := visitZipMember(ctx, file, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipMember(ctx context.Context, file *zip.File, visit func(member) error) error {
	const encrypted, hugeSize = 1, 1 << 62
	if file.Flags&encrypted != 0 {
		return fmt.Errorf("%q is encrypted", file.Name)
	}
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%q: %w", file.Name, err)
	}
	defer content.Close()
	// The reader fails if there is more than the stated size.
	m := member{
		name: file.Name, mode: file.Mode(), modified: file.Modified,
		size: int64(min(file.UncompressedSize64, hugeSize)), content: cancelable{ctx, content},
	}
	if m.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkLength+1))
		if err != nil {
			return err
		}
		m.target = string(target)
	}
	return visit(m)
}
