package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/account"
	"tend/internal/model/core"
	"tend/resource"
)

// userGoal is the state wanted of a user, by the program or by an undo, which stores it. What is nil is left alone.
type userGoal struct {
	Absent     bool `json:"absent,omitempty"`
	RemoveHome bool `json:"remove_home,omitempty"`
	// KeepGroup spares the group of the user's name, which userdel takes along.
	KeepGroup bool `json:"keep_group,omitempty"`

	UID        *int       `json:"uid,omitempty"`
	Group      string     `json:"group,omitempty"`
	Groups     membership `json:"groups,omitzero"`
	Comment    *string    `json:"comment,omitempty"`
	Shell      *string    `json:"shell,omitempty"`
	Home       *string    `json:"home,omitempty"`
	CreateHome *bool      `json:"create_home,omitempty"`
	MoveHome   bool       `json:"move_home,omitempty"`
	Locked     *bool      `json:"locked,omitempty"`
	Expires    *int       `json:"expires,omitempty"`
	System     bool       `json:"system,omitempty"`

	password *string
	// declared is clear for an undo, which puts back whatever there was.
	declared bool
}

func (g *userGoal) needsShadow() bool {
	return g.password != nil || g.Locked != nil || g.Expires != nil
}

// userComparison finds the work that takes one user to a goal.
type userComparison struct {
	*userGoal
	work
	name   string
	db     *database
	tables *tables
	env    *resource.Env
	// last is the user before they were deleted, if that is known.
	last *userMemo

	// options go to useradd or usermod.
	options []string
	// obstacles stop the work, but not the listing of its changes.
	obstacles []error
}

func (c *userComparison) compare(ctx context.Context) (err error) {
	c.phase = changing
	switch entry := c.tables.users[c.name]; {
	case c.Absent && entry != nil:
		err = c.remove(ctx, entry)
	case c.Absent:
	case entry == nil:
		err = c.add(ctx)
	case c.needsShadow() && c.tables.shadowErr != nil:
		err = c.tables.shadowErr
	default:
		err = c.modify(ctx, entry)
	}
	return cmp.Or(err, errors.Join(c.obstacles...))
}

func (c *userComparison) remove(ctx context.Context, entry *userEntry) error {
	c.phase = removingUsers
	c.note("state", present, absent)
	c.do(tool("userdel", c.name))
	if own := c.tables.groups[c.name]; own != nil && (c.KeepGroup || core.Wants(c.env, resource.Group(c.name))) {
		c.do(c.db.restoreGroup(own))
	}
	if c.RemoveHome {
		return c.removeHome(ctx, entry)
	}
	return nil
}

func (c *userComparison) modify(ctx context.Context, entry *userEntry) error {
	if c.UID != nil && *c.UID != entry.uid {
		c.phase = takingIDs
		c.set("uid", "--uid", strconv.Itoa(entry.uid), strconv.Itoa(*c.UID))
	}
	gid := entry.gid
	if c.Group != "" {
		var err error
		if gid, err = c.primaryGroup(ctx); err != nil {
			return err
		}
		if gid != entry.gid {
			c.set("group", "--gid", c.tables.groupName(entry.gid), c.Group)
		}
	}
	c.setGroups(c.tables.groupsOf(c.name), gid, "--append")
	c.setColumn("comment", entry.comment, c.Comment)
	c.setShell(entry.shell)
	c.setExpiry(entry.expires)
	home, moves := c.setHome(entry)
	if len(c.options) > 0 {
		c.do(tool("usermod", c.name, c.options...))
	}
	c.changePassword(c.name, entry.password, nextPassword(entry.password, c.password, c.Locked))
	if moves {
		return nil
	}
	return c.provideHome(ctx, home, entry.uid)
}

func (c *userComparison) add(ctx context.Context) error {
	c.note("state", absent, present)
	uid, comment, shell, home := c.UID, c.Comment, c.Shell, c.Home
	if last := c.last; last != nil {
		uid, comment = cmp.Or(uid, c.formerUID()), cmp.Or(comment, &last.Comment)
		shell, home = cmp.Or(shell, &last.Shell), cmp.Or(home, &last.Home)
	}
	if uid != nil {
		c.phase = takingIDs
		c.set("uid", "--uid", "", strconv.Itoa(*uid))
	}
	gid, revived, err := c.firstGroup(ctx)
	if err != nil {
		return err
	}
	c.setGroups(nil, gid)
	c.setColumn("comment", "", comment)
	c.setColumn("shell", "", shell)
	if home != nil && *home != "" {
		c.set("home", "--home-dir", "", *home)
	}
	c.setExpiry(never)
	if c.System {
		c.options = append(c.options, "--system")
	}
	// The home is made afterwards, in the same way as for a user who has lost theirs.
	useradd := create("useradd", c.name, append(c.options, "--no-create-home")...)
	if revived {
		useradd = withNewGroup(c.name, gid, useradd)
	}
	c.do(useradd)
	if c.System && c.Expires != nil && *c.Expires != never {
		// useradd gives a system user no expiry, whatever it is told.
		c.do(tool("usermod", c.name, "--expiredate="+strconv.Itoa(*c.Expires)))
	}
	c.changePassword(c.name, "!", nextPassword("!", c.password, c.Locked))
	c.do(c.makeFirstHome)
	return nil
}

