//go:build system

package account

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/testkit/testhost"
	"tend/resource"
)

// sh must be called only inside a test host.
func sh(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// forgetfulHost gives a function that takes the host's accounts and homes back to how they are now, and then runs a script.
func forgetfulHost(t *testing.T) func(*testing.T, string) {
	sh(t, "mkdir /run/accounts && cd /etc && cp -p passwd group shadow gshadow subuid subgid /run/accounts")
	return func(t *testing.T, script string) {
		t.Helper()
		sh(t, "cp -p /run/accounts/* /etc; rm -rf /home/* /srv/homes\n"+script)
	}
}

// accountCase is a conformance case in shell scripts.
type accountCase struct {
	name, setup string
	fields      fields
	want        string
	drifts      []string
}

func conform(t *testing.T, kind, name, observe string, cases ...accountCase) {
	reset := forgetfulHost(t)
	var all []conformance.Case
	for _, c := range cases {
		all = append(all, conformance.Case{Name: c.name, Setup: func(t *testing.T) conformance.Subject {
			reset(t, c.setup)
			subject := conformance.Subject{Name: name, Fields: c.fields, Want: c.want, Observe: func() string {
				return strings.Join(strings.Fields(sh(t, "set +e; exec 2>/dev/null; "+observe+"; true")), " ")
			}}
			for _, script := range c.drifts {
				subject.Drifts = append(subject.Drifts, conformance.Drift{Name: script, Do: func() { sh(t, script) }})
			}
			return subject
		}})
	}
	conformance.Run(t, conformance.Find(t, Kinds(), kind), all...)
}

func TestUserConforms(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	const existing = "groupadd -g 1600 ops; useradd -m -u 1500 -g ops -G adm,mail -c Old -p '" + oldHash + "' -e 2040-01-01 ops"
	conform(t, "user", "ops", "getent passwd ops; getent shadow ops | cut -d: -f2,8; id -Gn ops; getent group ops; stat -c %U:%n /home/*/.profile /srv/homes/*/.profile",
		accountCase{
			name:   "new",
			fields: fields{"comment": "-Ops", "shell": "/bin/bash", "groups": []string{"sudo", "ops"}, "password": conformance.Secret(newHash), "locked": false, "expires": "2030-01-31", "remove_home": true},
			want:   "ops:x:1000:1000:-Ops:/home/ops:/bin/bash " + newHash + ":21945 ops sudo ops:x:1000: ops:/home/ops/.profile",
			drifts: []string{
				"usermod -s /bin/sh ops", "gpasswd -d ops sudo", "passwd -l ops", "passwd -d ops", "chage -E -1 ops", "rm -r /home/ops",
				"sed -i /^ops:/d /etc/passwd", "sed -i /^ops:/d /etc/shadow", "useradd -M -u 3000 other; userdel -r ops 2>&1",
			},
		},
		accountCase{
			name: "changed", setup: existing,
			fields: fields{
				"uid": 1501, "group": "users", "groups": []string{"ops", "adm"}, "exclusive": true, "comment": "",
				"home": "/srv/homes/ops", "move_home": true, "password": conformance.Secret(newHash), "locked": true, "expires": "never",
			},
			want:   "ops:x:1501:100::/srv/homes/ops:/bin/sh !" + newHash + ": users adm ops ops:x:1600:ops ops:/srv/homes/ops/.profile",
			drifts: []string{"usermod -aG sudo ops", "passwd -u ops", "usermod -g ops ops"},
		},
		accountCase{
			name: "system", setup: "groupadd -g 900 ops",
			fields: fields{"system": true, "uid": 901, "shell": "/usr/sbin/nologin"},
			want:   "ops:x:901:900::/home/ops:/usr/sbin/nologin !: ops ops:x:900:",
			drifts: []string{"usermod -u 902 ops"},
		},
		accountCase{
			name: "system that expires", setup: "groupadd -g 900 ops",
			fields: fields{"system": true, "uid": 901, "expires": "2030-01-31"},
			want:   "ops:x:901:900::/home/ops:/bin/sh !:21945 ops ops:x:900:",
			drifts: []string{"chage -E -1 ops"},
		},
		accountCase{name: "absent", setup: existing, fields: fields{"state": "absent", "remove_home": true}, drifts: []string{"useradd -m ops"}},
	)
}

func TestGroupConforms(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	const existing = "groupadd -g 1600 -U bin,mail dev"
	conform(t, "group", "dev", "getent group dev | cut -d: -f3; getent group dev | cut -d: -f4 | tr , '\\n' | sort",
		accountCase{name: "new", fields: fields{"members": "daemon"}, want: "1000 daemon", drifts: []string{"gpasswd -d daemon dev", "groupadd -g 3000 other; groupdel dev"}},
		accountCase{name: "added to", setup: existing, fields: fields{"members": []string{"daemon", "bin"}}, want: "1600 bin daemon mail", drifts: []string{"gpasswd -d bin dev"}},
		accountCase{
			name: "exclusive", setup: existing, fields: fields{"gid": 1700, "members": []string{"daemon", "bin"}, "exclusive": true},
			want: "1700 bin daemon", drifts: []string{"groupmod -g 1800 dev", "sed -i /^dev:/s/$/,ghost/ /etc/group"},
		},
		accountCase{name: "absent", setup: existing, fields: fields{"state": "absent"}, drifts: []string{"groupadd dev"}},
	)
}

func TestAccountsOnAHost(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	reset, kinds := forgetfulHost(t), Kinds()
	declare := func(t *testing.T, kind, name string, f fields) *conformance.Resource {
		return conformance.Declare(t, conformance.Find(t, kinds, kind), name, f)
	}

	t.Run("a refusal changes nothing", func(t *testing.T) {
		reset(t, "useradd -m ops; useradd -M -d /home/ops/sub lodger; useradd -m solo; mkdir -p /srv/homes/taken")
		const state = "cat /etc/passwd /etc/group /etc/shadow; ls -A /home/ops /home/solo"
		before := sh(t, state)
		for want, r := range map[string]*conformance.Resource{
			"useradd: UID 1 is not unique":     declare(t, "user", "new", fields{"uid": 1}),
			"cannot remove the primary group":  declare(t, "group", "ops", fields{"state": "absent"}),
			"holds another user's home":        declare(t, "user", "ops", fields{"state": "absent", "remove_home": true}),
			"belongs to daemon alone":          declare(t, "user", "daemon", fields{"state": "absent", "remove_home": true}),
			"/srv/homes/taken exists already":  declare(t, "user", "solo", fields{"home": "/srv/homes/taken", "move_home": true}),
			"solo could not log in":            declare(t, "user", "solo", fields{"shell": "/bin/nosh"}),
			`local group "nope" does not exis`: declare(t, "user", "solo", fields{"shell": "/bin/bash", "groups": "nope"}),
		} {
			_, err := r.Converge()
			expectError(t, err, want)
			expect(t, "the state after "+r.Env.ID.String(), sh(t, state), before)
		}
	})

	t.Run("a full disk changes nothing", func(t *testing.T) {
		reset(t, "cp -a /etc /run/etc; mount -t tmpfs -o size=16m full /etc; cp -a /run/etc/. /etc; ! cat /dev/zero >/etc/filler")
		defer sh(t, "umount /etc")
		_, err := declare(t, "user", "ops", nil).Converge()
		expectError(t, err, "useradd")
		if !errors.Is(err, resource.ErrUntouched) {
			t.Errorf("the error is not marked as harmless: %v", err)
		}
		sh(t, "cmp /etc/passwd /run/accounts/passwd")
	})

	t.Run("a full disk leaves no half of a home", func(t *testing.T) {
		reset(t, "mkdir -p /run/small; mount -t tmpfs -o size=64k full /run/small; ! cat /dev/zero >/run/small/filler")
		defer sh(t, "umount /run/small")
		r := declare(t, "user", "ops", fields{"home": "/run/small/ops"})
		_, err := r.Converge()
		expectError(t, err, "no space left")
		expect(t, "what is left", sh(t, "rm /run/small/filler; ls -A /run/small"), "")
		r.MustConverge()
		sh(t, "diff -r /etc/skel /run/small/ops")
	})

	t.Run("a batch hands out named ids first and removes groups last", func(t *testing.T) {
		reset(t, "groupadd -g 2000 old; useradd -g old leaver")
		for _, outcome := range conformance.ConvergeAll(
			declare(t, "group", "old", fields{"state": "absent"}), declare(t, "user", "any", nil),
			declare(t, "user", "fixed", fields{"uid": 1000}), declare(t, "user", "leaver", fields{"state": "absent"}),
		) {
			if outcome.Err != nil {
				t.Error(outcome.Err)
			}
		}
		expect(t, "the ids", sh(t, "id -u fixed; id -u any; ! getent group old"), "1000\n1001\n")
	})

	t.Run("a home outlasts its user and an undo", func(t *testing.T) {
		reset(t, "useradd -m ops; mkdir -p /srv/homes/app")
		declare(t, "user", "ops", fields{"state": "absent"}).MustConverge()
		r := declare(t, "user", "app", fields{"home": "/srv/homes/app", "remove_home": true})
		r.Capture()
		r.MustConverge()
		sh(t, "chown app /srv/homes/app")
		r.MustUndo()
		sh(t, "test -f /home/ops/.profile; test -d /srv/homes/app; ! id app")
	})

	t.Run("an earlier hash stays private", func(t *testing.T) {
		reset(t, "useradd -p '"+oldHash+"' ops")
		r := declare(t, "user", "ops", fields{"password": newHash})
		prior, err := r.Spec().(resource.Undoer).Capture(t.Context(), &r.Env, nil)
		if err != nil || strings.Contains(string(prior), oldHash) {
			t.Errorf("the record is %s, %v", prior, err)
		}
		expect(t, "the modes", sh(t, "stat -c %a "+r.Env.UndoDir+" "+privatePath(&r.Env)), "700\n600\n")
	})

	t.Run("a hash is in no command line", func(t *testing.T) {
		reset(t, `for tool in useradd usermod chpasswd; do
			printf '#!/bin/sh\necho $0 "$@" >>/run/calls; exec /usr/sbin/%s "$@"\n' $tool >/usr/local/sbin/$tool; done; chmod +x /usr/local/sbin/*`)
		defer sh(t, "rm /usr/local/sbin/*")
		r := declare(t, "user", "ops", fields{"password": oldHash})
		r.MustConverge()
		r.Redeclare(fields{"password": newHash, "locked": true})
		r.MustConverge()
		if calls, err := os.ReadFile("/run/calls"); err != nil || strings.Contains(string(calls), "$6$") {
			t.Errorf("the calls were %s, %v", calls, err)
		}
	})

	t.Run("what is planted in a home leads nowhere", func(t *testing.T) {
		for _, plant := range []string{
			"ln -s /srv/homes/private/file .ssh/authorized_keys; chown -h ops .ssh/authorized_keys",
			"ln -s /srv/homes/private/new .ssh/authorized_keys; chown -h ops .ssh/authorized_keys",
			"ln -s /srv/homes/private/file .ssh/authorized_keys",
			"ln /srv/homes/private/file .ssh/authorized_keys",
			"cp -p /srv/homes/private/file .ssh/authorized_keys",
			"rmdir .ssh; ln -s /srv/homes/private .ssh; chown -h ops .ssh",
		} {
			reset(t, "useradd -m ops; umask 077; mkdir -p /srv/homes/private; echo secret >/srv/homes/private/file; cd ~ops; install -d -o ops .ssh; "+plant)
			const state = "cd /srv/homes/private; stat -c '%n %U %a' . *; cat file"
			before := sh(t, state)
			r := declare(t, "ssh_key", "k", fields{"user": "ops", "key": publicKey(1)})
			if _, err := r.Converge(); err == nil {
				t.Errorf("no failure after: %s", plant)
			}
			r.Redeclare(fields{"user": "ops", "key": publicKey(1), "exclusive": true})
			if _, err := r.Converge(); !strings.HasPrefix(plant, "rmdir") {
				expect(t, "the exclusive file", sh(t, "runuser -u ops cat ~ops/.ssh/authorized_keys"), publicKey(1)+"\n")
			} else {
				expectError(t, err, "is not followed")
			}
			expect(t, "the private folder after "+plant, sh(t, state), before)
		}
	})

	t.Run("keys that root has copied in are handed over", func(t *testing.T) {
		reset(t, "useradd -m ops; umask 077; mkdir ~ops/.ssh; echo "+publicKey(1)+" >~ops/.ssh/authorized_keys")
		declare(t, "ssh_key", "k", fields{"user": "ops", "key": publicKey(1)}).MustConverge()
		expect(t, "the owners", sh(t, "stat -c '%U:%G %a' ~ops/.ssh ~ops/.ssh/*"), "ops:ops 700\nops:ops 600\n")
	})
}
