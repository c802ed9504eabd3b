package history

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"iter"
)

// A line is a JSON object whose last member is "hash": the SHA-256 of the
// hash before it, in hex, and of the line's own text up to that member.
const (
	hashOpening   = `,"hash":"`
	hashClosing   = "\"}\n"
	hashLength    = 2 * sha256.Size
	trailerLength = len(hashOpening) + hashLength + len(hashClosing)
)

// format is the version of the segments and of the mark.
const format = 1

var errNewerFormat = errors.New("a newer version of tend has written it, so it is left untouched")

// header is a segment's first line. Its own hash has none before it.
type header struct {
	Format int `json:"format"`
	// After and Previous are the seq and the hash of the event that the segment follows.
	After    uint64 `json:"after"`
	Previous string `json:"previous"`
}

func chain(previous string, body []byte) string {
	var digest [sha256.Size]byte
	var text [hashLength]byte
	sum := sha256.New()
	sum.Write(append(text[:0], previous...))
	sum.Write(body)
	return string(hex.AppendEncode(text[:0], sum.Sum(digest[:0])))
}

// appendLine leaves out as it was if it fails.
func appendLine[T header | Event](out *bytes.Buffer, previous string, content *T) (hash string, err error) {
	start, encoder := out.Len(), json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(content); err != nil {
		return "", err
	}
	out.Truncate(out.Len() - len("}\n"))
	hash = chain(previous, out.Bytes()[start:])
	out.WriteString(hashOpening)
	out.WriteString(hash)
	out.WriteString(hashClosing)
	return hash, nil
}

// hashOf gives the hash that text ends with, or else "".
func hashOf(text []byte) string {
	trailer := text[max(len(text)-trailerLength, 0):]
	if len(trailer) < trailerLength || !bytes.HasPrefix(trailer, []byte(hashOpening)) || !bytes.HasSuffix(trailer, []byte(hashClosing)) {
		return ""
	}
	return string(trailer[len(hashOpening):][:hashLength])
}

// follows reports whether line is as it was written, after a line with the hash previous.
func follows(previous string, line []byte) bool {
	hash := hashOf(line)
	return hash != "" && hash == chain(previous, line[:len(line)-trailerLength])
}

// parseHeader reports whether the header is sound. Its error is errNewerFormat.
func parseHeader(line []byte) (h header, sound bool, err error) {
	if json.Unmarshal(line, &h) != nil {
		return header{}, false, nil //nolint:nilerr // That is damage, which the callers get over.
	}
	if h.Format > format {
		return header{}, false, errNewerFormat
	}
	return h, follows("", line), nil
}

// lines gives each line with its offset. The last may lack its newline.
func lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		offset := 0
		for line := range bytes.Lines(text) {
			if !yield(offset, line) {
				return
			}
			offset += len(line)
		}
	}
}
