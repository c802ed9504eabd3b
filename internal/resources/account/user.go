package account

import (
	"context"
	"path"
	"strconv"
	"time"

	"tend/resource"
)

type user struct {
	Name       string   `tend:"name,name" doc:"The login name."`
	State      string   `tend:"state" enum:"present,absent" doc:"Whether the user exists. When it is absent, only remove_home has an effect."`
	UID        *int     `tend:"uid" doc:"The user id. Unset, the system picks one, which then stays. A change passes on to the files in the home, and to no others."`
	Group      string   `tend:"group,orint" doc:"The primary group, by name or id, which must exist. Unset, a new user gets the group of its own name, which is created if need be."`
	Groups     []string `tend:"groups,orone" doc:"Local groups that the user is a member of. Other memberships stay, unless exclusive is set."`
	Exclusive  bool     `tend:"exclusive" doc:"Take the user out of every supplementary group that groups does not list."`
	Comment    *string  `tend:"comment" doc:"The full name or description (the GECOS field)."`
	Shell      *string  `tend:"shell,path" doc:"The login shell. A user who exists is not given one that is missing, which would lock them out."`
	Home       *string  `tend:"home,path" doc:"The home directory. Unset, a new user gets the system's default, usually beneath /home."`
	CreateHome *bool    `tend:"create_home" doc:"Whether a missing home is created, from /etc/skel. Unset, it is if home is set or the user is not a system account."`
	MoveHome   bool     `tend:"move_home" doc:"When home changes, move the old directory there. Otherwise it stays where it is."`
	RemoveHome bool     `tend:"remove_home" doc:"Delete the home with all in it when the user is removed: by state, or by the undo of its creation."`
	Password   *string  `tend:"password" doc:"The password's hash as /etc/shadow has it, or \"*\" for no password. Plain text is refused. It is never shown."`
	Locked     *bool    `tend:"locked" doc:"Whether the password is locked. SSH keys usually still work; an expiry in the past stops those too."`
	Expires    *string  `tend:"expires" doc:"The day from which the account is disabled, as \"2030-01-31\", or \"never\"."`
	System     bool     `tend:"system" doc:"Create the user as a system account, with a low id. It has no effect on one that exists."`

	db *database
}

func (u *user) Validate() error {
	var f faults
	f.names("", u.Name)
	f.id("uid", u.UID)
	if _, isID := parseID(u.Group); u.Group != "" && !isID {
		f.names("group", u.Group)
	}
	f.names("groups", u.Groups...)
	f.column("comment", u.Comment)
	f.column("shell", u.Shell)
	f.column("home", u.Home)
	f.refuse(u.Name == root && u.State == absent, "state", "root is never removed")
	f.refuse(u.Name == root && u.UID != nil && *u.UID != 0, "uid", "must be 0 for root")
	f.refuse(u.Exclusive && u.Groups == nil, "exclusive", "needs groups; write groups = [] for none")
	f.refuse(u.MoveHome && u.Home == nil, "move_home", "needs home")
	if u.Password != nil {
		f.refuse(!hashForm().MatchString(*u.Password), "password", `must be a hash, such as "openssl passwd -6" prints, or "*" for no password`)
		f.refuse(isLocked(*u.Password) && u.Locked != nil && !*u.Locked, "locked", "is false, but the password begins with the ! of a lock")
	}
	if u.Expires != nil {
		_, valid := parseDay(*u.Expires)
		f.refuse(!valid, "expires", `must be a day after 1970-01-01, such as "2030-01-31", or "never"`)
	}
	return f.err()
}

