//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

func TestWebServerExample(t *testing.T) {
	const (
		program  = "/srv/control"
		hostData = program + "/data/host/testhost.yaml"
		config   = "/etc/nginx/nginx.conf"
		serves   = "curl -fsS http://127.0.0.1/ | grep -q 'Served by testhost'"
	)
	h := testhost.Boot(t)
	h.CopyDir("../../examples/webserver", program)
	key, login := newLoginKey(h, "admin")
	ownKey := "admins: {ops: {keys: ['" + key + "']}}\n"
	h.WriteFile(hostData, ownKey)

	plan := h.Tend("plan", program)
	if s := plan.Summary; s.Failed+s.Blocked+s.Held > 0 {
		t.Fatalf("the plan for a bare host has failures: %+v", plan)
	}
	expectOutcome(t, plan, "pkg", "nginx", report.Drifted)
	expectOutcome(t, plan, "service", "nginx", report.Pending)
	expectOutcome(t, plan, "ssh_key", "ops", report.Pending)
	h.Run("! dpkg -s nginx && ! id ops")

	if r := h.Tend("apply", program); r.Summary.Repaired+r.Summary.Kept != len(r.Resources) {
		t.Fatalf("one pass did not converge: %+v", r)
	}
	h.Run(serves)
	h.Run(`sshd -T | grep -qx 'passwordauthentication no' && test "$(sysctl -n net.core.somaxconn)" = 8192`)
	h.Run(`test "$(` + login + ` sudo -n id -u)" = 0`)
	expectEvery(t, h.Tend("apply", program), report.Kept)

	d := h.StartDaemonOn(program)
	converged := func(r report.Report) bool { return r.Converged }
	d.Await(converged)
	h.Run("cp " + config + " /root/good.conf")
	const isGood = "cmp /root/good.conf " + config
	ids := strings.TrimSpace(h.Run("id ops"))
	for _, c := range []struct{ damage, mended string }{
		// The stop reports a failure if the start overtakes it.
		{"cp /run/nginx.pid /root && { systemctl stop nginx || true; }", "systemctl is-active nginx && ! cmp /run/nginx.pid /root/nginx.pid"},
		{"apt-get purge --yes nginx nginx-common", "dpkg -s nginx | grep -q 'ok installed' && " + isGood},
		{"sed -i 's/listen 80/listen 81/' " + config, isGood},
		{"userdel --force --remove ops", `test "$(` + login + ` id)" = '` + ids + `'`},
	} {
		h.Run(c.damage)
		h.Eventually(c.mended + " && " + serves)
		d.Await(converged)
	}

	h.WriteFile(hostData, ownKey+"site: {max_body_size: lots}\n")
	r := d.Await(func(r report.Report) bool { return entryOf(r, "file", config).Outcome == report.Failed })
	expectOutcome(t, r, "file", config, report.Failed, "client_max_body_size")
	h.Run(isGood + " && " + serves)

	h.WriteFile(hostData, ownKey+"site: {port: 8080}\n")
	h.Eventually("curl -fsS http://127.0.0.1:8080/ | grep -q 'It works'")
	d.Await(converged)
	d.Stop()
}
