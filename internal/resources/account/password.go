package account

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// hashForm matches a crypt(5) hash, or a mark for no password, either of which may be locked.
var hashForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(!+|!*\*|!*\$[0-9a-z]+\$[A-Za-z0-9./$=,+-]{16,})$`)
})

func isLocked(password string) bool { return strings.HasPrefix(password, "!") }

func unlocked(password string) string { return strings.TrimLeft(password, "!") }

func hasHash(password string) bool { return strings.Trim(password, "!*") != "" }

// nextPassword gives the password column that has the wanted hash and lock, either of which may be unmanaged.
func nextPassword(current string, hash *string, locked *bool) string {
	next := current
	if hash != nil {
		next = *hash
		// A new hash does not lift a lock that someone has set. An account that never had a password has no such lock.
		if locked == nil && isLocked(current) && hasHash(current) && hasHash(next) && !isLocked(next) {
			next = "!" + next
		}
	}
	switch {
	case locked == nil || *locked == isLocked(next):
		return next
	case *locked:
		return "!" + next
	case unlocked(next) == "" && hash == nil:
		return "*" // An empty column would let anyone in.
	}
	return unlocked(next)
}

// changePassword notes the step between two password columns, without either hash.
func (w *work) changePassword(name, from, to string) {
	if from == to {
		return
	}
	if isLocked(from) != isLocked(to) && (hasHash(from) || !hasHash(to)) {
		w.note("locked", strconv.FormatBool(isLocked(from)), strconv.FormatBool(isLocked(to)))
	}
	switch {
	case to == "!"+from && !isLocked(from):
		// Unlike chpasswd, these leave the password's age as it is.
		w.do(tool("usermod", name, "--lock"))
		return
	case from == "!"+to && to != "" && !isLocked(to):
		w.do(tool("usermod", name, "--unlock"))
		return
	}
	before, after := describePassword(from), describePassword(to)
	if hasHash(from) && hasHash(to) {
		after = "another hash"
	}
	if before != after {
		w.note("password", before, after)
	}
	// Any user can read a command's arguments, so the hash goes by standard input.
	w.do(func(ctx context.Context) error {
		return runTool(ctx, []string{"chpasswd", "--encrypted"}, name+":"+to+"\n")
	})
}

func describePassword(password string) string {
	switch {
	case hasHash(password):
		return "a hash"
	case password == "":
		return "empty"
	}
	return "disabled with " + password
}
