package signin

import (
	"fmt"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

const (
	memberOf = "memberOf"
	// noAttributes asks for entries' DNs alone.
	noAttributes = "1.1"
	mostGroups   = 5000
)

// groups gives the DNs of a user's groups, and if they nest, of the groups that those are in.
func (l *LDAP) groups(conn *ldap.Conn, user *ldap.Entry, name string) (groups []string, err error) {
	if err := l.bindAsService(conn); err != nil {
		return nil, err
	}
	found := user.GetEqualFoldAttributeValues(memberOf)
	if l.config.GroupBase != "" {
		found, err = l.groupsWith(conn, user.DN, name)
	}
	seen := map[string]bool{}
	for next := 0; err == nil; next++ {
		for _, group := range found {
			if key := strings.ToLower(group); !seen[key] {
				seen[key], groups = true, append(groups, group)
			}
		}
		if len(groups) > mostGroups {
			return nil, fmt.Errorf("there are more than %d", mostGroups)
		}
		if !l.config.Nested || next == len(groups) {
			break
		}
		found, err = l.groupsWith(conn, groups[next], name)
	}
	return groups, err
}

// groupsWith gives the groups that have an entry as a direct member.
func (l *LDAP) groupsWith(conn *ldap.Conn, dn, user string) (groups []string, err error) {
	if l.config.GroupBase == "" {
		return memberships(conn, dn)
	}
	found, err := conn.Search(&ldap.SearchRequest{
		BaseDN: l.config.GroupBase, Scope: ldap.ScopeWholeSubtree, Filter: fill(l.config.GroupFilter, user, dn), Attributes: []string{noAttributes},
	})
	if err != nil {
		return nil, err
	}
	for _, entry := range found.Entries {
		groups = append(groups, entry.DN)
	}
	return groups, nil
}

func memberships(conn *ldap.Conn, dn string) ([]string, error) {
	found, err := conn.Search(&ldap.SearchRequest{BaseDN: dn, Scope: ldap.ScopeBaseObject, Filter: "(objectClass=*)", Attributes: []string{memberOf}})
	// A group may be hidden, or in another domain.
	if ldap.IsErrorAnyOf(err, ldap.LDAPResultNoSuchObject, ldap.LDAPResultReferral) || err == nil && len(found.Entries) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found.Entries[0].GetEqualFoldAttributeValues(memberOf), nil
}
