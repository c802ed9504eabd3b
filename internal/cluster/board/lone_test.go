package board

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"tend/internal/host/boltfile"
	"tend/internal/model/fleet"
)

func TestALoneNodeThatPostsNothingMakesNoFiles(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "solo", nil)
	v := p.view(files)
	v.expect(bodies{})
	v.Close()
	p.expectPosted(posting("/a", "1", 0), false, false)
	p.post(posting("/a", "", 0))
	if members, known := p.Roster().Members(); !known || len(members) != 1 || members[0].Name != "solo" {
		t.Errorf("the members are %+v", members)
	}
	p.close()
	if _, err := os.Stat(p.config.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestALoneNodesNoticesSurviveACrashAndANewName(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "solo", nil)
	v := p.view(files)
	p.post(posting("/a", `{"x": "<1>"}`, 5), posting("/b", "2", 0), posting("", "3", 0))
	p.post(posting("/b", "", 0))
	v.await(bodies{"solo /a": `{"x": "<1>"}`, "solo ": "3"})

	p.config.Self.Name = "renamed"
	after := p.plan(nil)
	after.view(files).expect(bodies{"renamed /a": `{"x": "<1>"}`, "renamed ": "3"})
	after.expectPosted(posting("/a", `{"x": "<1>"}`, 5), true, true)
	after.expectPosted(posting("/a", "", 0), false, true)
	after.expectPosted(posting("/b", "", 0), true, false)
	if errs := after.Post(t.Context(), []fleet.Posting{posting("/c", "1", 0)}); !errors.Is(errs[0], errReadOnly) {
		t.Errorf("a plan posted: %v", errs)
	}
}

func TestADamagedCacheIsUnknownAndSetAside(t *testing.T) {
	t.Parallel()
	edit := func(path string, change func(*bbolt.Bucket) error) error {
		return boltfile.Transact(path, bbolt.Options{}, func(tx *bbolt.Tx) error { return change(tx.Bucket([]byte(bucketName))) })
	}
	for name, damage := range map[string]func(path string) error{
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"cut short": func(path string) error { return os.Truncate(path, int64(2*os.Getpagesize())) },
		"garbage":   func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("x"), 1<<16), 0o600) },
		"a flipped byte": func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(data, []byte("needle"), []byte("noodle")), 0o600))
		},
		"a lost row": func(path string) error {
			return edit(path, func(b *bbolt.Bucket) error { return b.Delete([]byte(topicPrefix(files) + " -//a")) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPeer(t, "solo", nil)
			p.post(posting("/a", `"needle"`, 0))
			p.close()
			check(t, damage(p.cachePath()))
			p.plan(nil).view(files).expect(nil)

			v := p.open().view(files)
			v.expect(nil)
			_, err := os.Stat(p.cachePath() + ".damaged")
			check(t, err)
			p.expectPosted(posting("/a", `"needle"`, 0), false, false)
			p.post(posting("/a", `"needle"`, 0))
			if name == "garbage" {
				v.await(bodies{"solo /a": `"needle"`})
			}
			p.plan(nil).view(files).expect(bodies{"solo /a": `"needle"`})
		})
	}
}

func TestACacheThatIsLostWhileInUseIsWrittenAgainInFull(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "solo", nil)
	p.post(posting("/a", "1", 0))
	check(t, os.RemoveAll(p.config.Dir))
	check(t, os.WriteFile(p.config.Dir, nil, 0o600))
	if err := p.Post(t.Context(), []fleet.Posting{posting("/b", "2", 0)})[0]; err == nil || !strings.Contains(err.Error(), p.cachePath()) {
		t.Fatalf("a posting that was not stored gave %v", err)
	}
	p.expectPosted(posting("/b", "2", 0), false, true)
	check(t, os.Remove(p.config.Dir))
	p.post(posting("/b", "2", 0))
	p.plan(nil).view(files).expect(bodies{"solo /a": "1", "solo /b": "2"})
}

func TestANewerCacheIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "solo", nil)
	p.post(posting("/a", "1", 0))
	p.close()
	check(t, boltfile.Transact(p.cachePath(), bbolt.Options{}, func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte(bucketName)).Put([]byte(headerKey), []byte(`{"version": 2, "sum": "of another type"}`))
	}))
	before, err := os.ReadFile(p.cachePath())
	check(t, err)
	_, err = Open(p.config)
	if after, _ := os.ReadFile(p.cachePath()); !errors.Is(err, errNewer) || !bytes.Equal(before, after) {
		t.Errorf("got %v, and %d bytes are left of %d", err, len(after), len(before))
	}
}
