package salvage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"tend/internal/host/durable"
)

const (
	stampPrefix = `{"checksum": "`
	stampLength = len(stampPrefix + `01234567",`)
)

// ErrChecksum says that a text is not what Stamp gave.
var ErrChecksum = errors.New("its checksum is wrong")

// Stamp gives a JSON object, which must have members, a first one with the checksum of the others.
// Damage to a digit or a letter leaves valid JSON, which would be believed.
func Stamp(object []byte) []byte {
	return append(stampOf(object[1:]), object[1:]...)
}

// WriteJSON is durable.WriteJSON with a stamp.
func WriteJSON[T any](path string, document T) error {
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(path, Stamp(append(text, '\n')), 0o600)
}

func stampOf(rest []byte) []byte {
	return fmt.Appendf(nil, `%s%08x",`, stampPrefix, crc32.ChecksumIEEE(bytes.TrimSpace(rest)))
}

// Verify passes a text without a stamp, so whoever edits one by hand need only remove it.
func Verify(text []byte) error {
	if bytes.HasPrefix(text, []byte(stampPrefix)) && (len(text) < stampLength || !bytes.HasPrefix(text, stampOf(text[stampLength:]))) {
		return ErrChecksum
	}
	return nil
}
