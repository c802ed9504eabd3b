//go:build system

package system

import "testing"

func TestApplyWorksInTheEnvironmentOfCron(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1 '' 'touch /etc/made-by-a'; offer_debs`)
	h.WriteFile("/run/site.tend", `
		pkg "a" {}
		user "ops" {}
		firewall "site" { policy = {input = "accept"} }
		file "/etc/sudoers.d/ops" { content = "ops ALL=(ALL) ALL\n", mode = "0440", validate = ["visudo", "-cf", "{}"] }`)
	h.Run(`umask 077 && env -i PATH=/usr/bin:/bin "$(command -v tend)" apply /run/site.tend`)
	expectWords(t, h, `stat -c %a /etc/made-by-a /etc/sudoers.d/ops && id -un ops && nft list tables`, "644 440 ops table inet site")
}
