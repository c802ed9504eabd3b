package account

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// never is the expiry day of an account that has none.
const never = -1

// userEntry is a local user, as /etc/passwd and /etc/shadow have it.
type userEntry struct {
	name                 string
	uid, gid             int
	comment, home, shell string
	password             string
	// expires counts days from 1970.
	expires int
}

// groupEntry is a line of /etc/group.
type groupEntry struct {
	name    string
	gid     int
	members []string
}

// tables is the local accounts at one moment. It never changes once parsed.
type tables struct {
	users       map[string]*userEntry
	groups      map[string]*groupEntry
	usersByID   map[int]*userEntry
	groupsByID  map[int]*groupEntry
	memberships map[string][]string
	// shadowErr says why passwords and expiry days are not known.
	shadowErr error
}

// parseTables reads the files as the C library does: it passes over what is
// malformed, and the first of two entries with one name counts.
func parseTables(passwd, group, shadow string) *tables {
	t := &tables{
		users: map[string]*userEntry{}, usersByID: map[int]*userEntry{},
		groups: map[string]*groupEntry{}, groupsByID: map[int]*groupEntry{},
		memberships: map[string][]string{},
	}
	for fields := range records(passwd, 7) {
		t.addUser(fields)
	}
	for fields := range records(group, 4) {
		t.addGroup(fields)
	}
	for fields := range records(shadow, 8) {
		t.addShadow(fields)
	}
	return t
}

func (t *tables) addUser(fields []string) {
	uid, validUID := parseID(fields[2])
	gid, validGID := parseID(fields[3])
	if !validUID || !validGID {
		return
	}
	entry := &userEntry{
		name: fields[0], password: fields[1], uid: uid, gid: gid,
		comment: fields[4], home: fields[5], shell: fields[6], expires: never,
	}
	t.users[entry.name] = entry
	if t.usersByID[uid] == nil {
		t.usersByID[uid] = entry
	}
}

func (t *tables) addGroup(fields []string) {
	gid, valid := parseID(fields[2])
	if !valid {
		return
	}
	entry := &groupEntry{name: fields[0], gid: gid, members: set(strings.FieldsFunc(fields[3], isSeparator))}
	t.groups[entry.name] = entry
	if t.groupsByID[gid] == nil {
		t.groupsByID[gid] = entry
	}
	for _, member := range entry.members {
		t.memberships[member] = append(t.memberships[member], entry.name)
	}
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

func (t *tables) addShadow(fields []string) {
	entry := t.users[fields[0]]
	if entry == nil {
		return
	}
	// A login uses the shadow password only where /etc/passwd points to it.
	if entry.password == "x" {
		entry.password = fields[1]
	}
	if day, err := strconv.Atoi(fields[7]); err == nil && day >= 0 {
		entry.expires = day
	}
}

// records yields the first line of each name that has enough fields. Lines
// that begin with + or - stand for entries of a directory, and are not local.
func records(text string, least int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		seen := map[string]bool{}
		for line := range strings.SplitSeq(text, "\n") {
			fields := strings.Split(line, ":")
			name := fields[0]
			if len(fields) < least || name == "" || strings.ContainsAny(name[:1], "#+-") || seen[name] {
				continue
			}
			if seen[name] = true; !yield(fields) {
				return
			}
		}
	}
}

// groupsOf lists the groups that name the user as a member, in order.
func (t *tables) groupsOf(user string) []string { return set(t.memberships[user]) }

// groupName gives the name of a local group, or else the digits of gid.
func (t *tables) groupName(gid int) string {
	if entry := t.groupsByID[gid]; entry != nil {
		return entry.name
	}
	return strconv.Itoa(gid)
}

// parseID refuses the highest id, which the kernel reads as "leave unchanged".
func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id != math.MaxUint32
}

// set gives the names of all the lists, sorted and each once.
func set(lists ...[]string) []string {
	names := slices.Concat(lists...)
	slices.Sort(names)
	return slices.Compact(names)
}

// without gives the names that are not among others.
func without(names, others []string) []string {
	others = set(others)
	return slices.DeleteFunc(set(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}
