// Package account looks up users and groups: in the local files first, then
// through getent, which reaches directories such as LDAP.
package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// ErrUnknown matches the error for a name that no user or group has.
var ErrUnknown = errors.New("does not exist")

// User is an account. An id that no account has gives a User with no Name, and a GID of -1.
type User struct {
	Name     string
	UID, GID int
	Home     string
	// Local is set for an entry of /etc/passwd.
	Local bool
}

// Group is a group. An id that no group has gives a Group with no Name.
type Group struct {
	Name string
	GID  int
}

// LookupUser finds a user. Digits are an id, which is valid even if no account has it.
func LookupUser(ctx context.Context, nameOrID string) (User, error) {
	id, numeric := parseID(nameOrID)
	lookup := user.Lookup
	if numeric {
		lookup, nameOrID = user.LookupId, strconv.Itoa(id)
	}
	local, err := lookup(nameOrID)
	if err == nil {
		return newUser(local.Username, local.Uid, local.Gid, local.HomeDir, true)
	}
	var fields []string
	if unlisted(err) {
		fields, err = directoryEntry(ctx, "passwd", nameOrID, 7)
	}
	switch {
	case err == nil:
		return newUser(fields[0], fields[2], fields[3], fields[5], false)
	case numeric && errors.Is(err, ErrUnknown):
		return User{UID: id, GID: -1}, nil
	}
	return User{}, lookupError("user", nameOrID, err)
}

// LookupGroup finds a group. Digits are an id, which is valid even if no group has it.
func LookupGroup(ctx context.Context, nameOrID string) (Group, error) {
	id, numeric := parseID(nameOrID)
	lookup := user.LookupGroup
	if numeric {
		lookup, nameOrID = user.LookupGroupId, strconv.Itoa(id)
	}
	local, err := lookup(nameOrID)
	if err == nil {
		return newGroup(local.Name, local.Gid)
	}
	var fields []string
	if unlisted(err) {
		fields, err = directoryEntry(ctx, "group", nameOrID, 3)
	}
	switch {
	case err == nil:
		return newGroup(fields[0], fields[2])
	case numeric && errors.Is(err, ErrUnknown):
		return Group{GID: id}, nil
	}
	return Group{}, lookupError("group", nameOrID, err)
}

// UserName gives the name of a user, or the digits of uid if it has none.
func UserName(uid int) string { return new(Cache).UserName(uid) }

// GroupName gives the name of a group, or the digits of gid if it has none.
func GroupName(gid int) string { return new(Cache).GroupName(gid) }

// Groups lists the ids of all the user's groups, the primary one included.
func (u User) Groups(ctx context.Context) ([]int, error) {
	words, err := (&user.User{Username: u.Name, Uid: strconv.Itoa(u.UID), Gid: strconv.Itoa(u.GID)}).GroupIds()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the groups of %q: %w", u.Name, err)
	}
	if !u.Local {
		line, err := getent(ctx, "initgroups", u.Name)
		if err != nil && !errors.Is(err, ErrUnknown) {
			return nil, fmt.Errorf("list the groups of %q: %w", u.Name, err)
		}
		words = append(words, strings.Fields(strings.TrimPrefix(line, u.Name))...)
	}
	groups := []int{u.GID}
	for _, word := range words {
		if gid, ok := parseID(word); ok && !slices.Contains(groups, gid) {
			groups = append(groups, gid)
		}
	}
	return groups, nil
}

func newUser(name, uidText, gidText, home string, local bool) (User, error) {
	uid, validUID := parseID(uidText)
	gid, validGID := parseID(gidText)
	if !validUID || !validGID {
		return User{}, fmt.Errorf("user %q has the invalid ids %s:%s", name, uidText, gidText)
	}
	return User{Name: name, UID: uid, GID: gid, Home: home, Local: local}, nil
}

func newGroup(name, gidText string) (Group, error) {
	gid, valid := parseID(gidText)
	if !valid {
		return Group{}, fmt.Errorf("group %q has the invalid id %s", name, gidText)
	}
	return Group{Name: name, GID: gid}, nil
}

// parseID refuses the highest id, which the kernel reads as "leave unchanged".
func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id != math.MaxUint32
}

// unlisted reports whether err says only that the local files have no such entry.
func unlisted(err error) bool {
	return errors.As(err, new(user.UnknownUserError)) || errors.As(err, new(user.UnknownUserIdError)) ||
		errors.As(err, new(user.UnknownGroupError)) || errors.As(err, new(user.UnknownGroupIdError)) ||
		errors.Is(err, fs.ErrNotExist)
}

func lookupError(class, name string, err error) error {
	if errors.Is(err, ErrUnknown) {
		return fmt.Errorf("%s %q %w", class, name, err)
	}
	return fmt.Errorf("look up %s %q: %w", class, name, err)
}
