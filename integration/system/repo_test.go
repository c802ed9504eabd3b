//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/model/report"
	"tend/internal/resources/pkg"
	"tend/internal/testkit/testhost"
)

// signedDebs leaves the repository's key in /tmp/good.gpg, and another in /tmp/bad.gpg.
const signedDebs = `deb a 1; index_debs; new_key good; new_key bad; gpg -u good --clearsign -o InRelease Release
	gpg --export good >/tmp/good.gpg; gpg --export bad >/tmp/bad.gpg`

func TestRepoConforms(t *testing.T) {
	t.Parallel()
	if !testhost.Inside(t) {
		return
	}
	runInside(t, signedDebs+`; gpg --armor --export good >/tmp/good.asc`)
	const source, key = "/etc/apt/sources.list.d/own.sources", "/etc/apt/keyrings/own.asc"
	subject := func(name, before string, fields conformance.Fields, want string, drifts ...string) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			runInside(t, "rm -f "+source+" "+key+"; "+before)
			s := conformance.Subject{Name: "own", Fields: fields, Want: want, Observe: func() string {
				return runInside(t, `grep -sv '^#' `+source+` || true; ! cmp -s /tmp/good.asc `+key+` || echo key`)
			}}
			for _, drift := range drifts {
				s.Drifts = append(s.Drifts, conformance.Drift{Name: drift, Do: func() { runInside(t, drift) }})
			}
			return s
		}}
	}
	const earlier = "echo '# old' >" + source + "; cp /tmp/good.asc " + key
	conformance.Run(t, conformance.Find(t, pkg.Kinds(), "repo"),
		subject("signed", ":", conformance.Fields{"url": "copy:/srv/debs", "suites": "./", "key_source": "/tmp/good.asc"},
			"Types: deb URIs: copy:/srv/debs Suites: ./ Signed-By: "+key+" key", "rm "+key, "echo 'Trusted: yes' >>"+source),
		subject("absent", earlier, conformance.Fields{"state": "absent"}, "", earlier),
	)
}

func TestRepoComesBeforePackagesAndIsProvedFirst(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, signedDebs)
	program := func(key string) string {
		return `pkg "a" {}
		repo "own" { url = "copy:/srv/debs", suites = "./", key_source = "/tmp/` + key + `.gpg" }`
	}
	r := h.Apply(program("bad"))
	expectOutcome(t, r, "repo", "own", report.Failed, "is not signed")
	expectOutcome(t, r, "pkg", "a", report.Failed, `it may come from repo["own"], which has failed`)
	// What is installed already does not depend on it.
	r = h.Apply(program("bad") + "\n" + `pkg "gnupg" {}` + "\n" + `file "/tmp/after" { after = @pkg["gnupg"] }`)
	expectOutcome(t, r, "file", "/tmp/after", report.Repaired)
	h.Run(`! ls /etc/apt/sources.list.d/own.sources`)
	h.WriteFile("/etc/apt/sources.list.d/old.list", "deb [signed-by=/tmp/good.gpg] copy:/srv/debs ./\n")
	expectOutcome(t, h.Apply(program("good")), "repo", "own", report.Failed, "Conflicting values")
	h.Run(`rm /etc/apt/sources.list.d/old.list`)
	expectEvery(t, h.Apply(program("good")), report.Repaired)
	expectEvery(t, h.Apply(program("good")), report.Kept)
	expectEvery(t, h.Apply(program("good")+"\n"+`pkg "gnupg" { before = @repo["own"] }`), report.Kept)
	expectOutcome(t, h.Apply(program("bad")), "repo", "own", report.Failed, "signature verification")
	h.Run(`apt-get update -o APT::Update::Error-Mode=any && ls /var/lib/apt/lists/_srv_apt_*`)

	// A repair needs no server, and the refresh that it could not make outlasts a crash.
	d := h.Daemon(program("good"))
	h.Run(`mv /srv/debs /srv/away; rm /etc/apt/sources.list.d/own.sources /var/lib/apt/lists/_srv_debs_*`)
	h.Eventually(`test -e /etc/apt/sources.list.d/own.sources`)
	awaitOutcome(d, "repo", "own", report.Failed)
	d.Kill()
	h.Run(`mv /srv/away /srv/debs`)
	expectOutcome(t, h.Apply(program("good")), "repo", "own", report.Repaired)
	h.Run(`ls /var/lib/apt/lists/_srv_debs_*`)
}

func TestRepoShowsNoCredentials(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1; index_debs; rm *.deb; mkdir /srv/www; mv /srv/debs /srv/www/hunter2`)
	serveFolder(h)
	repo := func(url string) string {
		return `repo "own" { url = ` + url + `, suites = "./", trusted = true }` + "\n"
	}
	for _, c := range []struct{ program, words string }{
		{repo(`"copy://ada:hunter2@/srv/none"`), "cannot refresh"},
		{repo(`secret.mark("http://127.0.0.1:8000/hunter2/none/")`), "cannot refresh"},
		{repo(`secret.mark("http://127.0.0.1:8000/hunter2/")`) + `pkg "a" {}`, "Failed to fetch http://(secret)/./a_1.deb"},
	} {
		h.WriteFile("/tmp/p.tend", c.program)
		if output, _ := h.Try(`tend plan /tmp/p.tend; tend apply /tmp/p.tend`); strings.Contains(output, "hunter2") || !strings.Contains(output, c.words) {
			t.Errorf("%s should fail with %q, and without showing the secret: %s", c.program, c.words, output)
		}
	}
}

func TestRepoWithDNF(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `set_up_rpm; build_rpm a 1; build_rpm unsigned 1; new_key good rsa2048; gpg --export good >/tmp/good.gpg
		rpmsign --define '_gpg_name good' --define '__gpg /usr/bin/gpg' --addsign /srv/rpms/noarch/a-1*.rpm; index_rpms`)
	const packages = `for name in ["a", "unsigned"] { pkg name { provider = "dnf" } }` + "\n"
	repo := func(folder string) string {
		return `repo "own" { provider = "dnf", url = "file:///srv/` + folder + `", key_source = "/tmp/good.gpg", on_remove = "undo" }`
	}
	expectOutcome(t, h.Apply(repo("none")), "repo", "own", report.Failed, "Failed to download metadata")
	r := h.Apply(packages + repo("rpms"))
	expectOutcome(t, r, "pkg", "a", report.Repaired)
	expectOutcome(t, r, "pkg", "unsigned", report.Failed, "is not signed")
	expectOutcome(t, h.Apply(`file "/tmp/other" {}`), "repo", "own", report.Undone)
	h.Run(`test ! -e /etc/yum.repos.d/own.repo && test ! -e /etc/pki/rpm-gpg/own.asc`)
}
