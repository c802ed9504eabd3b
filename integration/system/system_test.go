//go:build system

package system

import (
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const systemProgram = `
hostname "web1" { on_remove = "undo" }
sysctl "net.ipv4.ip_default_ttl" { value = 99, poll = 50ms, on_remove = "undo" }
cron "nightly.report" { schedule = "0 3 * * *", run = ["true"], on_remove = "undo" }
mount "/srv/my data" { device = "tmpfs", fstype = "tmpfs", options = ["noexec", "size=1%"], on_remove = "undo" }
dir "/srv/my data" { mode = "0750" }
file "/srv/my data/sub/file" { content = "on the mount" }
`

const systemIsRight = `test "$(uname -n) $(cat /etc/hostname) $(sysctl -n net.ipv4.ip_default_ttl)" = "web1 web1 99" &&
	cat /etc/cron.d/tend-nightly-report-* /etc/sysctl.d/99-tend-* && findmnt --fstab "/srv/my data" &&
	findmnt -O noexec "/srv/my data" && test "$(stat -c %a "/srv/my data")" = 750 && cat "/srv/my data/sub/file"`

func TestSystemSettings(t *testing.T) {
	h := testhost.Boot(t)
	const state = `uname -n; cat /etc/hostname /etc/fstab; sysctl net.ipv4.ip_default_ttl; ls /etc/sysctl.d; ls /etc/cron.d/tend* || findmnt -t tmpfs`
	before := h.Run(state)
	if plan := h.Plan(systemProgram); plan.Summary.Failed+plan.Summary.Kept > 0 {
		t.Fatalf("the plan should be all changes: %+v", plan)
	}
	expectEvery(t, h.Apply(systemProgram), report.Repaired)
	expectEvery(t, h.Apply(systemProgram), report.Kept)
	const unit = `/run/systemd/generator/'srv-my\x20data.mount'`
	h.Run("test -f " + unit)
	// What a boot would do with the files.
	h.Run(`umount "/srv/my data"; sysctl net.ipv4.ip_default_ttl=1; mount -a; sysctl -p /etc/sysctl.d/99-tend-*`)
	again := h.Apply(systemProgram)
	expectOutcome(t, again, "mount", "/srv/my data", report.Kept)
	expectOutcome(t, again, "sysctl", "net.ipv4.ip_default_ttl", report.Kept)

	d := h.Daemon(systemProgram)
	for _, drift := range []string{
		"hostname other", "echo other >/etc/hostname", "sysctl net.ipv4.ip_default_ttl=5", "rm /etc/sysctl.d/99-tend-* /etc/cron.d/tend-*",
		`mount -o remount,exec "/srv/my data"`, `umount "/srv/my data"`, "sed -i /my/d /etc/fstab",
	} {
		h.Run(drift)
		h.Eventually(systemIsRight)
	}
	d.Load(`file "/run/done" {}`)
	h.Run("test ! -e " + unit)
	if after := h.Run(state); after != before {
		t.Errorf("after the undo, the host is\n%s\nbut was\n%s", after, before)
	}
}

func TestMountsAreRemovedInnermostFirst(t *testing.T) {
	h := testhost.Boot(t)
	expectEvery(t, h.Apply(`
mount "/mnt/a/b" { device = "/mnt/a/source", options = "bind" }
dir "/mnt/a/source" {}
mount "/mnt/a" { device = "tmpfs", fstype = "tmpfs" }
`), report.Repaired)
	const removal = `
dir "/mnt/a" { state = "absent" }
mount "/mnt/a" { state = "absent" }
mount "/mnt/a/b" { state = "absent" }
`
	expectEvery(t, h.Apply(removal), report.Repaired)
	expectEvery(t, h.Apply(removal), report.Kept)
	h.Run("test ! -e /mnt/a && ! grep /mnt/a /etc/fstab")
}

func TestCronRunsTheCommandAsItWasWritten(t *testing.T) {
	h := testhost.Boot(t)
	h.Run("systemctl stop cron")
	expectEvery(t, h.Apply(`
cron "list 1.0" {
  schedule = "@reboot"
  user     = "nobody"
  run      = ["sh", "-c", 'printf "%s|" "$@" "$A" "$B" "$(id -un)" >/tmp/list', "sh", '50%', 'a\%b', 'c\\d', "it's", '$HOME', 'e\']
  env      = {"A": 'x # "y"', "B": " 100%"}
}
cron "script" { schedule = "@reboot", run = 'printf "%s|" a\\b "c\%" >/tmp/script' }
cron "plain" { schedule = "@reboot", run = "printf '%s|' 5% >/tmp/plain" }
`), report.Repaired)
	h.Run("rm -f /run/crond.reboot; systemctl start cron")
	h.Eventually("test -s /tmp/list -a -s /tmp/script -a -s /tmp/plain")
	const want = `50%|a\%b|c\\d|it's|$HOME|e\|x # "y"| 100%|nobody|` + `a\b|c\%|` + `5%|`
	if got := h.Run("cat /tmp/list /tmp/script /tmp/plain"); got != want {
		t.Errorf("the jobs wrote\n%s\nbut should write\n%s", got, want)
	}
}

func TestAMountFollowsNoLinkThatAUserHasPlanted(t *testing.T) {
	h := testhost.Boot(t)
	h.Run(`useradd -m ops; mkdir /srv/private /srv/busy; mount -t tmpfs x /srv/busy
		runuser -u ops -- sh -c 'cd ~ops; ln -s /srv/private a; ln -s /srv/busy b; ln -s /srv/private c'`)
	r := h.Apply(`
mount "/home/ops/a" { device = "tmpfs", fstype = "tmpfs" }
mount "/home/ops/b" { state = "absent" }
mount "/srv/shown" { device = "/home/ops/c", options = "bind" }
`)
	for _, point := range []string{"/home/ops/a", "/home/ops/b", "/srv/shown"} {
		expectOutcome(t, r, "mount", point, report.Failed, "is not followed")
	}
	h.Run("! findmnt /srv/private && findmnt /srv/busy && ! test -e /srv/shown && ! grep ops /etc/fstab")
}
