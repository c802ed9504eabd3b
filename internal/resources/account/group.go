package account

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"tend/internal/host/account"
	"tend/internal/model/core"
	"tend/resource"
)

type group struct {
	Name      string   `tend:"name,name" doc:"The group's name."`
	State     string   `tend:"state" enum:"present,absent" doc:"Whether the group exists. A user's primary group cannot be removed."`
	GID       *int     `tend:"gid" doc:"The group id. Unset, the system picks one, which then stays. A change passes on to users whose primary group this is, but not to files."`
	Members   []string `tend:"members,orone" doc:"Users who are members. Others stay, unless exclusive is set."`
	Exclusive bool     `tend:"exclusive" doc:"Take out every member that members does not list. Users whose primary group this is stay."`
	System    bool     `tend:"system" doc:"Create the group as a system group, with a low id. It has no effect on one that exists."`

	db *database
}

func (g *group) Validate() error {
	var f faults
	f.names("", g.Name)
	f.id("gid", g.GID)
	f.names("members", g.Members...)
	f.refuse(g.Name == root && g.State == absent, "state", "the group root is never removed")
	f.refuse(g.Name == root && g.GID != nil && *g.GID != 0, "gid", "must be 0 for root")
	f.refuse(g.Exclusive && g.Members == nil, "exclusive", "needs members; write members = [] for none")
	return f.err()
}

func (g *group) Relations() resource.Relations {
	r := resource.Relations{Owns: []resource.Claim{resource.Group(g.Name)}, Absent: g.State == absent}
	if r.Absent {
		return r
	}
	if g.GID != nil {
		r.Owns = append(r.Owns, idClaim("gid", strconv.Itoa(*g.GID)))
	}
	r.Owns = append(r.Owns, roster(resource.Group(g.Name)).claims(g.goal().Members)...)
	// A member who names the group in turn comes after it, and joins by itself.
	for _, member := range g.Members {
		r.Follows = append(r.Follows, resource.User(member))
	}
	return r
}

func (g *group) Watches() []resource.Watch { return g.db.watches("passwd", "group") }

func (g *group) Scheduling() resource.Scheduling { return scheduling }

// groupGoal is the state wanted of a group, by the program or by an undo, which stores it.
type groupGoal struct {
	Absent  bool       `json:"absent,omitempty"`
	GID     *int       `json:"gid,omitempty"`
	Members membership `json:"members,omitzero"`
	System  bool       `json:"system,omitempty"`
}

func (g *group) goal() groupGoal {
	return groupGoal{Absent: g.State == absent, GID: g.GID, Members: membership{Join: g.Members, Only: g.Exclusive}, System: g.System}
}

// groupMemo lets a deleted group come back with its id, so that its files stay its own.
type groupMemo struct {
	versioned
	GID int `json:"gid"`
}

func (g *group) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	return g.db.plan(ctx, func(ctx context.Context, t *tables) (work, error) {
		goal := g.goal()
		if entry := t.groups[g.Name]; entry != nil {
			if err := env.Remember(groupMemo{versioned{formatVersion}, entry.gid}); err != nil {
				return work{}, err
			}
		} else if last := recall[groupMemo](env); last != nil && t.groupsByID[last.GID] == nil {
			goal.GID = cmp.Or(goal.GID, &last.GID)
		}
		return g.compare(ctx, env, t, goal)
	})
}

func (g *group) compare(ctx context.Context, env *resource.Env, t *tables, goal groupGoal) (w work, err error) {
	w.phase = changing
	entry := t.groups[g.Name]
	switch {
	case goal.Absent && entry != nil:
		w.phase = removingGroups
		w.note("state", present, absent)
		w.do(tool("groupdel", g.Name))
		return w, nil
	case goal.Absent:
		return w, nil
	case entry == nil:
		entry = &groupEntry{name: g.Name, gid: unknownGID}
		g.add(&w, goal)
	case goal.GID != nil && *goal.GID != entry.gid:
		w.phase = takingIDs
		w.note("gid", strconv.Itoa(entry.gid), strconv.Itoa(*goal.GID))
		w.do(tool("groupmod", g.Name, "--gid", strconv.Itoa(*goal.GID)))
	}
	err = g.setMembers(ctx, env, &w, t, entry, goal.Members)
	return w, err
}

