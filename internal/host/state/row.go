package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"

	"tend/resource"
)

// storedRecord is a Record as JSON. A row has its checksum in hex, a space, and then that.
type storedRecord struct {
	Record
	SealedMemo []byte `json:"sealed_memo,omitempty"`
}

func key(id resource.ID) []byte { return []byte(id.Kind + "\x00" + id.Name) }

func idOf(key []byte) resource.ID {
	kind, name, _ := bytes.Cut(key, []byte{0})
	return resource.ID{Kind: string(kind), Name: string(name)}
}

// checksum is needed since bbolt has none, and an undo would carry out whatever a damaged record says.
func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}

// splitRow gives zero for a checksum that is missing or cannot be read.
func splitRow(row []byte) (claimed uint32, data []byte) {
	text, data, _ := bytes.Cut(row, []byte(" "))
	if sum, err := strconv.ParseUint(string(text), 16, 32); err == nil {
		claimed = uint32(sum)
	}
	return claimed, data
}

// encode gives no row for a zero record.
func (d *database) encode(id resource.ID, record Record) (row []byte, err error) {
	if record.equal(Record{}) {
		return nil, nil
	}
	stored := storedRecord{Record: record}
	if record.SecretMemo {
		if stored.SealedMemo, err = d.sealer.seal(d.dir, record.Memo); err != nil {
			return nil, err
		}
		stored.Memo = nil
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%08x %s", checksum(key(id), data), data), nil
}

func decode(data []byte) (record Record, sealedMemo []byte, err error) {
	var stored storedRecord
	err = json.Unmarshal(data, &stored)
	return stored.Record, stored.SealedMemo, err
}
