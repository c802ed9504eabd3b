package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"tend/internal/base/pathname"
	"tend/internal/host/safepath"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// createsHome reports whether a missing home is to be made.
func (g *userGoal) createsHome(home string, system bool) bool {
	switch {
	case !path.IsAbs(home) || home == "/" || home == "/nonexistent" || home == "/dev/null":
		return false
	case g.CreateHome != nil:
		return *g.CreateHome
	}
	return g.Home != nil || !system
}

// setHome mends the home's path, and reports whether usermod is to move the directory.
func (c *userComparison) setHome(entry *userEntry) (home string, moves bool) {
	if c.Home == nil || path.Clean(*c.Home) == path.Clean(entry.home) {
		return entry.home, false
	}
	c.set("home", "--home", entry.home, *c.Home)
	if !c.MoveHome || isMissing(entry.home) {
		return *c.Home, false
	}
	// usermod finds these out only after it has changed /etc/passwd, which would strand the files.
	if err := errors.Join(c.ownsHome(entry), staysPut(entry.home), staysPut(*c.Home)); err != nil {
		c.obstacles = append(c.obstacles, fmt.Errorf("the home is not moved: %w", err))
	} else if !isMissing(*c.Home) {
		c.obstacles = append(c.obstacles, fmt.Errorf("the home is not moved: %s exists already", *c.Home))
	}
	if above := path.Dir(*c.Home); isMissing(above) {
		c.do(func(ctx context.Context) error {
			return ensure(ctx, c.env, &safefile.Entry{Path: above, Type: safefile.Folder})
		})
	}
	c.options = append(c.options, "--move-home")
	return *c.Home, true
}

// staysPut fails if a user could swap a home's path for a link while usermod, which follows any, copies as root.
func staysPut(home string) error {
	above := path.Dir(path.Clean(home))
	keeper, err := safepath.KeeperAt(above)
	if err == nil && keeper != safepath.Nobody {
		return fmt.Errorf("%s can change or replace %s", keeper, above)
	}
	return err
}

// provideHome has a missing home made. Whatever is there already stays as it is.
func (c *userComparison) provideHome(ctx context.Context, home string, uid int) error {
	if !c.createsHome(home, c.System) {
		c.env.Watch()
		return nil
	}
	home = path.Clean(home)
	c.env.Watch(resource.Watch{Path: home})
	if !isMissing(home) || !c.createsHomeFor(home, uid) {
		return nil
	}
	if err := c.db.awaitHomeWork(ctx); err != nil || !isMissing(home) {
		return err
	}
	c.note("home directory", absent, home)
	c.do(c.makeHome)
	return nil
}

func (c *userComparison) createsHomeFor(home string, uid int) bool {
	return c.createsHome(home, c.System || c.db.isSystemID(uid))
}

// makeFirstHome follows useradd, which has picked the path unless the program did.
func (c *userComparison) makeFirstHome(ctx context.Context) error {
	entry, err := c.current(ctx)
	if err != nil || !c.createsHomeFor(entry.home, entry.uid) {
		return err
	}
	return c.makeHome(ctx)
}

// current gives the user as the actions so far have left them.
func (c *userComparison) current(ctx context.Context) (*userEntry, error) {
	t, err := c.db.read(ctx)
	if err != nil {
		return nil, err
	}
	if t.users[c.name] == nil {
		return nil, errors.New("another program has removed the user")
	}
	return t.users[c.name], nil
}

func (c *userComparison) makeHome(ctx context.Context) error {
	entry, err := c.current(ctx)
	if err != nil || !isMissing(entry.home) {
		return err
	}
	// A home that exists is left as it is, so one that was half made would stay so.
	return safefile.Assemble(ctx, c.env, path.Clean(entry.home), func(staged string) error {
		folder := safefile.Entry{Path: staged, Type: safefile.Folder, Attrs: ownedBy(entry.uid, entry.gid)}
		skeleton := safefile.Tree{Entry: folder, Source: c.db.skeleton(), Recurse: true}
		folder.Mode = safefile.Perm(c.db.homeMode())
		if err := ensure(ctx, c.env, &folder); err != nil || isMissing(skeleton.Source) {
			return err
		}
		return ensure(ctx, c.env, &skeleton)
	})
}

func (c *userComparison) removeHome(ctx context.Context, entry *userEntry) error {
	if !path.IsAbs(entry.home) || isMissing(entry.home) {
		return nil
	}
	tree := &safefile.Tree{Entry: safefile.Entry{Path: path.Clean(entry.home), Type: safefile.Absent}}
	err := c.ownsHome(entry)
	if err == nil {
		// What would stop the removal must show now: once the user is gone, nothing leads back to the home.
		_, err = tree.Plan(ctx, c.env)
	}
	if err != nil {
		return fmt.Errorf("remove_home is refused, and the user stays: %w", err)
	}
	c.note("home directory", entry.home, absent)
	c.do(func(ctx context.Context) error { return ensure(ctx, c.env, tree) })
	return nil
}

// ownsHome fails unless the home is the user's alone. Many system accounts have / or /bin as theirs.
func (c *userComparison) ownsHome(entry *userEntry) error {
	info, err := os.Lstat(entry.home)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); !info.IsDir() || owner != entry.uid || owner == 0 {
		return fmt.Errorf("%s is not a directory that belongs to %s alone", entry.home, entry.name)
	}
	for _, other := range c.tables.users {
		if other != entry && pathname.Within(path.Clean(other.home), path.Clean(entry.home)) {
			return fmt.Errorf("%s is or holds another user's home", entry.home)
		}
	}
	return nil
}

func isMissing(at string) bool {
	_, err := os.Lstat(at)
	return errors.Is(err, fs.ErrNotExist)
}

func ownedBy(uid, gid int) safefile.Attrs {
	return safefile.Attrs{Owner: safefile.Numeric(uint32(uid)), Group: safefile.Numeric(uint32(gid))}
}

// setting gives a value from login.defs or default/useradd, or nothing.
func (d *database) setting(file, name string) (value string) {
	text, _ := os.ReadFile(d.path(file)) // Without the file, the defaults hold.
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) > 1 && words[0] == name {
			value = strings.Trim(words[1], `"`)
		}
	}
	return value
}

// number reads a number of login.defs, where a leading zero means octal.
func (d *database) number(name string, fallback int) int {
	if n, err := strconv.ParseUint(d.setting("login.defs", name), 0, 32); err == nil {
		return int(n)
	}
	return fallback
}

func (d *database) isSystemID(uid int) bool {
	const nobody = 65534
	return uid == nobody || uid < d.number("UID_MIN", 1000)
}

func (d *database) homeMode() uint32 {
	return uint32(d.number("HOME_MODE", 0o777&^d.number("UMASK", 0o022)))
}

func (d *database) skeleton() string {
	if folder := d.setting("default/useradd", "SKEL"); path.IsAbs(folder) {
		return path.Clean(folder)
	}
	return d.path("skel")
}
