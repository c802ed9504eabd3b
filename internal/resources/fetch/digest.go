package fetch

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"tend/resource"
)

// The lengths of digests in hex, which also tell their algorithms apart.
const (
	sha256Length = 2 * sha256.Size
	sha512Length = 2 * sha512.Size
)

func newHash(length int) hash.Hash {
	if length == sha512Length {
		return sha512.New()
	}
	return sha256.New()
}

func hexSum(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }

func digestOfText(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// signature changes whenever a file does. Nobody can set the time of change back.
type signature struct {
	device, inode uint64
	size, changed int64
}

func signatureOf(found fs.FileInfo) signature {
	stat := found.Sys().(*syscall.Stat_t)
	return signature{uint64(stat.Dev), stat.Ino, stat.Size, stat.Ctim.Nano()} //nolint:unconvert // narrower on some architectures
}

// digestStore holds each resource's digests from one check to the next.
type digestStore struct {
	mu   sync.Mutex
	kept map[resource.ID]map[signature]string
}

func (s *digestStore) swap(id resource.ID, digests map[signature]string) map[signature]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.kept[id]
	if s.kept == nil {
		s.kept = map[resource.ID]map[signature]string{}
	}
	if s.kept[id] = digests; digests == nil {
		delete(s.kept, id)
	}
	return old
}

// checksums lets a spec check large files without reading them every time.
type checksums struct{ store *digestStore }

// Stop forgets the resource's digests.
func (c checksums) Stop(_ context.Context, env *resource.Env) error {
	c.store.swap(env.ID, nil)
	return nil
}

// digester serves one check. What it is not asked for is forgotten.
func (c checksums) digester(env *resource.Env) *digester {
	fresh := map[signature]string{}
	return &digester{fresh: fresh, old: c.store.swap(env.ID, fresh)}
}

type digester struct{ old, fresh map[signature]string }

// digest hashes the regular file that found describes. It calls open only if it has to read.
func (d *digester) digest(ctx context.Context, found fs.FileInfo, length int, open func() (io.ReadCloser, error)) (string, error) {
	// A file written again within one tick of the kernel's clock keeps its signature.
	const tick = 20 * time.Millisecond
	key := signatureOf(found)
	if sum := d.old[key]; len(sum) == length {
		d.fresh[key] = sum
		return sum, nil
	}
	settled := time.Since(time.Unix(0, key.changed)) > tick
	file, err := open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	h := newHash(length)
	// The limit is for what may have taken the file's place since it was found.
	if _, err := io.Copy(h, cancelable{ctx, io.LimitReader(file, key.size+1)}); err != nil {
		return "", err
	}
	if settled {
		d.fresh[key] = hexSum(h)
	}
	return hexSum(h), nil
}

// cancelable ends a long read when its context does.
type cancelable struct {
	ctx context.Context
	io.Reader
}

func (c cancelable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(buffer)
}
