package fs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tend/engine/resource"
	"tend/internal/account"
	"tend/resources/internal/safefile"
)

// ownership holds the fields that all three kinds share.
type ownership struct {
	Owner string `tend:"owner,orint" doc:"The owning user, by name or id. Unset, an existing owner stays."`
	Group string `tend:"group,orint" doc:"The owning group, by name or id. Unset, an existing group stays."`

	accounts *account.Cache
}

func (o *ownership) validate() error {
	return errors.Join(validateAccount("owner", o.Owner), validateAccount("group", o.Group))
}

func validateAccount(field, name string) error {
	if _, ok := numeric(name); ok || name == "" {
		return nil
	}
	if strings.Trim(name, "-0123456789") == "" {
		return resource.Invalid(field, "an id must be between 0 and %d", uint32(math.MaxUint32-1))
	}
	if name[0] == '-' || strings.Contains(name, ":") || strings.ContainsFunc(name, unicode.IsControl) {
		return resource.Invalid(field, "must be one name or id: no colon, control character or leading dash")
	}
	return nil
}

func validateMode(mode string) error {
	if _, err := safefile.ParseMode(mode); err != nil {
		return resource.Invalid("mode", "%v", err)
	}
	return nil
}

// numeric reads an id, which needs no account. The highest number means "no change" to the kernel.
func numeric(name string) (uint32, bool) {
	if name == "" || name[0] > '9' {
		return 0, false
	}
	id, err := strconv.ParseUint(name, 10, 32)
	return uint32(id), err == nil && id < math.MaxUint32
}

func (o *ownership) needs() (claims []resource.Claim) {
	if _, isID := numeric(o.Owner); o.Owner != "" && !isID {
		claims = append(claims, resource.User(o.Owner))
	}
	if _, isID := numeric(o.Group); o.Group != "" && !isID {
		claims = append(claims, resource.Group(o.Group))
	}
	return claims
}

// planner is the Plan method of an entry or a tree.
type planner func(context.Context, *resource.Env) (resource.Plan, error)

// plan gives entry its mode and ownership, and then plans. An unknown account
// is a missing prerequisite, which comes with the changes that are known.
func (o *ownership) plan(ctx context.Context, env *resource.Env, entry *safefile.Entry, mode string, plan planner) (resource.Plan, error) {
	if entry.Type == safefile.Absent {
		return plan(ctx, env)
	}
	entry.Accounts = o.accounts
	var modeErr, ownerErr, groupErr error
	entry.Mode, modeErr = safefile.ParseMode(mode)
	entry.Owner, ownerErr = lookUp(ctx, env, "owner", o.Owner, o.userID)
	entry.Group, groupErr = lookUp(ctx, env, "group", o.Group, o.groupID)
	if errs := []error{modeErr, ownerErr, groupErr}; slices.ContainsFunc(errs, isFailure) {
		return resource.Plan{}, errors.Join(errs...)
	}
	result, err := plan(ctx, env)
	if ownerErr != nil {
		result.Changes = append(result.Changes, resource.Change{Field: "owner", To: o.Owner})
	}
	if groupErr != nil {
		result.Changes = append(result.Changes, resource.Change{Field: "group", To: o.Group})
	}
	conceal(env, result.Changes)
	if missing := errors.Join(ownerErr, groupErr); missing != nil && !isFailure(err) {
		return resource.Plan{Changes: result.Changes}, errors.Join(missing, err)
	}
	return result, err
}

func isFailure(err error) bool { return err != nil && !errors.Is(err, resource.ErrMissing) }

func lookUp(ctx context.Context, env *resource.Env, field, name string, find func(context.Context, string) (uint32, error)) (safefile.ID, error) {
	if name == "" {
		return safefile.ID{}, nil
	}
	if id, ok := numeric(name); ok {
		return safefile.Numeric(id), nil
	}
	id, err := find(ctx, name)
	if err == nil {
		return safefile.Numeric(id), nil
	}
	unknown := errors.Is(err, account.ErrUnknown)
	if env.IsSecret(field) {
		err = errors.New("cannot find the account")
	}
	if err = fmt.Errorf("%s: %w", field, err); unknown {
		err = resource.Missing(err)
	}
	return safefile.ID{}, err
}

func (o *ownership) userID(ctx context.Context, name string) (uint32, error) {
	user, err := o.accounts.LookupUser(ctx, name)
	return uint32(user.UID), err
}

func (o *ownership) groupID(ctx context.Context, name string) (uint32, error) {
	group, err := o.accounts.LookupGroup(ctx, name)
	return uint32(group.GID), err
}
