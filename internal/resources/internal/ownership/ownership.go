// Package ownership has the owner, group and mode fields of the kinds that make files.
package ownership

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tend/internal/host/account"
	"tend/internal/model/value"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// Fields is embedded in a spec.
type Fields struct {
	Owner string `tend:"owner,orint" doc:"The owning user, by name or id. Unset, an existing owner stays."`
	Group string `tend:"group,orint" doc:"The owning group, by name or id. Unset, an existing group stays."`

	accounts *account.Cache
}

// New gives unset Fields. Its copies share a cache of accounts.
func New() Fields { return Fields{accounts: new(account.Cache)} }

// Faults says what is wrong with the fields.
func (o *Fields) Faults() error {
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

// ValidateMode checks the field named mode.
func ValidateMode(mode string) error {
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

// Needs claims the accounts that are named.
func (o *Fields) Needs() (claims []resource.Claim) {
	if _, isID := numeric(o.Owner); o.Owner != "" && !isID {
		claims = append(claims, resource.User(o.Owner))
	}
	if _, isID := numeric(o.Group); o.Group != "" && !isID {
		claims = append(claims, resource.Group(o.Group))
	}
	return claims
}

// Planner is the Plan method of an entry or a tree.
type Planner func(context.Context, *resource.Env) (resource.Plan, error)

// Plan gives entry its mode and ownership, and then plans. An unknown account
// is a missing prerequisite, which comes with the changes that are known.
func (o *Fields) Plan(ctx context.Context, env *resource.Env, entry *safefile.Entry, mode string, plan Planner) (resource.Plan, error) {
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

// IDs looks the accounts up. One that is unset gives -1, and one that is unknown is resource.Missing.
func (o *Fields) IDs(ctx context.Context, env *resource.Env) (uid, gid int, err error) {
	owner, ownerErr := lookUp(ctx, env, "owner", o.Owner, o.userID)
	group, groupErr := lookUp(ctx, env, "group", o.Group, o.groupID)
	return owner.Int(), group.Int(), errors.Join(ownerErr, groupErr)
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

func (o *Fields) userID(ctx context.Context, name string) (uint32, error) {
	user, err := o.accounts.LookupUser(ctx, name)
	return uint32(user.UID), err
}

func (o *Fields) groupID(ctx context.Context, name string) (uint32, error) {
	group, err := o.accounts.LookupGroup(ctx, name)
	return uint32(group.GID), err
}

// conceal hides the values of the changes to secret fields. Content hides itself.
func conceal(env *resource.Env, changes []resource.Change) {
	for i, change := range changes {
		if change.Field != "content" && env.IsSecret(change.Field) {
			changes[i].From, changes[i].To = value.Redacted, value.Redacted
		}
	}
}
