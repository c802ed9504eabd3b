package account

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strconv"

	"tend/resource"
)

// userPrior is the way back for a user. The hash is not in it, but in a private file.
type userPrior struct {
	versioned
	Goal userGoal `json:"goal"`
	// HasPassword is set when the private file holds the earlier password column.
	HasPassword bool `json:"has_password,omitempty"`
	// Removed is set for a user whom the program removes, and who must come back whole.
	Removed *userMemo `json:"removed,omitempty"`
	// HomeExisted keeps the undo of a creation from deleting files that were there before.
	HomeExisted bool `json:"home_existed,omitempty"`
}

func (u *user) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := decodePrior[userPrior](earlier)
	if err != nil {
		return nil, err
	}
	t, err := u.db.settled(ctx)
	if err != nil {
		return nil, err
	}
	entry := t.users[u.Name]
	if len(earlier) == 0 && entry == nil {
		p.Goal = userGoal{Absent: true, KeepGroup: t.groups[u.Name] != nil}
	}
	if p.Goal.Absent {
		// Before the user exists, or moves, a directory at the home is someone else's work.
		if home := *cmp.Or(u.Home, new(usualHome(u.Name))); entry == nil || u.Home != nil && home != path.Clean(entry.home) {
			p.HomeExisted = p.HomeExisted || !isMissing(home)
		}
		p.Goal.RemoveHome = u.RemoveHome && !p.HomeExisted
	} else if entry != nil {
		err = p.capture(env, u.goal(), t, entry)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

// capture records each property that wanted may change, unless it has been recorded before.
func (p *userPrior) capture(env *resource.Env, wanted *userGoal, t *tables, entry *userEntry) error {
	back := &p.Goal
	back.CreateHome, back.MoveHome = new(false), back.MoveHome || wanted.MoveHome
	if wanted.Absent {
		p.Removed = cmp.Or(p.Removed, new(rememberUser(t, entry)))
		back.CreateHome = new(wanted.RemoveHome && !isMissing(entry.home))
		wanted = &userGoal{Groups: membership{Only: true}, Expires: new(never), password: new("")}
	}
	if wanted.needsShadow() && t.shadowErr != nil {
		return t.shadowErr
	}
	keep(&back.UID, wanted.UID, entry.uid)
	keep(&back.Comment, wanted.Comment, entry.comment)
	keep(&back.Shell, wanted.Shell, entry.shell)
	keep(&back.Home, wanted.Home, entry.home)
	keep(&back.Expires, wanted.Expires, entry.expires)
	keep(&back.Locked, wanted.Locked, isLocked(entry.password))
	back.Groups.capture(wanted.Groups, t.groupsOf(entry.name))
	if wanted.Group != "" && back.Group == "" {
		back.Group = strconv.Itoa(entry.gid)
	}
	if wanted.password == nil || p.HasPassword {
		return nil
	}
	p.HasPassword, back.Locked = true, cmp.Or(back.Locked, new(isLocked(entry.password)))
	return keepPrivate(env, []byte(entry.password))
}

func keep[T any](back **T, wanted *T, have T) {
	if wanted != nil && *back == nil {
		*back = &have
	}
}

func (u *user) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	p, err := decodePrior[userPrior](prior)
	if err != nil {
		return resource.Plan{}, err
	}
	if p.HasPassword {
		column, err := readPrivate(env)
		if err != nil {
			return resource.Plan{}, err
		}
		p.Goal.password = new(string(column))
	}
	return u.db.plan(ctx, func(ctx context.Context, t *tables) (work, error) {
		// A user whom someone else has deleted is not brought back.
		if t.users[u.Name] == nil && p.Removed == nil {
			return work{}, nil
		}
		goal := p.Goal
		goal.Groups = goal.Groups.restoring(t.groupsOf(u.Name), func(name string) bool {
			return t.groups[name] == nil || roster(resource.Group(name)).excludes(env, u.Name)
		})
		c := userComparison{userGoal: &goal, name: u.Name, db: u.db, tables: t, env: env, last: p.Removed}
		err := c.compare(ctx)
		return c.work, err
	})
}
