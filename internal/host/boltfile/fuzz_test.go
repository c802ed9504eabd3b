package boltfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// What passes the survey, bbolt reads to its end, with no panic and no loop.
func FuzzSurvey(f *testing.F) {
	const pageSize = 1024
	buckets := map[string]int{"inline": 2, "branched": 60}
	path := filepath.Join(f.TempDir(), "a.db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{PageSize: pageSize, NoSync: true})
	if err != nil {
		f.Fatal(err)
	}
	var used int64
	err = db.Update(func(tx *bolt.Tx) (err error) {
		for name, count := range buckets {
			bucket, _ := tx.CreateBucket([]byte(name))
			for i := range count {
				err = errors.Join(err, bucket.Put(fmt.Append(nil, "key ", i), []byte("a value")))
			}
		}
		return err
	})
	err = errors.Join(err, db.View(func(tx *bolt.Tx) error { used = tx.Size(); return nil }), db.Close())
	sound, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr); err != nil {
		f.Fatal(err)
	}
	for page := range uint8(used / pageSize) {
		f.Add(page, uint8(8), []byte{1})
	}
	f.Fuzz(func(t *testing.T, page, offset uint8, damage []byte) {
		content := slices.Clone(sound[:used])
		copy(content[(int64(page)*pageSize+int64(offset))%used:], damage)
		if err := errors.Join(os.Remove(path), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
		if passesSurvey(t, path, pageSize) {
			if err := readBuckets(path, buckets); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func passesSurvey(t *testing.T, path string, pageSize int) bool {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	s, err := surveyTree(file, pageSize)
	return err == nil && s.checkFreelist() == nil
}

func readBuckets(path string, buckets map[string]int) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) (err error) {
		for name := range buckets {
			if bucket := tx.Bucket([]byte(name)); bucket != nil {
				err = errors.Join(err, bucket.ForEach(func(_, _ []byte) error { return nil }))
			}
		}
		return err
	})
}
