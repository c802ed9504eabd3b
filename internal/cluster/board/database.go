package board

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"tend/internal/host/boltfile"
	"tend/internal/host/durable"
)

const (
	formatVersion = 1
	bucketName    = "known"
	headerKey     = "header"
	lockTimeout   = 5 * time.Second
)

var (
	errForeign = errors.New("it is from before the node joined or left a cluster")
	errNewer   = errors.New("use a newer tend")
)

// origin is whose view a database holds. It is zero for a lone node.
type origin struct {
	Node    string `json:"node,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

type header struct {
	Version int `json:"version"`
	origin
	// Sum adds up the checksums of all other rows. bbolt has none, and a row that is lost would pass for a withdrawal.
	Sum uint32 `json:"sum"`
}

// database is a bbolt file of one bucket. Beside the header it has, for each table, its head as JSON under
// its prefix, and each entry under the prefix, a space and the rest of its key: a line of JSON, and then the value.
type database struct {
	path   string
	origin origin
}

// row is a table's head or, if it has a key, an entry. One with neither head nor entry is deleted.
type row struct {
	prefix, key string
	head        *head
	entry       *entry
}

func (r row) encode() (key, data []byte, err error) {
	if key = []byte(r.prefix); r.key != "" {
		key = append(append(key, ' '), r.key[len(r.prefix):]...)
	}
	if r.head != nil {
		data, err = json.Marshal(r.head)
	} else if r.entry != nil {
		data, err = json.Marshal(r.entry)
		data = append(append(data, '\n'), r.entry.value...)
	}
	return key, data, err
}

func decodeRow(tables map[string]*table, key string, data []byte) error {
	prefix, rest, isEntry := strings.Cut(key, " ")
	t := tables[prefix]
	if t == nil {
		t = newTable(prefix)
		tables[prefix] = t
	}
	if !isEntry {
		t.known = true
		return json.Unmarshal(data, &t.head)
	}
	line, value, _ := bytes.Cut(data, []byte("\n"))
	e := &entry{value: bytes.Clone(value)}
	t.entries[prefix+rest] = e
	return json.Unmarshal(line, e)
}

// checksum is zero for a row that is not there.
func checksum(key, data []byte) uint32 {
	if data == nil {
		return 0
	}
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}

func (d database) open(tx *bbolt.Tx) (bucket *bbolt.Bucket, h header, err error) {
	if bucket = tx.Bucket([]byte(bucketName)); bucket == nil {
		return nil, h, errors.New("it has no data")
	}
	switch err := json.Unmarshal(bucket.Get([]byte(headerKey)), &h); {
	case h.Version > formatVersion:
		return nil, h, fmt.Errorf("%s has format %d, and this tend knows only format %d; %w", d.path, h.Version, formatVersion, errNewer)
	case err != nil:
		return nil, h, fmt.Errorf("its header is damaged: %w", err)
	case h.Version != formatVersion:
		return nil, h, errors.New("its header has no version")
	case h.origin != d.origin:
		return nil, h, errForeign
	}
	return bucket, h, nil
}

func (d database) load() (map[string]*table, error) {
	if info, err := os.Stat(d.path); err == nil && info.Size() == 0 {
		return nil, errors.New("it is empty")
	}
	tables := map[string]*table{}
	return tables, boltfile.Transact(d.path, bbolt.Options{ReadOnly: true, Timeout: lockTimeout}, func(tx *bbolt.Tx) error {
		bucket, h, err := d.open(tx)
		if err != nil {
			return err
		}
		err = bucket.ForEach(func(key, data []byte) error {
			if string(key) == headerKey {
				return nil
			}
			h.Sum -= checksum(key, data)
			return decodeRow(tables, string(key), data)
		})
		if err == nil && h.Sum != 0 {
			return errors.New("its checksum is wrong")
		}
		return err
	})
}

// update changes rows of a file that is there.
func (d database) update(rows []row) error {
	existing := func(path string, flags int, mode os.FileMode) (*os.File, error) {
		return durable.OpenFile(path, flags&^os.O_CREATE, mode)
	}
	return boltfile.Transact(d.path, bbolt.Options{Timeout: lockTimeout, OpenFile: existing}, func(tx *bbolt.Tx) error {
		bucket, h, err := d.open(tx)
		if err != nil {
			return err
		}
		return putRows(bucket, h, rows)
	})
}

// replace puts a new file in the place of any that is there.
func (d database) replace(rows []row) (err error) {
	folder := filepath.Dir(d.path)
	draft := filepath.Join(folder, durable.TempName(filepath.Base(d.path)))
	defer func() {
		if err != nil {
			_ = os.Remove(draft)
			err = fmt.Errorf("cannot write %s: %w", d.path, err)
		}
	}()
	if err := durable.MakeFolder(folder); err != nil {
		return err
	}
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = boltfile.Transact(draft, bbolt.Options{Timeout: lockTimeout}, func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(bucketName))
		if err != nil {
			return err
		}
		return putRows(bucket, header{Version: formatVersion, origin: d.origin}, rows)
	})
	if err != nil {
		return err
	}
	if err := os.Rename(draft, d.path); err != nil {
		return err
	}
	return durable.SyncFolder(folder)
}

func putRows(bucket *bbolt.Bucket, h header, rows []row) error {
	// bbolt takes quadratic time over many keys that are out of order.
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.key, b.key)) })
	for _, r := range rows {
		key, data, err := r.encode()
		if err != nil {
			return err
		}
		if h.Sum += checksum(key, data) - checksum(key, bucket.Get(key)); data == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, data)
		}
		if err != nil {
			return err
		}
	}
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return bucket.Put([]byte(headerKey), data)
}
