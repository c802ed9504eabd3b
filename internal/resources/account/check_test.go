package account

import (
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/resource"
)

func TestChanges(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		kind, name string
		fields     fields
		want       string
	}{
		{"user", "ops", fields{"comment": "Operations", "password": oldHash, "locked": false, "expires": "never"}, ""},
		{"user", "ops", fields{"groups": []string{"sudo", "ops", "sudo"}, "exclusive": true}, ""},
		{"user", "ops", fields{"groups": "adm"}, "groups: sudo -> adm, sudo"},
		{"user", "ops", fields{"groups": "adm", "exclusive": true}, "groups: sudo -> adm"},
		{"user", "ops", fields{"group": "adm", "groups": []string{"ops", "adm"}}, "group: ops -> adm; groups: sudo -> ops, sudo"},
		{"user", "ops", fields{"password": conformance.Secret(newHash)}, "password: a hash -> another hash"},
		{"user", "ops", fields{"password": "*"}, "password: a hash -> disabled with *"},
		{"user", "ops", fields{"locked": true, "expires": "2030-01-31"}, "expires: never -> 2030-01-31; locked: false -> true"},
		{"user", "ops", fields{"home": s.path("new")}, "home: " + s.path("home/ops") + " -> " + s.path("new") + "; home directory: absent -> " + s.path("new")},
		{"user", "new", fields{"uid": 1500, "groups": []string{"new", "adm"}, "password": newHash}, "state: absent -> present; uid: -> 1500; groups: (none) -> adm; password: disabled with ! -> a hash"},
		{"user", "gone", fields{"state": "absent"}, ""},
		{"group", "ops", fields{"members": "ops"}, ""},
		{"group", "sudo", fields{"members": "root"}, "members: ops -> ops, root"},
		{"group", "sudo", fields{"gid": 5, "members": []string{}, "exclusive": true}, "gid: 70027 -> 5; members: ops -> "},
	} {
		plan, err := s.declare(c.kind, c.name, c.fields).Plan()
		s.must(err)
		expect(t, "the plan", conformance.Summary(plan.Changes), c.want)
	}
}

func TestUnknownAccountsAreMissingWithTheirChanges(t *testing.T) {
	s := newSite(t)
	for _, r := range []*conformance.Resource{
		s.declare("user", "ops", fields{"group": "not-yet"}),
		s.declare("user", "new", fields{"groups": "not-yet"}),
		s.declare("group", "adm", fields{"members": "not-yet"}),
		s.declare("ssh_key", "k", fields{"user": "not-yet", "key": publicKey(1)}),
	} {
		plan, err := r.Plan()
		expectError(t, err, `"not-yet" does not exist`)
		if !errors.Is(err, resource.ErrMissing) || len(plan.Changes) == 0 {
			t.Errorf("%s gave %v, %v", r.Env.ID, plan.Changes, err)
		}
	}
}

func TestDirectoryEntriesAreNotLocal(t *testing.T) {
	s := newSite(t)
	s.write("etc/passwd", s.read("etc/passwd")+"+remote:x:5000:5000:::\n")
	s.write("bin/getent", "#!/bin/sh\n[ $1 = group ] && echo remote:x:5000: || echo remote:x:5000:5000::/:/bin/sh\n")
	s.must(os.Chmod(s.path("bin/getent"), 0o700))
	t.Setenv("PATH", s.path("bin"))
	summary := func(kind, name string, f fields) string {
		plan, err := s.declare(kind, name, f).Plan()
		s.must(err)
		return conformance.Summary(plan.Changes)
	}
	expect(t, "removing one", summary("user", "remote", fields{"state": "absent"}), "")
	expect(t, "declaring one", summary("group", "remote", nil), "state: absent -> present")
	expect(t, "one as the primary group", summary("user", "ops", fields{"group": "remote"}), "group: ops -> remote")
	expect(t, "one as a member", summary("group", "adm", fields{"members": "remote"}), "members: (none) -> remote")
	_, err := s.declare("user", "ops", fields{"groups": "remote"}).Plan()
	expectError(t, err, `local group "remote" does not exist`)
}

