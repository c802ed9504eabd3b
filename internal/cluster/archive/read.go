package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"filippo.io/age"
	"filippo.io/age/armor"

	"tend/internal/cluster/store"
)

const (
	bufferBytes = 64 << 10
	// mostLineBytes has room for the largest entry with every byte escaped.
	mostLineBytes = 7 * store.MostRequestBytes
	ageOpening    = "age-encryption.org/"
)

var (
	errDamaged  = errors.New("the backup is damaged")
	errCutShort = errors.New("the backup is cut short")
)

// Reader reads an archive once.
type Reader struct {
	Header
	source *bufio.Reader
	sum    hash.Hash
	text   []byte
	number int
}

// Open reads the header. It asks for identities only if the archive is encrypted. No error quotes the archive, which holds secrets.
func Open(from io.Reader, identities func() ([]age.Identity, error)) (*Reader, error) {
	source, err := decrypt(bufio.NewReaderSize(from, bufferBytes), identities)
	if err != nil {
		return nil, err
	}
	if start, err := source.Peek(len(opening)); !bytes.HasPrefix([]byte(opening), start) {
		return nil, errors.New("this is not a backup that tend has made")
	} else if err != nil {
		return nil, unreadable(err)
	}
	r := &Reader{source: source, sum: sha256.New()}
	if err := r.advance(); err != nil {
		return nil, err
	}
	var first firstLine
	// A later version may give the other fields other types.
	if err = json.Unmarshal(r.text, &first); first.Version > version {
		return nil, fmt.Errorf("the backup has version %d, and this tend knows only %d; use a newer tend", first.Version, version)
	} else if newer := first.Epoch.Known(); newer != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", newer)
	} else if err != nil || first.Version != version {
		return nil, fmt.Errorf("%w: its header cannot be read", errDamaged)
	}
	r.Header = first.Header
	return r, nil
}

func decrypt(source *bufio.Reader, identities func() ([]age.Identity, error)) (*bufio.Reader, error) {
	var sealed io.Reader = source
	if start, _ := source.Peek(len(armor.Header)); string(start) == armor.Header {
		sealed = armor.NewReader(source)
	} else if !bytes.HasPrefix(start, []byte(ageOpening)) {
		return source, nil
	}
	keys, err := identities()
	if err != nil {
		return nil, fmt.Errorf("the backup is encrypted: %w", err)
	}
	opened, err := age.Decrypt(sealed, keys...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, errors.New("the backup is encrypted to another key; name its file with --identity")
	} else if err != nil {
		return nil, fmt.Errorf("%w or cut short: it cannot be decrypted", errDamaged)
	}
	return bufio.NewReaderSize(opened, bufferBytes), nil
}

func unreadable(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return fmt.Errorf("the backup cannot be read to its end: %w", err)
}

// advance adds the present line to the checksum, and reads the next.
func (r *Reader) advance() error {
	r.sum.Write(r.text)
	for r.text, r.number = r.text[:0], r.number+1; len(r.text) <= mostLineBytes; {
		part, err := r.source.ReadSlice('\n')
		if r.text = append(r.text, part...); err == nil {
			return nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return unreadable(err)
		}
	}
	return fmt.Errorf("%w: line %d is too long", errDamaged, r.number)
}

// Entries gives the keys. They can be believed only once all have come with no error.
func (r *Reader) Entries() Entries {
	return func(yield func(Entry, error) bool) {
		for {
			entry, err := r.next()
			if errors.Is(err, io.EOF) || !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

func (r *Reader) next() (Entry, error) {
	if err := r.advance(); err != nil {
		return Entry{}, err
	}
	var l line
	err := json.Unmarshal(r.text, &l)
	switch key := l.Key + string(l.KeyBase64); {
	case err == nil && key != "":
		return Entry{Key: key, Value: append(l.ValueBase64, l.Value...), Lease: l.Lease, TTL: l.TTL}, nil
	case err != nil || l.SHA256 == "":
		return Entry{}, fmt.Errorf("%w: line %d cannot be read", errDamaged, r.number)
	case l.SHA256 != hex.EncodeToString(r.sum.Sum(nil)):
		return Entry{}, fmt.Errorf("%w: its checksum is wrong", errDamaged)
	}
	if _, err := r.source.ReadByte(); err == nil {
		return Entry{}, fmt.Errorf("%w: it goes on after its checksum", errDamaged)
	} else if !errors.Is(err, io.EOF) {
		return Entry{}, unreadable(err)
	}
	return Entry{}, io.EOF
}
