//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/testkit/testhost"
)

const (
	steadySite = `
		file "/etc/app.conf" { content = "1" }
		file "/etc/systemd/system/app.service" {
			content = "[Service]\nExecStartPre=/bin/cp /etc/app.conf /run/app.loaded\nExecStart=/bin/sleep infinity\n"
		}
		service "app" { state = "running", settle = 0s, subscribe = @file["/etc/app.conf"] }
		user "deploy" { shell = "/bin/sh" }
		interface "v0" { mtu = 1400 }
		address "192.0.2.1/24" { interface = "v0" }
		route "10.1.0.0/16" { via = "192.0.2.2" }
		`
	// additions has no on_remove, so only a journal takes them back.
	additions = `
		pkg "tool" {}
		pkg "old" { state = "absent" }
		group "ops" {}
		user "newcomer" { groups = ["ops"] }
		user "byhand" { comment = "taken over", groups = ["ops"] }
		file "/etc/systemd/system/extra.service" {
			content = "[Service]\nUser=newcomer\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
			after = @user["newcomer"]
		}
		service "extra" { state = "running", enabled = true, settle = 0s }
		service "manual" { state = "stopped" }
		interface "br0" { type = "bridge" }
		address "198.51.100.1/24" { interface = "br0" }
		route "10.2.0.0/16" { via = "198.51.100.2" }
		firewall "mine" { input = [{action = "drop", protocol = "tcp", port = 23}] }
		sysctl "net.ipv4.ip_forward" { value = "1" }
		`
	hostSurvey = `dpkg-query -W -f '${Package} ${Version} ${db:Status-Abbrev}\n' | grep -E '^(tool|old) .* ii'
		sort /etc/passwd /etc/group; cat /etc/app.conf /run/app.loaded; echo
		systemctl is-active app extra manual; find /etc/systemd/system -name 'extra*'
		ip -o link | cut -d' ' -f2,4,5; ip -4 -br address; ip route; nft list ruleset; cat /proc/sys/net/ipv4/ip_forward; grep -rs forward /etc/sysctl.d/*tend*; true`
)

func TestARollbackTakesBackPackagesServicesAccountsAndNetwork(t *testing.T) {
	h := bootWithPackages(t, `deb tool 1; deb old 1; offer_debs; apt-get install -qqy old >/dev/null
		useradd -c 'by hand' byhand
		printf '[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/manual.service; systemctl daemon-reload; systemctl start manual
		echo 0 >/proc/sys/net/ipv4/ip_forward; ip link add v0 type veth peer name v1; ip link set v0 up; ip link set v1 up`)
	// With no path, it follows deploys.
	h.StartDaemonOn("--cluster-init", "--listen", "127.0.0.1:7400").Await(converged)
	deploy := func(program, flags string) (string, int) {
		h.WriteFile("/srv/site/main.tend", program)
		return h.Try("tend deploy /srv/site --yes --bake 0s " + flags)
	}
	if output, code := deploy(steadySite, ""); code != 0 {
		t.Fatal(output)
	}
	before := h.Run(hostSurvey)
	changed := strings.NewReplacer(`content = "1"`, `content = "2"`, "/bin/sh", "/bin/bash", "1400", "1300", "192.0.2.2", "192.0.2.3").Replace(steadySite) + additions
	const tookHold = `test "$(cat /run/app.loaded)" = 2 && systemctl is-active extra && ! systemctl is-active manual && id newcomer &&
		ip route | grep -q ^10.2 && nft list table inet mine && dpkg -s tool`

	if output, code := deploy(changed+`probe "sick" { run = "test ! -e /run/sick", interval = 100ms }`, "--bake 1h --no-wait"); code != 0 {
		t.Fatal(output)
	}
	h.Eventually(tookHold + " && tend deploys show 2 | grep -q baking")
	h.Run("touch /run/sick")
	h.Eventually("tend deploys show 2 | grep -q '^rolled back'")
	expectSurvey(t, h, "the automatic rollback", before)

	if output, code := deploy(changed, ""); code != 0 {
		t.Fatal(output)
	}
	h.Run(tookHold)
	plan := h.Run("tend rollback")
	for _, line := range []string{`undo       pkg["old"] cannot be undone`, `undo       user["newcomer"]`} {
		if !strings.Contains(plan, line) {
			t.Errorf("the plan lacks %s:\n%s", line, plan)
		}
	}
	expectSurvey(t, h, "tend rollback", before)
}

func expectSurvey(t *testing.T, h *testhost.Host, after, want string) {
	t.Helper()
	if got := h.Run(hostSurvey); got != want {
		h.WriteFile("/run/want", want)
		h.WriteFile("/run/got", got)
		t.Fatalf("after %s, the host differs:\n%s", after, h.Run("diff /run/want /run/got; tend status; true"))
	}
}
