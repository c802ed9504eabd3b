// Package archive is the format of backups and snapshots: lines of JSON, with a header, a line for each key, and a checksum.
package archive

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"iter"
	"time"
	"unicode/utf8"

	"tend/internal/cluster/store"
)

const (
	format  = "tend-backup"
	version = 1
	// opening is how every archive starts, whatever its version.
	opening = `{"format":"` + format + `",`
)

// Header says what an archive is a copy of.
type Header struct {
	Taken    time.Time   `json:"taken_at"`
	Node     string      `json:"node"`
	Epoch    store.Epoch `json:"epoch"`
	Revision int64       `json:"revision"`
	// Stale is set if the node had no quorum, so that its copy may have been behind.
	Stale bool `json:"stale,omitempty"`
}

// Entry is a key of the store.
type Entry struct {
	Key   string
	Value []byte
	// Lease is zero for a key that does not expire. Otherwise TTL is the seconds that the lease was granted for.
	Lease, TTL int64
}

// Entries ends at its first error.
type Entries = iter.Seq2[Entry, error]

type firstLine struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Header
}

// line is an entry, or else the last line. What is not UTF-8 is in base64, since JSON would alter it.
type line struct {
	Key         string `json:"key,omitempty"`
	KeyBase64   []byte `json:"key_base64,omitempty"`
	Value       string `json:"value,omitempty"`
	ValueBase64 []byte `json:"value_base64,omitempty"`
	Lease       int64  `json:"lease,omitempty,string"`
	TTL         int64  `json:"ttl,omitempty"`
	// SHA256 is of all the lines before it.
	SHA256 string `json:"sha256,omitempty"`
}

func textOrBinary(data []byte) (string, []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return "", data
}

// Write streams an archive. After an error, what it has written has no checksum, and cannot be read.
func Write(to io.Writer, header Header, entries Entries) error {
	buffered, sum := bufio.NewWriterSize(to, bufferBytes), sha256.New()
	lines := json.NewEncoder(io.MultiWriter(buffered, sum))
	lines.SetEscapeHTML(false)
	if err := lines.Encode(firstLine{format, version, header}); err != nil {
		return err
	}
	for entry, err := range entries {
		if err != nil {
			return err
		}
		l := line{Lease: entry.Lease, TTL: entry.TTL}
		l.Key, l.KeyBase64 = textOrBinary([]byte(entry.Key))
		l.Value, l.ValueBase64 = textOrBinary(entry.Value)
		if err := lines.Encode(l); err != nil {
			return err
		}
	}
	if err := lines.Encode(line{SHA256: hex.EncodeToString(sum.Sum(nil))}); err != nil {
		return err
	}
	return buffered.Flush()
}
