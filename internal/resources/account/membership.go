package account

import (
	"errors"
	"fmt"
	"slices"

	"tend/internal/model/core"
	"tend/resource"
)

// membership is what is wanted of a set of names: a user's groups, or a group's members.
type membership struct {
	Join  []string `json:"join,omitempty"`
	Leave []string `json:"leave,omitempty"`
	// Only leaves all that Join does not list.
	Only bool `json:"only,omitempty"`
}

// differences gives the names to add to have and to take from it. Those in moot are as good in as out.
func (m membership) differences(have []string, moot func(string) bool) (add, remove []string) {
	add = slices.DeleteFunc(without(m.Join, have), moot)
	if m.Only {
		return add, slices.DeleteFunc(without(have, m.Join), moot)
	}
	return add, without(m.Leave, without(m.Leave, have))
}

// capture extends m, a way back, with the names of have that wanted may change.
func (m *membership) capture(wanted membership, have []string) {
	if m.Only {
		return
	}
	if wanted.Only {
		*m = membership{Join: set(m.Join, without(have, m.Leave)), Only: true}
		return
	}
	fresh := without(wanted.Join, set(m.Join, m.Leave))
	outside := without(fresh, have)
	m.Join, m.Leave = set(m.Join, without(fresh, outside)), set(m.Leave, outside)
}

// restoring fits m, a way back, to the names that there are now. What someone else has deleted is not brought back.
func (m membership) restoring(have []string, isGone func(string) bool) membership {
	if m.Only {
		m.Leave = without(have, m.Join)
	}
	return membership{Join: slices.DeleteFunc(set(m.Join), isGone), Leave: m.Leave}
}

// roster is the list of one account's memberships: a user's groups, or a group's members.
// A membership can be stated on either side, and claims let each side see the other's exclusive list.
type roster resource.Claim

func (r roster) closed() resource.Claim {
	return resource.Claim{Class: "memberships of " + r.Class, Name: r.Name}
}

func (r roster) lists(name string) resource.Claim {
	return resource.Claim{Class: "membership of " + r.Class, Name: r.Name + ":" + name}
}

// claims gives what an account with that membership owns.
func (r roster) claims(m membership) (owns []resource.Claim) {
	if !m.Only {
		return nil
	}
	for _, name := range set(m.Join) {
		owns = append(owns, r.lists(name))
	}
	return append(owns, r.closed())
}

// excludes reports whether the program gives the account an exclusive list without name.
func (r roster) excludes(env *resource.Env, name string) bool {
	return core.Wants(env, r.closed()) && !core.Wants(env, r.lists(name))
}

// admit fails for each of others whose own exclusive list would take name out again.
func admit(env *resource.Env, name string, others []string, account func(string) resource.Claim) error {
	var refusals []error
	for _, other := range others {
		if r := roster(account(other)); r.excludes(env, name) {
			refusals = append(refusals, fmt.Errorf("%s is exclusive and does not list %q; the two cannot both hold", resource.ID{Kind: r.Class, Name: r.Name}, name))
		}
	}
	return errors.Join(refusals...)
}
