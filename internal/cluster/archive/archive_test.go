package archive

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"tend/internal/cluster/store"
	"tend/internal/host/secrets"
)

func sample() (Header, []Entry) {
	return Header{Taken: time.Unix(1e9, 0).UTC(), Node: "a", Epoch: store.Epoch{Base: 7}, Revision: 42}, []Entry{
		{Key: "/plain", Value: []byte(`{"secret":"<é>"}` + "\n\x00")},
		{Key: "/binary\xff", Value: []byte{0xff, 0xfe}, Lease: 1<<62 + 1, TTL: 3600},
		{Key: "/empty"},
	}
}

func written(t *testing.T, header Header, entries []Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, header, func(yield func(Entry, error) bool) {
		for _, entry := range entries {
			yield(entry, nil)
		}
	}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readAll(text []byte, identities ...age.Identity) (header Header, entries []Entry, err error) {
	r, err := Open(bytes.NewReader(text), func() ([]age.Identity, error) { return identities, nil })
	if err != nil {
		return header, nil, err
	}
	for entry, err := range r.Entries() {
		if err != nil {
			return header, nil, err
		}
		entries = append(entries, entry)
	}
	return r.Header, entries, nil
}

func newIdentity(t *testing.T) *age.X25519Identity {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return identity
}

func encrypted(t *testing.T, text []byte, to *age.X25519Identity) []byte {
	t.Helper()
	var out bytes.Buffer
	sealed, err := age.Encrypt(&out, to.Recipient())
	if err == nil {
		_, err = sealed.Write(text)
		err = errors.Join(err, sealed.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRoundTrip(t *testing.T) {
	header, entries := sample()
	entries = append(entries, Entry{Key: "/largest", Value: make([]byte, store.MostRequestBytes)})
	plain, key := written(t, header, entries), newIdentity(t)
	armored, err := secrets.Encrypt(plain, []age.Recipient{key.Recipient()})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string][]byte{"plain": plain, "encrypted": encrypted(t, plain, key), "armored": armored} {
		if gotHeader, got, err := readAll(text, key); err != nil || gotHeader != header || !reflect.DeepEqual(got, entries) {
			t.Errorf("%s: got %+v and %d entries, with %v", name, gotHeader, len(got), err)
		}
	}
}

func TestEveryCutAndEveryFlippedByteIsRefused(t *testing.T) {
	header, entries := sample()
	plain, key := written(t, header, entries), newIdentity(t)
	for _, text := range [][]byte{plain, encrypted(t, plain, key)} {
		for i := range text {
			flipped := slices.Clone(text)
			flipped[i] ^= 1
			for _, bad := range [][]byte{text[:i], flipped} {
				if _, _, err := readAll(bad, key); err == nil || strings.Contains(err.Error(), "secret") {
					t.Fatalf("at byte %d, got %v for %q", i, err, bad)
				}
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	header, entries := sample()
	plain := string(written(t, header, entries))
	lines := strings.SplitAfter(plain, "\n")
	for want, text := range map[string]string{
		"not a backup":       "hello",
		"cut short":          lines[0] + lines[1],
		"checksum is wrong":  lines[0] + strings.Join(lines[2:], ""),
		"after its checksum": plain + plain,
		"line 2 cannot":      lines[0] + "{\n",
		"line 2 is too long": lines[0] + strings.Repeat("x", 2*mostLineBytes),
		"use a newer tend":   opening + `"version":2,"epoch":"other"}` + "\n",
		"to another key":     string(encrypted(t, []byte(plain), newIdentity(t))),
	} {
		if _, _, err := readAll([]byte(text), newIdentity(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestLargeArchivesStream(t *testing.T) {
	const count, size = 256, 256 << 10
	from, to := io.Pipe()
	go func() {
		value := bytes.Repeat([]byte("x"), size)
		to.CloseWithError(Write(to, Header{}, func(yield func(Entry, error) bool) {
			for range count {
				if !yield(Entry{Key: "/key", Value: value}, nil) {
					return
				}
			}
		}))
	}()
	r, err := Open(from, nil)
	if err != nil {
		t.Fatal(err)
	}
	seen := 0
	for _, err := range r.Entries() {
		if seen++; err != nil {
			t.Fatal(err)
		}
		if seen == count {
			var memory runtime.MemStats
			runtime.GC()
			if runtime.ReadMemStats(&memory); memory.HeapAlloc > count*size/2 {
				t.Errorf("%d bytes are held", memory.HeapAlloc)
			}
		}
	}
	if seen != count {
		t.Errorf("got %d entries", seen)
	}
}
