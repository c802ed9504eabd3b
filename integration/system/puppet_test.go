//go:build system

package system

import (
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/testkit/testhost"
)

const (
	puppetFlags = " --modulepath /opt/site/modules --color false "

	puppetBeforehand = `
mkdir -p /srv/app/sites/stray /srv/app/old/deep /srv/origin/sub
echo stray >/srv/app/sites/stray.conf
echo kept >/srv/app/kept
echo leaf >/srv/origin/sub/leaf
ln -s nowhere /srv/app/stale`

	puppetSurvey = `
cat /var/log/trail
find /srv/app /home /etc/systemd/system/app.service -printf '%p %y %m %u:%g %l\n' | sort
find /srv/app -type f -exec md5sum {} + | sort
cat /etc/passwd /etc/group
cut -d: -f1,2,8 /etc/shadow
systemctl is-active app; systemctl is-enabled app`
)

func TestAnImportedCatalogLeavesWhatPuppetDoes(t *testing.T) {
	t.Parallel()
	byPuppet, byTend := testhost.BootBare(t), testhost.Boot(t)
	for _, h := range []*testhost.Host{byPuppet, byTend} {
		h.CopyDir("testdata/puppet", "/opt/site")
		h.Run(puppetBeforehand)
	}
	byTend.WriteFile("/etc/tend-secrets/file-srv-app-token.content", "hunter2")
	byTend.WriteFile("/etc/tend-secrets/user-homeless.password", "$6$salt$hunter2hunter2\n")

	for round, refreshes := range []string{"check blog\ncheck shop\n", "check blog\n"} {
		puppet := "FACTER_release=" + string(rune('1'+round)) + " puppet "
		var applying sync.WaitGroup
		var log string
		var code int
		applying.Go(func() {
			log, code = byPuppet.Try(puppet + "apply --detailed-exitcodes" + puppetFlags + "/opt/site/site.pp")
		})
		t.Cleanup(applying.Wait)

		// This leaves Puppet's log in front of the JSON.
		byTend.Run(puppet + "catalog compile" + puppetFlags + "--manifest /opt/site/site.pp --render-as rich_data_json >/opt/catalog.json")
		notes := byTend.Run("tend import puppet --modules /opt/site/modules /opt/catalog.json >/opt/main.tend && tend fmt --check /opt/main.tend")
		program := byTend.Run("cat /opt/main.tend")
		if strings.Contains(notes+program, "hunter2") {
			t.Errorf("a sensitive value shows:\n%s%s", notes, program)
		}
		if !strings.Contains(notes, "not translated: Gadget[between] (/opt/site/site.pp:") || !strings.Contains(notes, ", 1 not translated") {
			t.Errorf("only the gadget should be left out:\n%s", notes)
		}
		outcome, _ := byTend.Try("tend apply /opt/main.tend")
		if applying.Wait(); code != 2 {
			t.Fatalf("puppet apply gave %d:\n%s", code, log)
		}
		want, got := byPuppet.Run(puppetSurvey), byTend.Run(puppetSurvey)
		if got != want || strings.Contains(outcome, "failed") {
			t.Fatalf("run %d:\n%s\n%s\n%s\n%s", round+1, udiff.Unified("puppet", "tend", want, got), outcome, program, log)
		}
		for _, ran := range []string{refreshes, "service\n", "unguarded\nunguarded\n", "main\nother\n", "through\n"} {
			if !strings.Contains(got, ran) {
				t.Errorf("run %d should have left %q:\n%s", round+1, ran, got)
			}
		}
		for _, h := range []*testhost.Host{byPuppet, byTend} {
			h.Run(": >/var/log/trail")
		}
	}

	byTend.Run("ln -sf /etc/hostname /srv/app/kept")
	if outcome, code := byTend.Try("tend apply /opt/main.tend"); code == 0 || byTend.Run("readlink /srv/app/kept") != "/etc/hostname\n" {
		t.Errorf("ensure => present should leave a link alone, and fail:\n%s", outcome)
	}
}
