package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"

	"tend/internal/host/boltfile"
	"tend/internal/host/durable"
	"tend/resource"
)

const (
	formatVersion = 1
	databaseName  = "state.db"
	metaBucket    = "meta"
	versionKey    = "version"
	// sumKey adds up the checksums of all rows, so that one that is lost or out of date shows.
	sumKey       = "sum"
	recordBucket = "resources"
	lockTimeout  = 10 * time.Second
)

// database is the bbolt file.
type database struct {
	dir    string
	log    *slog.Logger
	sealer sealer
	// seen is the file as it was last read or written, or nil if there was none.
	seen fs.FileInfo
	// damage is set until the file has been set aside.
	damage *damage
}

func (d *database) path() string { return filepath.Join(d.dir, databaseName) }

// load gives the records that are sound, and notes any damage.
func (d *database) load() (map[resource.ID]Record, error) {
	found := findings{records: map[resource.ID]Record{}}
	var err error
	switch d.seen, err = os.Stat(d.path()); {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Join(d.dir, undoName)); err != nil {
			return found.records, nil //nolint:nilerr // With no such folder, there never was a database.
		}
		// The first write may have come between the two looks.
		if _, err := os.Stat(d.path()); err == nil {
			return d.load()
		}
		found.fault = errors.New("it is missing")
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", d.path(), err)
	case !d.seen.Mode().IsRegular():
		found.fault = errors.New("it is not a file")
	case d.seen.Size() == 0:
		found.fault = errors.New("it is empty")
	default:
		err := boltfile.Transact(d.path(), bbolt.Options{ReadOnly: true, Timeout: lockTimeout}, func(tx *bbolt.Tx) error { return d.read(tx, &found) })
		if err != nil && !errors.Is(err, boltfile.ErrDamaged) {
			return nil, fmt.Errorf("cannot read %s: %w", d.path(), err)
		}
		found.fault = err
	}
	d.damage = found.assess()
	return found.records, nil
}

func (d *database) read(tx *bbolt.Tx, found *findings) error {
	_, bucket, sum, err := buckets(tx)
	if err != nil {
		return err
	}
	var stated, actual uint32
	err = bucket.ForEach(func(key, row []byte) error {
		claimed, data := splitRow(row)
		computed := checksum(key, data)
		stated, actual = stated+claimed, actual+computed
		record, sealedMemo, err := decode(data)
		if err != nil || claimed != computed {
			found.lostRecords++
			return nil //nolint:nilerr // The others may be sound.
		}
		if sealedMemo != nil {
			if record.Memo, err = d.sealer.open(d.dir, sealedMemo); errors.Is(err, errWrongKey) {
				found.lostMemos++
			} else if err != nil {
				return err
			}
			record.SecretMemo = err == nil
		}
		found.records[idOf(key)] = record
		return nil
	})
	if found.accounted = stated == sum || actual == sum; err == nil && (!found.accounted || found.lostRecords > 0) {
		return fmt.Errorf("%w: a checksum is wrong", boltfile.ErrDamaged)
	}
	return err
}

// buckets refuses a file of a newer format, or one that lacks a part.
func buckets(tx *bbolt.Tx) (meta, records *bbolt.Bucket, sum uint32, err error) {
	if meta, records = tx.Bucket([]byte(metaBucket)), tx.Bucket([]byte(recordBucket)); meta != nil {
		version, _ := strconv.Atoi(string(meta.Get([]byte(versionKey))))
		if version > formatVersion {
			return nil, nil, 0, fmt.Errorf("it has format %d, and this tend knows only format %d; use a newer tend", version, formatVersion)
		}
		sum, err := strconv.ParseUint(string(meta.Get([]byte(sumKey))), 16, 32)
		if version == formatVersion && records != nil && err == nil {
			return meta, records, uint32(sum), nil
		}
	}
	return nil, nil, 0, fmt.Errorf("%w: its header is not whole", boltfile.ErrDamaged)
}

// write stores the changed records in one transaction, where a zero one is deleted. In place of a file that it cannot trust it writes all.
func (d *database) write(changed map[resource.ID]Record, all func() map[resource.ID]Record) error {
	if err := d.sealer.keep(d.dir, d.log); err != nil {
		return fmt.Errorf("cannot keep the key of %s: %w", d.path(), err)
	}
	d.noteDisturbance()
	if d.damage == nil && len(changed) == 0 {
		return nil
	}
	var err error
	if d.damage == nil && d.seen != nil {
		err = boltfile.Transact(d.path(), bbolt.Options{Timeout: lockTimeout}, func(tx *bbolt.Tx) error { return d.put(tx, changed) })
		if d.look(); errors.Is(err, boltfile.ErrDamaged) {
			d.damage = disturbance(err.Error())
		}
	}
	if d.damage != nil || d.seen == nil {
		err = d.replace(all())
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path(), err)
	}
	return nil
}

func (d *database) look() {
	if info, err := os.Stat(d.path()); err == nil {
		d.seen = info
	}
}

// replace drafts the file under another name, so that one that is empty or half made is always damage.
func (d *database) replace(records map[resource.ID]Record) error {
	draft := filepath.Join(d.dir, durable.TempName(databaseName))
	defer os.Remove(draft)
	if err := errors.Join(durable.MakeFolder(d.dir), os.RemoveAll(draft)); err != nil {
		return err
	}
	err := boltfile.Transact(draft, bbolt.Options{Timeout: lockTimeout}, func(tx *bbolt.Tx) error {
		if err := initialise(tx); err != nil {
			return err
		}
		return d.put(tx, records)
	})
	if err == nil && d.damage != nil {
		err = d.setAside(records)
	}
	if err == nil {
		err = os.Rename(draft, d.path())
	}
	if err != nil {
		return err
	}
	d.look()
	// From here on, that folder is the sign that there should be a database.
	return cmp.Or(durable.SyncFolder(d.dir), durable.MakeFolder(filepath.Join(d.dir, undoName)))
}

func initialise(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return err
	}
	_, err = tx.CreateBucket([]byte(recordBucket))
	return errors.Join(err, meta.Put([]byte(versionKey), []byte(strconv.Itoa(formatVersion))), meta.Put([]byte(sumKey), []byte("0")))
}

func (d *database) put(tx *bbolt.Tx, records map[resource.ID]Record) error {
	meta, bucket, sum, err := buckets(tx)
	if err != nil {
		return err
	}
	// bbolt takes quadratic time over many keys that are out of order.
	for _, id := range slices.SortedFunc(maps.Keys(records), resource.ID.Compare) {
		row, err := d.encode(id, records[id])
		if err != nil {
			return fmt.Errorf("record of %s: %w", id, err)
		}
		before, _ := splitRow(bucket.Get(key(id)))
		after, _ := splitRow(row)
		if sum += after - before; row == nil {
			err = bucket.Delete(key(id))
		} else {
			err = bucket.Put(key(id), row)
		}
		if err != nil {
			return err
		}
	}
	return meta.Put([]byte(sumKey), strconv.AppendUint(nil, uint64(sum), 16))
}
