//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const editsProgram = `
let sshd = "/etc/ssh/sshd_config"
setting "X11Forwarding" { path = sshd, value = false, validate = "sshd -t -f {}", on_remove = "undo" }
setting "MaxAuthTries" { path = sshd, value = 2, on_remove = "undo" }
line "no root" { path = sshd, text = "PermitRootLogin no", match = '^#?PermitRootLogin\s', on_remove = "undo" }
block "backup" { path = sshd, text = "Match User backup\n  MaxAuthTries 9\n", on_remove = "undo" }
setting "log.sizes" { path = "/etc/app/app.json", value = {max = [1, 2]}, create = true, on_remove = "undo" }
setting "log.level" { path = "/etc/app/app.json", value = "info", create = true, on_remove = "undo" }
hosts_entry "db.example.com" { ip = "192.0.2.10", aliases = ["db"], on_remove = "undo" }
`

const sshdIsHardened = `test "$(sshd -T -C user=ada | grep -cxE 'x11forwarding no|maxauthtries 2|permitrootlogin no')" = 3`

func TestEditsOfRealFiles(t *testing.T) {
	h := testhost.Boot(t)
	h.Run("mkdir -p /run/sshd; ssh-keygen -A")
	h.Run("echo '127.0.0.1 localhost' >/run/hosts; touch /etc/hosts; mount --bind /run/hosts /etc/hosts; cp /etc/ssh/sshd_config /root/")
	expectEvery(t, h.Plan(editsProgram), report.Drifted)
	expectEvery(t, h.Apply(editsProgram), report.Repaired)
	expectEvery(t, h.Apply(editsProgram), report.Kept)
	h.Run(sshdIsHardened + " && sshd -T -C user=backup | grep -x 'maxauthtries 9' && getent hosts db | grep 192.0.2.10")

	d := h.Daemon(editsProgram)
	h.Run("cp /root/sshd_config /etc/ssh/; sed -i s/info/debug/ /etc/app/app.json; echo '127.0.0.1 localhost' >/etc/hosts")
	h.Eventually(sshdIsHardened + " && grep info /etc/app/app.json && grep 192.0.2.10 /run/hosts")

	h.Run("echo 'X11Forwarding yes' >/etc/ssh/sshd_config.d/50-cloud.conf; sshd -T | grep -x 'x11forwarding yes'")
	shadowed := d.Await(func(r report.Report) bool { return entryOf(r, "setting", "X11Forwarding").Outcome == report.Failed })
	expectOutcome(t, shadowed, "setting", "X11Forwarding", report.Failed, "50-cloud.conf:1")
	h.Run("rm /etc/ssh/sshd_config.d/50-cloud.conf")
	d.Await(func(r report.Report) bool { return r.Converged })

	// The new edit has no validator of its own.
	h.Run("cp /etc/ssh/sshd_config /root/good")
	d.Offer(editsProgram + `setting "NoSuchOption" { path = sshd, value = 1 }`)
	refused := d.Await(func(r report.Report) bool { return entryOf(r, "setting", "NoSuchOption").Outcome == report.Failed })
	expectOutcome(t, refused, "setting", "NoSuchOption", report.Failed, "Bad configuration option")
	h.Run("cmp /etc/ssh/sshd_config /root/good")

	d.Load(editsProgram + `line "rival" { path = "/etc/hosts", text = "# mine" }`)
	d.Offer(editsProgram + `line "rival" { path = "/etc/hosts", match = "db", state = "absent" }`)
	lost := d.Await(func(r report.Report) bool { return entryOf(r, "line", "rival").Outcome == report.Failed })
	expectOutcome(t, lost, "line", "rival", report.Failed, `take back the edit of hosts_entry["db.example.com"]`)

	h.Run("sed -i '1i # later' /etc/ssh/sshd_config /root/sshd_config")
	d.Offer(`file "/run/done" {}`)
	d.Await(func(r report.Report) bool { return r.HeldBack > 0 })
	h.Run("tend confirm")
	h.Eventually("cmp /etc/ssh/sshd_config /root/sshd_config && test ! -e /etc/app/app.json && ! grep db /etc/hosts")
}

func TestEditsInConflictAreRefused(t *testing.T) {
	h := testhost.Boot(t)
	for program, words := range map[string]string{
		`file "/f" { content = "" }; line "a" { path = "/f", text = "a" }`:                                         "whole content",
		`setting "Port" { path = "/sshd_config", value = 1 }; setting "port" { path = "/sshd_config", value = 2 }`: "both manage setting",
		`setting "a" { path = "/f.json", value = 1 }; setting "a.b" { path = "/f.json", value = 2 }`:               "whole setting",
		`line "a" { path = "/f", text = "a", match = "^x" }; line "b" { path = "/f", text = "b", match = "^x" }`:   "both manage lines",
		`line "a" { path = "/f", text = "a" }; line "b" { path = "/f", text = "a", state = "absent" }`:             "the same text",
		`hosts_entry "a" { ip = "192.0.2.1" }; hosts_entry "b" { host = "A", ip = "192.0.2.2" }`:                   "both manage host",
		`hostname "a" {}; hostname "b" {}`: "both manage the host's name",
		`sysctl "net.ipv4.ip_forward" { value = 1 }; sysctl "net/ipv4/ip_forward" { value = 0 }`: "conflicts",
	} {
		h.WriteFile(testhost.ProgramPath, strings.ReplaceAll(program, "; ", "\n"))
		if output, code := h.Try("tend check " + testhost.ProgramPath); code != 1 || !strings.Contains(output, words) {
			t.Errorf("%s should be refused with %q, but gave %d: %s", program, words, code, output)
		}
	}
}
