package revision

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

// ReadArchive makes a revision of a tar.gz that has main.tend at its top. It leaves out what Pack would.
func ReadArchive(archive io.Reader) (*Revision, error) {
	r, stale, err := build(func(d *draft) error {
		unpacked, err := gzip.NewReader(&bounded{archive, MaxArchive})
		if err == nil {
			err = d.addArchive(&bounded{unpacked, MaxArchive})
		}
		// A path error is the spool's, and no fault of the archive.
		if _, ours := errors.AsType[*fs.PathError](err); err == nil || ours || errors.Is(err, ErrInvalid) || errors.Is(err, ErrTooLarge) {
			return err
		} else if isTruncated(err) {
			return invalid("the archive is cut short")
		}
		return invalid("it is not a sound tar.gz: %w", err)
	})
	if stale != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", SignatureName, stale)
	}
	return r, err
}

// bounded fails, where io.LimitedReader would end.
type bounded struct {
	io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, fmt.Errorf("%w: an archive may unpack to %d MiB", ErrTooLarge, MaxArchive>>20)
	}
	return n, err
}

func (d *draft) addArchive(stream *bounded) error {
	archive := tar.NewReader(stream)
	for {
		before := stream.left
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The tar package is content with an archive that stops between two files.
			if before-stream.left < 1024 {
				return io.ErrUnexpectedEOF
			}
			// The checksum of gzip comes last.
			_, err = io.Copy(io.Discard, stream)
			return err
		} else if err != nil {
			return err
		}
		if err := d.addMember(header, archive); err != nil {
			return err
		}
	}
}

func (d *draft) addMember(header *tar.Header, content io.Reader) error {
	name := strings.TrimPrefix(header.Name, "./")
	if header.Typeflag == tar.TypeDir && name != "/" {
		name = strings.TrimSuffix(name, "/")
	}
	if header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == tar.TypeDir && (name == "" || name == ".") {
		return nil
	}
	if err := checkPath(name); err != nil || isInGit(name) {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return nil
	case tar.TypeReg, tar.TypeGNUSparse:
		return d.addFile(name, fs.FileMode(header.Mode&0o777), header.Size, content)
	case tar.TypeSymlink:
		return d.addLink(name, header.Linkname)
	case tar.TypeLink:
		return d.addUnfit(name, "a hard link; make the archive with tar --hard-dereference")
	}
	return d.addUnfit(name, special)
}

// WriteArchive writes a tar.gz from which ReadArchive makes the same revision, with its signatures.
func (r *Revision) WriteArchive(w io.Writer) error {
	packed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(packed)
	put := func(e entry, content io.Reader) error {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.path, Mode: int64(e.kind.mode()), Size: e.size, ModTime: time.Unix(0, 0)}
		if e.kind == link {
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	for _, e := range r.entries {
		if err := put(e, r.open(e)); err != nil {
			return err
		}
	}
	if text := r.Signatures(); len(text) > 0 {
		if err := put(entry{kind: plain, path: SignatureName, size: int64(len(text))}, bytes.NewReader(text)); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packed.Close())
}
