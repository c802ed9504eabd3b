//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/testkit/testhost"
)

// packaged gives a host with no tend installed, and the packages of some versions in /srv/dist.
func packaged(t *testing.T, versions ...string) *testhost.Host {
	t.Parallel()
	h := testhost.Boot(t)
	h.CopyDir("../../packaging", "/src/packaging")
	h.WriteFile("/src/LICENSE", "licence\n")
	h.Run(`cp "$(command -v tend)" /src/tend; umount "$(command -v tend)" 2>/dev/null; rm "$(command -v tend)"`)
	for _, version := range versions {
		h.Run("/src/packaging/pack /src/tend $(dpkg --print-architecture) " + version + " /srv/dist")
	}
	return h
}

const daemonPID = "systemctl show --property MainPID --value tend"

func TestPackagesInstallStartAndUpgrade(t *testing.T) {
	h := packaged(t, "1.0.0-rc1", "1.0.0")
	// The archive leaves the folders that it is unpacked into as they are.
	h.Run(`mkdir -p /opt/usr/elsewhere && cd /opt/usr && mkdir -m 555 bin && ln -s elsewhere share &&
		tar -xzf /srv/dist/tend_1.0.0_linux_*.tar.gz --strip-components 1 && bin/tend version && test -L share && [ $(stat -c %a bin) = 555 ]`)

	// With nothing configured, it is up and idle.
	h.Run("dpkg --install /srv/dist/tend_1.0.0~rc1_*.deb && dpkg --verify tend | grep -v /man/; systemctl is-enabled tend && tend status --wait 1m")
	h.Run("tend status | grep '^no program' && tend status | grep 'set program or join-file'")
	h.Run("systemd-analyze verify --man=no tend.service")

	h.WriteFile("/etc/tend/main.tend", `
file "/etc/motd" { content = "managed" }
exec "environment" { run = "env > /run/environment", creates = "/run/environment" }
if fs.exists("/run/upgrade") {
  exec "upgrade" { run = "dpkg --install /srv/dist/tend_1.0.0_*.deb && touch /run/upgraded", creates = "/run/upgraded" }
}`)
	h.WriteFile("/etc/tend/config.toml", `program = "/etc/tend/main.tend"`)
	h.Run("systemctl restart tend && tend status && tend status --wait 1m && grep managed /etc/motd")
	if environment := h.Run("cat /run/environment"); strings.Contains(environment, "NOTIFY_SOCKET") || strings.Contains(environment, "WATCHDOG") {
		t.Errorf("a command could speak for the daemon:\n%s", environment)
	}

	restartsBy := func(script string) {
		t.Helper()
		before := strings.TrimSpace(h.Run(daemonPID))
		h.Run(script)
		h.Eventually(`[ "$(` + daemonPID + `)" != ` + before + " ] && systemctl is-active tend && tend status --wait 1m")
		h.Run("echo drift > /etc/motd")
		h.Eventually("grep managed /etc/motd")
	}
	// It can upgrade itself, without cutting dpkg off.
	restartsBy("touch /run/upgrade")
	h.Run("test -e /run/upgraded && rm /run/upgrade && dpkg-query --show --showformat '${Version} ${Status}' tend | grep -x '1.0.0 install ok installed'")
	restartsBy("dpkg --install /srv/dist/tend_1.0.0_*.deb")

	h.Run("dpkg --remove tend && ! systemctl is-active tend && test -e /var/lib/tend/state.db")
	h.Run("dpkg --install /srv/dist/tend_1.0.0_*.deb && systemctl is-active tend && dpkg --purge tend")

	h.Run("rpm --install --nodeps /srv/dist/tend-1.0.0~rc1-*.rpm && systemctl is-enabled tend && tend status --wait 1m")
	restartsBy("rpm --upgrade --nodeps /srv/dist/tend-1.0.0-*.rpm")

	// A daemon that answers feeds the watchdog, and one that does not is replaced.
	h.WriteFile("/etc/systemd/system/tend.service.d/test.conf", "[Service]\nWatchdogSec=3\nWatchdogSignal=SIGKILL\nRestartSec=0\n")
	h.Run("systemctl daemon-reload && systemctl restart tend")
	const fed = "systemctl show --property WatchdogTimestampMonotonic --value tend"
	h.Eventually(`[ "$(` + daemonPID + `)" = ` + strings.TrimSpace(h.Run(daemonPID)) + ` ] && [ "$(` + fed + `)" -gt ` + strings.TrimSpace(h.Run(fed)) + " ]")
	restartsBy("kill -STOP $(" + daemonPID + ")")

	h.Run("rpm --erase tend && ! systemctl is-active tend && ! test -e /usr/bin/tend")
}

func TestCloudInitJoinsANewMachine(t *testing.T) {
	h := packaged(t, "1.0.0")
	h.Run("apt-get install --yes --no-install-recommends cloud-init")
	h.Run(`systemd-run --unit mirror python3 -m http.server --bind 127.0.0.1 --directory /srv/dist 8000`)
	h.WriteFile("/src/own.tend", "# The voter manages nothing.\n")
	h.Run("systemd-run --unit voter /src/tend run /src/own.tend --config /dev/null --state-dir /src/state --name voter --cluster-init --listen 127.0.0.1:7400")
	const voter = "/src/tend --config /dev/null --state-dir /src/state "
	h.Run(voter + "status --wait 1m && " + voter + "deploys set staging --bake 0s")
	h.WriteFile("/src/site/main.tend", `file "/etc/role" { content = host.labels["role"] }`)

	// The seed is the only source that cloud-init may try.
	h.WriteFile("/etc/cloud/cloud.cfg", "datasource_list: [NoCloud]\nnetwork: {config: disabled}\ncloud_init_modules: [write-files]\n"+
		"cloud_config_modules: [runcmd]\ncloud_final_modules: [scripts-user]\nsystem_info: {distro: debian}\n")
	h.WriteFile("/var/lib/cloud/seed/nocloud/meta-data", "instance-id: test\n")
	const userData = "/var/lib/cloud/seed/nocloud/user-data"
	h.Run("cd /srv/dist && " + voter + `cluster token --cloud-init --env staging --label "role=web: 'x'" ` +
		`--package "http://127.0.0.1:8000/$(echo *.deb)?a=1&b=2" --sha256 $(sha256sum *.deb | cut -c1-64) > ` + userData)
	h.Run("cloud-init schema --config-file " + userData)
	h.Run("cloud-init init --local && cloud-init init && cloud-init modules --mode config && cloud-init modules --mode final")

	h.Eventually(voter + "deploys nodes | grep testhost.*staging")
	h.Run("tend status --wait 1m && ! test -e /var/lib/tend/converged")
	h.Run(voter + "deploy /src/site --env staging --yes")
	h.Eventually("test -e /var/lib/tend/converged")
	h.Run(`grep -Fx "web: 'x'" /etc/role && [ $(stat -c %a /etc/tend/join-token) = 600 ] && ` + voter + "cluster tokens | grep '1 of 1 *no'")
}
