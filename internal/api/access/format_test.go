package access_test

import (
	"bytes"
	"strings"
	"testing"

	"tend/internal/api/access"
	"tend/internal/model/fleet"
)

func TestWhatANewerTokenMadeIsRefusedAndNotSweptAway(t *testing.T) {
	k, ctx := newKeeper(t), t.Context()
	create := func(makers ...string) (access.Token, string) {
		token, text, err := k.Create(ctx, access.Grant{Name: "ci", Roles: []access.Role{access.Admin}, Makers: makers}, "root")
		k.check(err)
		return token, text
	}
	maker, makersText := create()
	_, text := create(maker.ID)
	rewrite := func(from, to string) {
		entries, err := k.Store.List(ctx, "")
		k.check(err)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Key, maker.ID) {
				_, err := k.Store.Commit(ctx, nil, fleet.Write{Key: entry.Key, Value: bytes.Replace(entry.Value, []byte(from), []byte(to), 1)})
				k.check(err)
			}
		}
	}
	rewrite(`"version":1`, `"version":2`)
	k.refused(k.Admit(ctx, makersText))
	create()

	rewrite(`"version":2`, `"version":1`)
	_, err := k.Admit(ctx, text)
	k.check(err)
}