// formerUID gives the id that the user had, unless another has it by now.
func (c *userComparison) formerUID() *int {
	holder := c.tables.usersByID[c.last.UID]
	if holder == nil {
		return &c.last.UID
	}
	c.do(func(context.Context) error {
		c.env.Log.Warn("the user comes back with a new id, and their old files now belong to another", "old_uid", holder.uid, "owner", holder.name)
		return nil
	})
	return nil
}

// unknownGID stands for a group that does not exist yet.
const unknownGID = -1

// firstGroup picks a new user's primary group. revived is set if it was deleted with the user, and must be made first.
func (c *userComparison) firstGroup(ctx context.Context) (gid int, revived bool, err error) {
	if c.Group != "" {
		c.set("group", "--gid", "", c.Group)
		gid, err = c.primaryGroup(ctx)
		return gid, false, err
	}
	group := c.tables.groups[c.name]
	if c.last != nil {
		group = cmp.Or(c.tables.groups[c.last.Group], group)
		if revived = group == nil && c.last.Group == c.name && c.tables.groupsByID[c.last.GID] == nil; revived {
			group = &groupEntry{name: c.name, gid: c.last.GID}
		}
	}
	if group == nil {
		c.options = append(c.options, "--user-group")
		return unknownGID, false, nil
	}
	c.set("group", "--gid", "", group.name)
	return group.gid, revived, nil
}

// withNewGroup makes a group for the action, and takes it away again if that fails.
func withNewGroup(name string, gid int, act action) action {
	return func(ctx context.Context) error {
		if err := create("groupadd", name, "--gid", strconv.Itoa(gid))(ctx); err != nil {
			return err
		}
		if err := act(ctx); err != nil {
			return errors.Join(err, tool("groupdel", name)(context.WithoutCancel(ctx)))
		}
		return nil
	}
}

// primaryGroup finds the wanted group, which may be one of a directory.
func (c *userComparison) primaryGroup(ctx context.Context) (int, error) {
	if local := c.tables.groups[c.Group]; local != nil {
		return local.gid, nil
	}
	gid, isID := parseID(c.Group)
	if entry := c.tables.users[c.name]; isID && (c.tables.groupsByID[gid] != nil || entry != nil && entry.gid == gid) {
		return gid, nil
	}
	found, err := c.db.directory.LookupGroup(ctx, c.Group)
	if err == nil && found.Name == "" {
		err = fmt.Errorf("group %d %w", gid, account.ErrUnknown)
	}
	if errors.Is(err, account.ErrUnknown) {
		c.obstacles = append(c.obstacles, asMissing("group", err))
		return unknownGID, nil
	}
	return found.GID, err
}

// setGroups mends the supplementary groups. adding are the options that keep the present ones.
func (c *userComparison) setGroups(have []string, primary int, adding ...string) {
	add, remove := c.Groups.differences(have, func(name string) bool {
		if group := c.tables.groups[name]; group != nil {
			return group.gid == primary
		}
		return name == cmp.Or(c.Group, c.name) && c.tables.users[c.name] == nil
	})
	if len(add)+len(remove) == 0 {
		return
	}
	for _, name := range add {
		if c.tables.groups[name] == nil {
			c.obstacles = append(c.obstacles, asMissing("groups", fmt.Errorf("local group %q %w", name, account.ErrUnknown)))
		}
	}
	c.obstacles = append(c.obstacles, admit(c.env, c.name, add, resource.Group))
	next := without(set(have, add), remove)
	c.noteList("groups", have, next)
	if len(remove) == 0 {
		c.options, next = append(c.options, adding...), add
	}
	c.options = append(c.options, "--groups="+strings.Join(next, ","))
}

func (c *userComparison) set(field, option, from, to string) {
	c.note(field, from, to)
	c.options = append(c.options, option+"="+to)
}

func (c *userComparison) setColumn(field, have string, want *string) {
	if want != nil && *want != have {
		c.set(field, "--"+field, have, *want)
	}
}

// setShell refuses a missing shell, unless its name shows that it is meant to keep the user out.
func (c *userComparison) setShell(have string) {
	c.setColumn("shell", have, c.Shell)
	if !c.declared || c.Shell == nil || *c.Shell == have || slices.Contains([]string{"nologin", "false", "nonexistent"}, path.Base(*c.Shell)) {
		return
	}
	if _, err := os.Stat(*c.Shell); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("shell: %s does not exist, so %s could not log in; if a package brings it, name that in after", *c.Shell, c.name)
		c.obstacles = append(c.obstacles, resource.Missing(err))
	}
}

func (c *userComparison) setExpiry(have int) {
	if c.Expires == nil {
		return
	}
	// A count of days means the same in every time zone. A new user takes "never" too, against the system's default.
	if *c.Expires != have || c.tables.users[c.name] == nil {
		c.options = append(c.options, "--expiredate="+strconv.Itoa(*c.Expires))
	}
	if *c.Expires != have {
		c.note("expires", formatDay(have), formatDay(*c.Expires))
	}
}
