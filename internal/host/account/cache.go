package account

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lifetime bounds how long an answer is kept, as a directory changes with no sign on this host.
const lifetime = 5 * time.Second

// Cache answers repeated lookups for the cost of one stat. An answer is
// dropped as soon as /etc/passwd or /etc/group changes, and after five seconds.
// The zero value is ready for concurrent use, and must not be copied.
type Cache struct {
	users  answers[User]
	groups answers[Group]
}

// LookupUser is like the function of that name.
func (c *Cache) LookupUser(ctx context.Context, nameOrID string) (User, error) {
	return c.users.get(ctx, "/etc/passwd", nameOrID, LookupUser)
}

// LookupGroup is like the function of that name.
func (c *Cache) LookupGroup(ctx context.Context, nameOrID string) (Group, error) {
	return c.groups.get(ctx, "/etc/group", nameOrID, LookupGroup)
}

// UserName is like the function of that name.
func (c *Cache) UserName(uid int) string {
	digits := strconv.Itoa(uid)
	found, _ := c.LookupUser(context.Background(), digits)
	return cmp.Or(found.Name, digits)
}

// GroupName is like the function of that name.
func (c *Cache) GroupName(gid int) string {
	digits := strconv.Itoa(gid)
	found, _ := c.LookupGroup(context.Background(), digits)
	return cmp.Or(found.Name, digits)
}

// answers holds the lookups made under one version of a file.
type answers[T any] struct {
	mu      sync.Mutex
	version fileVersion
	expires time.Time
	byKey   map[string]answer[T]
}

type answer[T any] struct {
	found T
	err   error
}

type fileVersion struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func (a *answers[T]) get(ctx context.Context, file, key string, lookup func(context.Context, string) (T, error)) (T, error) {
	var stat unix.Stat_t
	_ = unix.Stat(file, &stat) // A missing file is one more version.
	version := fileVersion{stat.Ino, stat.Size, stat.Ctim}

	a.mu.Lock()
	if now := time.Now(); version != a.version || now.After(a.expires) {
		a.version, a.expires, a.byKey = version, now.Add(lifetime), map[string]answer[T]{}
	}
	// Should the file change during the lookup, the answer lands in a map that is no longer used.
	byKey := a.byKey
	known, ok := byKey[key]
	a.mu.Unlock()
	if ok {
		return known.found, known.err
	}

	found, err := lookup(ctx, key)
	if err == nil || errors.Is(err, ErrUnknown) {
		a.mu.Lock()
		byKey[key] = answer[T]{found, err}
		a.mu.Unlock()
	}
	return found, err
}
