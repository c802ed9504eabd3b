package account

import (
	"strings"
	"testing"

	"tend/internal/conformance"
)

func TestBadDeclarationsAreRejected(t *testing.T) {
	key := publicKey(1)
	withKey := func(key any, options ...string) fields { return fields{"user": "ops", "key": key, "options": options} }
	for _, c := range []struct {
		kind, name string
		fields     fields
		want       string
	}{
		{"user", "-o", nil, "must not begin with"},
		{"user", "a\nb", nil, "control character"},
		{"user", "a:0", nil, "colon"},
		{"user", "..", nil, "only dots"},
		{"user", "1000", nil, "only digits"},
		{"user", strings.Repeat("a", 33), nil, "32 bytes"},
		{"user", "root", fields{"state": "absent"}, "never removed"},
		{"user", "root", fields{"uid": 5}, "must be 0"},
		{"user", "ops", fields{"uid": -1}, "between 0 and"},
		{"user", "ops", fields{"uid": 1<<32 - 1}, "between 0 and"},
		{"user", "ops", fields{"group": "--help"}, "group: must not begin"},
		{"user", "ops", fields{"groups": "adm,sudo"}, "comma"},
		{"user", "ops", fields{"comment": "a\nroot2::0:0:::"}, "line end"},
		{"user", "ops", fields{"shell": "bash"}, "absolute"},
		{"user", "ops", fields{"home": "/a:b"}, "colon"},
		{"user", "ops", fields{"exclusive": true}, "needs groups"},
		{"user", "ops", fields{"move_home": true}, "needs home"},
		{"user", "ops", fields{"password": "hunter2"}, "must be a hash"},
		{"user", "ops", fields{"password": ""}, "must be a hash"},
		{"user", "ops", fields{"password": newHash + "\nroot:" + newHash}, "must be a hash"},
		{"user", "ops", fields{"password": newHash + "\n"}, "must be a hash"},
		{"user", "ops", fields{"password": "!" + newHash, "locked": false}, "locked: is false"},
		{"user", "ops", fields{"expires": "2030-02-30"}, "must be a day"},
		{"user", "ops", fields{"expires": "1970-01-01"}, "must be a day"},
		{"group", "-g", nil, "must not begin with"},
		{"group", "root", fields{"state": "absent"}, "never removed"},
		{"group", "dev", fields{"members": []string{"ok", "-a"}}, "members: must not begin"},
		{"group", "dev", fields{"exclusive": true}, "needs members"},
		{"ssh_key", "k", fields{"key": key}, "user: is required"},
		{"ssh_key", "k", fields{"user": "../x", "key": key}, "slash"},
		{"ssh_key", "k", fields{"user": "ops", "key": key, "state": "absent", "exclusive": true}, "absent key"},
		{"ssh_key", "k", withKey(strings.Fields(key)[1]), "whole public key line"},
		{"ssh_key", "k", withKey("# " + key), "whole public key line"},
		{"ssh_key", "k", withKey(key[:len(key)-8]), "cut short"},
		{"ssh_key", "k", withKey(strings.Replace(key, "ssh-ed25519", "ssh-rsa", 1)), "names another type"},
		{"ssh_key", "k", withKey(key + "\n" + publicKey(2)), "one line"},
		{"ssh_key", "k", withKey("-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl\n"), "private key"},
		{"ssh_key", "k", withKey([]string{key, "restrict " + key}), "key 2 repeats"},
		{"ssh_key", "k", withKey("no-pty "+key, "restrict"), "options field too"},
		{"ssh_key", "k", withKey("no-ptty " + key), "no-pty"},
		{"ssh_key", "k", withKey(key, "restrict", "frm=a"), "option 2 is not one"},
		{"ssh_key", "k", withKey(key, "restrict=yes"), "takes no value"},
		{"ssh_key", "k", withKey(key, "command"), "needs a value"},
		{"ssh_key", "k", withKey(key, "command=a\nb"), "control character"},
		{"ssh_key", "k", withKey(key, `command=a\`), "backslash"},
	} {
		expectError(t, conformance.Faults(t, conformance.Find(t, Kinds(), c.kind), c.name, c.fields), c.want)
	}
}

func TestUnusualDeclarationsAreAccepted(t *testing.T) {
	user := conformance.Find(t, Kinds(), "user")
	for name, f := range map[string]fields{
		"Debian-exim": {"password": "$y$j9T$saltsaltsalt$hashhashhashhashhash", "group": 100},
		"machine$":    {"password": "$6$rounds=5000$salt$hashhashhash", "expires": "never"},
		"_apt":        {"password": "!", "groups": []string{}, "exclusive": true},
		"first.last":  {"password": "*", "comment": "Équipe,,,"},
	} {
		if err := conformance.Faults(t, user, name, f); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
