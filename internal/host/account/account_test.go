package account

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/internal/testkit/testns"
)

// directory stands in for getent on a host with an LDAP server, and logs its calls.
const directory = `#!/bin/sh
echo "$*" >>"$0.log"
case "$*" in
"passwd remote" | "passwd 5000") echo 'remote:*:5000:5001:Remote:/net/remote:/bin/sh' ;;
"group staff" | "group 5001") echo 'staff:*:5001:' ;;
"initgroups remote") echo 'remote     5002 5003' ;;
"passwd outage") exit 1 ;;
*) exit 2 ;;
esac
`

// host gives the files that stand for /etc/passwd and for getent's log.
func host(t *testing.T) (passwd, calls string) {
	getent := filepath.Join(t.TempDir(), "getent")
	if err := os.WriteFile(getent, []byte(directory), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(getent))
	testns.Cover(t, "/etc/group", "ada:x:4100:\nops:x:4200:ada,remote\n")
	return testns.Cover(t, "/etc/passwd", "ada:x:4000:4100::/home/ada:/bin/sh\n"), getent + ".log"
}

func TestLookups(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	host(t)
	ada, remote := User{"ada", 4000, 4100, "/home/ada", true}, User{"remote", 5000, 5001, "/net/remote", false}
	for key, want := range map[string]User{"ada": ada, "04000": ada, "remote": remote, "5000": remote, "77": {UID: 77, GID: -1}} {
		if got, err := LookupUser(t.Context(), key); got != want || err != nil {
			t.Errorf("user %s: got %+v, %v", key, got, err)
		}
	}
	for key, want := range map[string]Group{"ops": {"ops", 4200}, "4200": {"ops", 4200}, "staff": {"staff", 5001}, "77": {GID: 77}} {
		if got, err := LookupGroup(t.Context(), key); got != want || err != nil {
			t.Errorf("group %s: got %+v, %v", key, got, err)
		}
	}
	for user, want := range map[User][]int{ada: {4100, 4200}, remote: {5001, 4200, 5002, 5003}} {
		if got, err := user.Groups(t.Context()); !slices.Equal(got, want) {
			t.Errorf("groups of %s: got %v, %v", user.Name, got, err)
		}
	}
	if got := []string{UserName(4000), UserName(77), GroupName(5001), GroupName(77)}; !slices.Equal(got, []string{"ada", "77", "staff", "77"}) {
		t.Errorf("names: got %v", got)
	}
	if _, err := LookupUser(t.Context(), "outage"); err == nil || errors.Is(err, ErrUnknown) {
		t.Errorf("a failing directory gave %v", err)
	}
}

func TestOddNamesAreUnknownAndNeverReachGetent(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	_, calls := host(t)
	for _, name := range []string{"", "--help", "a\nb", "a:b", "+0", " 0", "-1", "4294967295", "4294967296"} {
		if _, err := LookupUser(t.Context(), name); !errors.Is(err, ErrUnknown) {
			t.Errorf("%q: got %v", name, err)
		}
	}
	if logged, err := os.ReadFile(calls); err == nil {
		t.Errorf("getent was called with %q", logged)
	}
}

func TestCacheFollowsTheFile(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	passwd, calls := host(t)
	var cache Cache
	for range 100 {
		if _, err := cache.LookupUser(t.Context(), "lin"); !errors.Is(err, ErrUnknown) {
			t.Fatalf("got %v", err)
		}
	}
	if logged, _ := os.ReadFile(calls); strings.Count(string(logged), "\n") != 1 {
		t.Errorf("want one call of getent, got %q", logged)
	}
	if err := os.WriteFile(passwd, []byte("lin:x:4001:4100::/:/bin/sh\n"), 0); err != nil {
		t.Fatal(err)
	}
	if got, err := cache.LookupUser(t.Context(), "lin"); got.UID != 4001 {
		t.Errorf("a new user gave %+v, %v", got, err)
	}
}