func TestDeletedAccountsArePlannedWithTheirFormerIDs(t *testing.T) {
	s := newSite(t)
	s.write("etc/passwd", "app:x:1700:1800:The app:/nonexistent:/bin/false\n")
	s.write("etc/group", "app:x:1800:\n")
	user, group := s.declare("user", "app", nil), s.declare("group", "app", nil)
	summary := func(r *conformance.Resource) string {
		plan, err := r.Check()
		s.must(err)
		return conformance.Summary(plan.Changes)
	}
	expect(t, "the first plans", summary(user)+summary(group), "")
	s.write("etc/passwd", "\n")
	s.write("etc/group", "\n")
	expect(t, "the user's plan", summary(user), "state: absent -> present; uid: -> 1700; group: -> app; comment: -> The app; shell: -> /bin/false; home: -> /nonexistent")
	expect(t, "the group's plan", summary(group), "state: absent -> present; gid: -> 1800")
	s.write("etc/passwd", "other:x:1700:1800:::\n")
	if got := summary(user); strings.Contains(got, "uid") {
		t.Errorf("the plan takes another user's id: %s", got)
	}
}

func TestMalformedLinesArePassedOver(t *testing.T) {
	found := parseTables("\n#c:x:1:1:::\nshort:x\nbad:x:one:1:::\na:x:5:5:first::\na:x:6:6:second::", "g:x:7:b, a,,a\ng:x:8:c\n", "a:!:1:::::9:\nnobody:*")
	if a := found.users["a"]; len(found.users) != 1 || a.uid != 5 || a.password != "!" || a.expires != 9 {
		t.Errorf("the users are %+v, and a is %+v", found.users, a)
	}
	expect(t, "the members", strings.Join(found.groups["g"].members, " "), "a b")
}

func TestNextPassword(t *testing.T) {
	yes, no, hash := new(true), new(false), new(newHash)
	for _, c := range []struct {
		current string
		hash    *string
		locked  *bool
		want    string
	}{
		{"!", hash, nil, newHash},
		{"!!", hash, yes, "!" + newHash},
		{"!" + oldHash, hash, nil, "!" + newHash},
		{"!" + oldHash, hash, no, newHash},
		{"!!" + oldHash, nil, no, oldHash},
		{"!" + oldHash, new("*"), nil, "*"},
		{"!", nil, no, "*"},
		{"", nil, yes, "!"},
		{"", nil, nil, ""},
	} {
		next := nextPassword(c.current, c.hash, c.locked)
		expect(t, "the password after "+c.current, next, c.want)
		expect(t, "the password a second time", nextPassword(next, c.hash, c.locked), c.want)
	}
}

// A change with no words for it would never be applied.
func TestEveryPasswordChangeIsReportedWithoutItsHash(t *testing.T) {
	columns := []string{"", "!", "!!", "*", "!*", oldHash, "!" + oldHash, "!!" + oldHash, newHash, "!" + newHash}
	for _, from := range columns {
		for _, to := range columns {
			var w work
			w.changePassword("ops", from, to)
			if summary := conformance.Summary(w.changes); (summary == "") != (from == to) || strings.Contains(summary, "$") {
				t.Errorf("from %q to %q is reported as %q", from, to, summary)
			}
		}
	}
}

func TestMembershipsAreUndoneAfterAnySeriesOfSpecs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (names []string) {
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			if random.IntN(2) == 0 {
				names = append(names, name)
			}
		}
		return names
	}
	apply := func(m membership, have []string) []string {
		add, remove := m.differences(have, func(string) bool { return false })
		return without(set(have, add), remove)
	}
	for range 500 {
		first := some()
		have, back := first, membership{}
		for range 3 {
			wanted := membership{Join: some(), Only: random.IntN(3) == 0}
			back.capture(wanted, have)
			have = apply(wanted, have)
		}
		expect(t, "the membership after the undo", strings.Join(apply(back, have), ""), strings.Join(first, ""))
	}
}

func TestUndoRecordsOfLaterReleasesAreRefused(t *testing.T) {
	_, err := decodePrior[userPrior]([]byte(`{"version": 2, "goal": []}`))
	expectError(t, err, "has version 2")
	_, err = decodePrior[groupPrior]([]byte(`{"goal": {"absent": true}}`))
	expectError(t, err, "damaged")
}
