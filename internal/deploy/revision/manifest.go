package revision

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"tend/internal/model/deploy"
)

// A manifest is this header, a line for each entry in the order of their paths, and an empty line.
// Fields are parted by tabs, and nothing is quoted, since no name has a control character.
const (
	headerStart = "tend revision "
	header      = headerStart + "1\n"
)

// kind is all that is kept of a mode, which is what git keeps.
type kind string

const (
	plain      kind = "file"
	executable kind = "exec"
	link       kind = "link"
)

func kindOf(mode fs.FileMode) kind {
	if mode&0o100 != 0 {
		return executable
	}
	return plain
}

func (k kind) mode() fs.FileMode {
	if k == executable {
		return 0o755
	}
	return 0o644
}

// entry is a file or a link. Folders are implied.
type entry struct {
	kind   kind
	path   string
	target string
	hash   string
	size   int64
	// offset is where a Revision's spool has the content.
	offset int64
}

const hashLength = 2 * sha256.Size

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func isHash(text string) bool {
	return len(text) == hashLength && strings.Trim(text, "0123456789abcdef") == ""
}

func checkID(id deploy.RevisionID) error {
	if !isHash(string(id)) {
		return invalid("%.80q is not the ID of a revision", id)
	}
	return nil
}

func encodeManifest(entries []entry) []byte {
	text := []byte(header)
	for _, e := range entries {
		if e.kind == link {
			text = fmt.Appendf(text, "%s\t%s\t%s\n", e.kind, e.path, e.target)
		} else {
			text = fmt.Appendf(text, "%s\t%s\t%d\t%s\n", e.kind, e.path, e.size, e.hash)
		}
	}
	return append(text, '\n')
}

// readManifest takes the manifest from the start of a stream. Whoever stored it is not trusted to have checked it.
func readManifest(stream *bufio.Reader, id deploy.RevisionID) (entries []entry, manifest []byte, err error) {
	for !bytes.HasSuffix(manifest, []byte("\n\n")) {
		line, err := stream.ReadSlice('\n')
		manifest = append(manifest, line...)
		if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) || len(manifest) > maxManifest {
			return nil, nil, invalid("the manifest has no end")
		} else if err != nil {
			return nil, nil, err
		}
	}
	if hashOf(manifest) != string(id) {
		return nil, nil, invalid("the manifest does not have the hash %s", id)
	}
	body, known := strings.CutPrefix(string(manifest[:len(manifest)-1]), header)
	if !known {
		return nil, nil, invalid("the manifest is of a version that this tend does not know; upgrade tend")
	}
	for line := range strings.Lines(body) {
		e, ok := parseEntry(strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		if !ok {
			return nil, nil, invalid("the manifest has the line %q", line)
		}
		entries = append(entries, e)
	}
	return entries, manifest, checkTree(entries)
}

func parseEntry(fields []string) (e entry, ok bool) {
	switch k := kind(fields[0]); {
	case k == link && len(fields) == 3:
		return entry{kind: k, path: fields[1], target: fields[2]}, true
	case (k == plain || k == executable) && len(fields) == 4:
		size, err := strconv.ParseUint(fields[2], 10, 40)
		return entry{kind: k, path: fields[1], size: int64(size), hash: fields[3]}, err == nil && isHash(fields[3])
	}
	return entry{}, false
}
