package pkg

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"tend/internal/host/watch"
	"tend/resource"
)

const (
	armorBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	armorEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
	maxKeySize = 8 << 20
)

func isArmored(text string) bool {
	return strings.Contains(text, armorBegin) && strings.Contains(text, armorEnd)
}

// armoredKey gives the repository's key, or nothing if it has none.
func (r *repo) armoredKey() (string, error) {
	if r.KeySource == "" {
		return r.Key, nil
	}
	data, err := watch.ReadSettled(r.KeySource, maxKeySize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", resource.Missing(fmt.Errorf("key_source: %w", err))
	case err != nil:
		return "", fmt.Errorf("key_source: %w", err)
	case isArmored(string(data)):
		return string(data), nil
	case len(data) > 0 && isPublicKeyPacket(data[0]):
		return armor(data), nil
	}
	return "", fmt.Errorf("key_source: %s holds no OpenPGP public key", r.KeySource)
}

// isPublicKeyPacket reads the first byte of an OpenPGP packet, in the new format or the old.
func isPublicKeyPacket(header byte) bool { return header == 0xc6 || header&0xfc == 0x98 }

// armor encodes a binary key as RFC 4880 describes, since rpm reads no other form.
func armor(key []byte) string {
	const lineBytes = 48
	lines := []string{armorBegin, ""}
	for part := range slices.Chunk(key, lineBytes) {
		lines = append(lines, base64.StdEncoding.EncodeToString(part))
	}
	return strings.Join(append(lines, "="+base64.StdEncoding.EncodeToString(crc24(key)), armorEnd, ""), "\n")
}

func crc24(data []byte) []byte {
	const initial, polynomial, overflow = 0xb704ce, 0x1864cfb, 1 << 24
	sum := uint32(initial)
	for _, b := range data {
		sum ^= uint32(b) << 16
		for range 8 {
			if sum <<= 1; sum&overflow != 0 {
				sum ^= polynomial
			}
		}
	}
	return []byte{byte(sum >> 16), byte(sum >> 8), byte(sum)}
}
