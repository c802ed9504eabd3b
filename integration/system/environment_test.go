//go:build system

package system

import "testing"

func TestApplyWorksWithAShortPathAndPrivateSettings(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb b 1 '' 'touch /etc/made-by-b'; `+signedDebs)
	h.WriteFile("/run/site.tend", `
		repo "own" { url = "copy:/srv/debs", suites = "./", key_source = "/tmp/good.gpg" }
		pkg "b" {}
		user "ops" {}
		firewall "site" { policy = {input = "accept"} }
		file "/etc/sudoers.d/ops" { content = "ops ALL=(ALL) ALL\n", mode = "0440", validate = ["visudo", "-cf", "{}"] }`)
	// The PATH is cron's, and the rest is what a hardened host gives root.
	h.Run(`umask 077 && mkdir /tmp/own && env -i PATH=/usr/bin:/bin TMPDIR=/tmp/own "$(command -v tend)" apply /run/site.tend`)
	expectWords(t, h, `stat -c %a /etc/made-by-b /etc/sudoers.d/ops && id -un ops && nft list tables`, "644 440 ops table inet site")
}
