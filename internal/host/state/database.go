package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"tend/internal/host/boltfile"
	"tend/internal/host/durable"
	"tend/resource"
)

const (
	formatVersion = 1
	databaseName  = "state.db"
	metaBucket    = "meta"
	versionKey    = "version"
	recordBucket  = "resources"
	lockTimeout   = 10 * time.Second
)

var errNewer = errors.New("use a newer tend")

// database is the bbolt file.
type database struct {
	dir    string
	sealer sealer
}

// storedRecord is a Record as JSON on disk.
type storedRecord struct {
	Record
	SealedMemo []byte `json:"sealed_memo,omitempty"`
}

func (d *database) path() string { return filepath.Join(d.dir, databaseName) }

func key(id resource.ID) []byte { return []byte(id.Kind + "\x00" + id.Name) }

func (d *database) load() (map[resource.ID]Record, error) {
	records := map[resource.ID]Record{}
	if info, err := os.Stat(d.path()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return records, nil
	}
	err := d.transact(false, func(tx *bbolt.Tx) error {
		meta := tx.Bucket([]byte(metaBucket))
		if meta == nil {
			return nil
		}
		if version := string(meta.Get([]byte(versionKey))); version != strconv.Itoa(formatVersion) {
			return fmt.Errorf("it has format %s, and this tend knows only format %d; %w", version, formatVersion, errNewer)
		}
		return tx.Bucket([]byte(recordBucket)).ForEach(func(key, data []byte) error {
			kind, name, _ := bytes.Cut(key, []byte{0})
			id := resource.ID{Kind: string(kind), Name: string(name)}
			record, err := d.decode(data)
			if err != nil {
				return fmt.Errorf("record of %s: %w", id, err)
			}
			records[id] = record
			return nil
		})
	})
	switch {
	case err == nil:
	case errors.Is(err, errNewer) || errors.Is(err, fs.ErrPermission) || errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("cannot read %s: %w", d.path(), err)
	default:
		return nil, fmt.Errorf("cannot read %s: %w; restore it from a backup, or move it away and lose owed refreshes, stored outputs and undo", d.path(), err)
	}
	return records, nil
}

// write stores records in one transaction. A zero record is deleted.
func (d *database) write(records map[resource.ID]Record) error {
	isNew := false
	err := d.transact(true, func(tx *bbolt.Tx) (err error) {
		bucket := tx.Bucket([]byte(recordBucket))
		if isNew = bucket == nil; isNew {
			if bucket, err = initialise(tx); err != nil {
				return err
			}
		}
		// bbolt takes quadratic time over many keys that are out of order.
		for _, id := range slices.SortedFunc(maps.Keys(records), resource.ID.Compare) {
			if err := d.put(bucket, id, records[id]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && isNew {
		err = durable.SyncFolder(d.dir)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path(), err)
	}
	return nil
}

func initialise(tx *bbolt.Tx) (*bbolt.Bucket, error) {
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return nil, err
	}
	if err := meta.Put([]byte(versionKey), []byte(strconv.Itoa(formatVersion))); err != nil {
		return nil, err
	}
	return tx.CreateBucket([]byte(recordBucket))
}

func (d *database) put(bucket *bbolt.Bucket, id resource.ID, record Record) error {
	if record.equal(Record{}) {
		return bucket.Delete(key(id))
	}
	stored := storedRecord{Record: record}
	if record.SecretMemo {
		sealed, err := d.sealer.seal(d.dir, record.Memo)
		if err != nil {
			return err
		}
		stored.Memo, stored.SealedMemo = nil, sealed
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return fmt.Errorf("record of %s: %w", id, err)
	}
	return bucket.Put(key(id), data)
}

func (d *database) decode(data []byte) (record Record, err error) {
	var stored storedRecord
	if err = json.Unmarshal(data, &stored); err == nil && stored.SealedMemo != nil {
		stored.SecretMemo = true
		stored.Memo, err = d.sealer.open(d.dir, stored.SealedMemo)
	}
	return stored.Record, err
}

func (d *database) transact(writable bool, work func(*bbolt.Tx) error) error {
	return boltfile.Transact(d.path(), bbolt.Options{ReadOnly: !writable, Timeout: lockTimeout}, work)
}