func (u *user) Relations() resource.Relations {
	r := resource.Relations{Owns: []resource.Claim{resource.User(u.Name)}, Absent: u.State == absent}
	if _, isID := parseID(u.Group); u.Group == "" {
		r.Needs = append(r.Needs, resource.Group(u.Name))
	} else if isID {
		r.Needs = append(r.Needs, idClaim("gid", u.Group))
	} else {
		r.Needs = append(r.Needs, resource.Group(u.Group))
	}
	if r.Absent {
		return r
	}
	if u.Group == "" {
		r.Makes = append(r.Makes, resource.Group(u.Name))
	}
	if u.UID != nil {
		r.Owns = append(r.Owns, idClaim("uid", strconv.Itoa(*u.UID)))
	}
	r.Owns = append(r.Owns, roster(resource.User(u.Name)).claims(u.goal().Groups)...)
	for _, group := range u.Groups {
		r.Needs = append(r.Needs, resource.Group(group))
	}
	if u.Shell != nil {
		r.Follows = append(r.Follows, resource.Path(*u.Shell))
	}
	if home := u.likelyHome(); home != "" {
		r.Makes = append(r.Makes, resource.Path(home))
		// The folder above may well belong to the user, and must then come after it.
		r.Follows = append(r.Follows, resource.Path(path.Dir(home)))
	}
	return r
}

// likelyHome gives the home that the user would create, as far as the spec can tell, or nothing.
func (u *user) likelyHome() string {
	home := usualHome(u.Name)
	if u.Home != nil {
		home = *u.Home
	}
	if !u.goal().createsHome(home, u.System) {
		return ""
	}
	return home
}

func usualHome(name string) string {
	if name == root {
		return "/root"
	}
	return path.Join("/home", name)
}

func idClaim(class, id string) resource.Claim { return resource.Claim{Class: class, Name: id} }

func (u *user) Watches() []resource.Watch { return u.db.watches(tableNames[:]...) }

func (u *user) Scheduling() resource.Scheduling { return scheduling }

func (u *user) goal() *userGoal {
	if u.State == absent {
		return &userGoal{Absent: true, RemoveHome: u.RemoveHome}
	}
	goal := &userGoal{
		UID: u.UID, Group: u.Group, Groups: membership{Join: u.Groups, Only: u.Exclusive},
		Comment: u.Comment, Shell: u.Shell, Home: u.Home, CreateHome: u.CreateHome, MoveHome: u.MoveHome,
		Locked: u.Locked, System: u.System, password: u.Password, declared: true,
	}
	if u.Expires != nil {
		day, _ := parseDay(*u.Expires)
		goal.Expires = &day
	}
	return goal
}

// userMemo is the user as last seen. One who is deleted comes back like that, so that their files stay theirs.
type userMemo struct {
	versioned
	UID     int    `json:"uid"`
	GID     int    `json:"gid"`
	Group   string `json:"group"`
	Comment string `json:"comment,omitempty"`
	Home    string `json:"home"`
	Shell   string `json:"shell"`
}

func rememberUser(t *tables, entry *userEntry) userMemo {
	return userMemo{
		versioned: versioned{formatVersion}, UID: entry.uid, GID: entry.gid, Group: t.groupName(entry.gid),
		Comment: entry.comment, Home: entry.home, Shell: entry.shell,
	}
}

func (u *user) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	goal := u.goal()
	return u.db.plan(ctx, func(ctx context.Context, t *tables) (work, error) {
		c := userComparison{userGoal: goal, name: u.Name, db: u.db, tables: t, env: env}
		if entry := t.users[u.Name]; entry == nil {
			c.last = recall[userMemo](env)
		} else if err := env.Remember(rememberUser(t, entry)); err != nil {
			return work{}, err
		}
		err := c.compare(ctx)
		return c.work, err
	})
}

const secondsPerDay = 24 * 60 * 60

// parseDay gives the days since 1970. Day 0 is refused, as some programs take it for never.
func parseDay(text string) (int, bool) {
	if text == "never" {
		return never, true
	}
	date, err := time.Parse(time.DateOnly, text)
	day := int(date.Unix() / secondsPerDay)
	return day, err == nil && day > 0
}

func formatDay(day int) string {
	if day == never {
		return "never"
	}
	return time.Unix(int64(day)*secondsPerDay, 0).UTC().Format(time.DateOnly)
}
