//go:build system

package system

import (
	"fmt"
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

// newLoginKey makes a key pair on the host, and gives the public line and a script that logs in with it as ops.
func newLoginKey(h *testhost.Host, name string) (public, login string) {
	public = h.Run(fmt.Sprintf("ssh-keygen -q -t ed25519 -N '' -C %[1]s -f /root/%[1]s && cat /root/%[1]s.pub", name))
	return strings.TrimSpace(public), fmt.Sprintf("ssh -q -i /root/%s -o BatchMode=yes -o StrictHostKeyChecking=no ops@127.0.0.1", name)
}

func TestAccountsConvergeInOnePassWithNoStatedEdges(t *testing.T) {
	h := testhost.Boot(t)
	key, login := newLoginKey(h, "first")
	program := fmt.Sprintf(`
		ssh_key "ops" { user = "ops", key = %q, options = ['command=echo "forced, $USER"'] }
		file "/home/ops/notes/todo" { content = "" }
		line "editor" { path = "/home/ops/.bashrc", text = "export EDITOR=vi" }

		# Each side names the other.
		user "ops" { groups = ["deploy"], password = hash.sha512_crypt(secret.password("ops")) }
		group "deploy" { members = ["ops", "app", "ci"], exclusive = true }
		user "ci" { group = "deploy" }

		# The home, and the folder above it, belong to the user.
		user "app" { system = true, home = "/srv/app/home" }
		dir "/srv/app" { owner = "app", group = "app" }
		dir "/srv/app/home" { owner = "app", mode = "0750" }

		user "web" {}
		group "web" { gid = 2500, members = ["web"] }
	`, key)

	if plan := h.Plan(program); plan.Summary.Drifted+plan.Summary.Pending != len(plan.Resources) {
		t.Fatalf("on a bare host, all should be drifted or pending: %+v", plan)
	}
	expectEvery(t, h.Apply(program), report.Repaired)
	expectEvery(t, h.Apply(program), report.Kept)
	h.Run(`test "$(id -Gn app) $(id -Gn ci) $(id -g web) $(stat -c %U /home/ops /home/ops/.profile | uniq)" = "app deploy deploy 2500 ops"`)
	h.Run(`test "$(` + login + ` true)" = "forced, ops"`)

	h.Apply(`user "web" { state = "absent" }, group "web" {}, group "deploy" { state = "absent" }, user "ci" { state = "absent" }`)
	h.Run("getent group web && ! getent group deploy && ! id web && ! id ci && test -d /home/web")
}

func TestAccountsAreRepairedWithoutPolling(t *testing.T) {
	h := testhost.Boot(t)
	first, _ := newLoginKey(h, "first")
	second, _ := newLoginKey(h, "second")
	program := func(key string) string {
		return fmt.Sprintf(`
			group "deploy" { on_remove = "undo" }
			user "ops" { groups = "deploy", on_remove = "undo" }
			ssh_key "ops" { user = "ops", key = %q, on_remove = "undo" }
		`, key)
	}
	d := h.Daemon(program(first))
	ids := h.Run("id ops")
	for _, damage := range []string{
		"mv /home/ops/.ssh /tmp",
		"gpasswd -d ops deploy",
		"groupdel deploy",
		"useradd -u 3000 later && userdel -r ops",
		"usermod -m -d /srv/moved ops",
		": >/srv/moved/.ssh/authorized_keys",
		"mv /srv/moved /srv/aside",
	} {
		h.Run(damage)
		h.Eventually(fmt.Sprintf(`test "$(id ops)" = %q && test -f ~ops/.profile && grep -q first ~ops/.ssh/authorized_keys`, strings.TrimSpace(ids)))
	}

	for range 5 {
		h.Try("userdel -r ops")
		h.Eventually("grep -q first ~ops/.ssh/authorized_keys")
	}
	if strings.Contains(d.Log(), "failed ssh_key") {
		t.Error("the key should have waited for its user")
	}

	d.Load(program(second))
	h.Run("grep -q second ~ops/.ssh/authorized_keys && ! grep -q first ~ops/.ssh/authorized_keys")
	d.Load(`dir "/srv" {}`)
	h.Eventually("! id ops && ! getent group deploy && test -d /srv/moved && ! test -e /srv/moved/.ssh")
	d.Stop()
}

func TestAHalfFinishedEditOfAccountsIsNotDrift(t *testing.T) {
	h := testhost.Boot(t)
	h.Run("useradd -m -G sudo ops")
	d := h.Daemon(`
		user "ops" { groups = "sudo" }
		file "/run/marker" {}
	`)
	// While vipw holds the lock, its editor takes the membership away, and puts it back once the daemon has had the event.
	h.WriteFile("/root/editor", `#!/bin/sh
		sed -i '/^sudo:/s/ops$//' /etc/group
		rm /run/marker
		until test -e /run/marker; do :; done
		sed -i '/^sudo:/s/$/ops/' /etc/group
	`)
	h.Run("chmod +x /root/editor && EDITOR=/root/editor vipw")
	if ops := entryOf(d.Await(func(r report.Report) bool { return r.Converged }), "user", "ops"); ops.Repairs+ops.Failures > 0 {
		t.Errorf("the daemon acted on the edit: %+v", ops)
	}
}

func TestABadAccountFailsAlone(t *testing.T) {
	h := testhost.Boot(t)
	const hash = "$6$salt$neverShownNeverShownNeverShown"
	r := h.Apply(`
		user "clash" { uid = 1, password = '` + hash + `' }
		file "/srv/clash" { owner = "clash" }
		user "lost" { groups = "nowhere" }
		group "typo" { members = "nobdoy" }
		group "sudo" { members = [], exclusive = true }
		user "uninvited" { groups = "sudo" }
		user "loner" { groups = [], exclusive = true }
		group "club" { members = "loner" }
		user "fine" { password = '` + hash + `' }
	`)
	expectOutcome(t, r, "user", "clash", report.Failed, "UID 1 is not unique")
	expectOutcome(t, r, "file", "/srv/clash", report.Blocked)
	expectOutcome(t, r, "user", "lost", report.Failed, `"nowhere" does not exist`)
	expectOutcome(t, r, "group", "typo", report.Failed, `"nobdoy" does not exist`)
	expectOutcome(t, r, "user", "uninvited", report.Failed, `group["sudo"] is exclusive and does not list "uninvited"`)
	expectOutcome(t, r, "group", "club", report.Failed, `user["loner"] is exclusive and does not list "club"`)
	expectOutcome(t, r, "user", "fine", report.Repaired)
	h.Run("! id clash && ! id lost && ! getent group typo && grep -q neverShown /etc/shadow && ! grep -r neverShown /var/lib/tend")
	if text := fmt.Sprintf("%+v", r); strings.Contains(text, "neverShown") {
		t.Errorf("the report shows the hash: %s", text)
	}
}