func (g *group) add(w *work, goal groupGoal) {
	w.note("state", absent, present)
	var options []string
	if goal.GID != nil {
		w.phase = takingIDs
		w.note("gid", "", strconv.Itoa(*goal.GID))
		options = append(options, "--gid", strconv.Itoa(*goal.GID))
	}
	if goal.System {
		options = append(options, "--system")
	}
	w.do(create("groupadd", g.Name, options...))
}

func (g *group) setMembers(ctx context.Context, env *resource.Env, w *work, t *tables, entry *groupEntry, wanted membership) error {
	add, remove := wanted.differences(entry.members, func(name string) bool {
		if user := t.users[name]; user != nil {
			return user.gid == entry.gid
		}
		// The program is yet to create this user, which it cannot do before the group is settled.
		return core.Wants(env, resource.User(name)) && !env.DryRun
	})
	if len(add)+len(remove) == 0 {
		return nil
	}
	w.noteList("members", entry.members, without(set(entry.members, add), remove))
	for _, name := range remove {
		w.do(tool("gpasswd", g.Name, "--delete", name))
	}
	obstacles := []error{admit(env, g.Name, add, resource.User)}
	for _, name := range add {
		w.do(tool("gpasswd", g.Name, "--add", name))
		if t.users[name] != nil || core.Wants(env, resource.User(name)) {
			continue
		}
		if _, err := g.db.directory.LookupUser(ctx, name); errors.Is(err, account.ErrUnknown) {
			obstacles = append(obstacles, asMissing("members", err))
		} else if err != nil {
			return err
		}
	}
	return errors.Join(obstacles...)
}

// restoreGroup gives the action that brings back a group if userdel has taken it along with its user.
func (d *database) restoreGroup(entry *groupEntry) action {
	return func(ctx context.Context) error {
		t, err := d.read(ctx)
		if err != nil || t.groups[entry.name] != nil {
			return err
		}
		return create("groupadd", entry.name, "--gid", strconv.Itoa(entry.gid))(ctx)
	}
}

// groupPrior is the way back for a group.
type groupPrior struct {
	versioned
	Goal groupGoal `json:"goal"`
	// Removed is set for a group that the program removes, and that must come back.
	Removed bool `json:"removed,omitempty"`
}

func (g *group) Capture(ctx context.Context, _ *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := decodePrior[groupPrior](earlier)
	if err != nil {
		return nil, err
	}
	t, err := g.db.settled(ctx)
	if err != nil {
		return nil, err
	}
	entry, wanted := t.groups[g.Name], g.goal()
	p.Goal.Absent = p.Goal.Absent || len(earlier) == 0 && entry == nil
	if entry != nil && !p.Goal.Absent {
		if wanted.Absent {
			p.Removed, wanted = true, groupGoal{GID: &entry.gid, Members: membership{Only: true}}
		}
		keep(&p.Goal.GID, wanted.GID, entry.gid)
		p.Goal.Members.capture(wanted.Members, entry.members)
	}
	return json.Marshal(p)
}

func (g *group) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	p, err := decodePrior[groupPrior](prior)
	if err != nil {
		return resource.Plan{}, err
	}
	return g.db.plan(ctx, func(ctx context.Context, t *tables) (work, error) {
		var members []string
		if entry := t.groups[g.Name]; entry != nil {
			members = entry.members
		} else if !p.Removed {
			return work{}, nil // Someone else has deleted it.
		}
		goal := p.Goal
		goal.Members = goal.Members.restoring(members, func(name string) bool {
			if t.users[name] != nil {
				return roster(resource.User(name)).excludes(env, g.Name)
			}
			_, err := g.db.directory.LookupUser(ctx, name)
			return errors.Is(err, account.ErrUnknown)
		})
		return g.compare(ctx, env, t, goal)
	})
}
