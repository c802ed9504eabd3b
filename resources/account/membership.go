package account

import "slices"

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
