//go:build system

package system

import (
	"os/exec"
	"strings"
	"testing"

	"tend/internal/testkit/testhost"
)

// packageTools are shell functions that build tiny packages, and repositories of them.
//
//	deb NAME VERSION [CONTROL-LINES [POSTINST]]    into /srv/debs, which index_debs then indexes
//	build_rpm NAME VERSION [SPEC-LINES]            into /srv/rpms, which index_rpms then indexes
const packageTools = `set -e
deb() {
	root=$(mktemp -d) && chmod 755 "$root" && mkdir -p "$root/DEBIAN" "$root/etc" /srv/debs
	printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: t <t@example.com>\nDescription: t\n${3:+$3\n}" >"$root/DEBIAN/control"
	echo "$2" >"$root/etc/$1.conf" && echo "/etc/$1.conf" >"$root/DEBIAN/conffiles"
	[ -z "${4:-}" ] || printf '#!/bin/sh\n%s\n' "$4" | install -m 755 /dev/stdin "$root/DEBIAN/postinst"
	dpkg-deb -Znone --build "$root" "/srv/debs/$1_$2.deb" >/dev/null
}
index_debs() {
	cd /srv/debs && rm -f Release InRelease && apt-ftparchive packages . >Packages 2>/dev/null
	apt-ftparchive release . >/tmp/Release && mv /tmp/Release .
}
offer_debs() { index_debs && echo 'deb [trusted=yes] copy:/srv/debs ./' >/etc/apt/sources.list && apt-get update -qq; }
build_rpm() {
	printf "Name: $1\nVersion: $2\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n${3:-}\n%%description\nt\n%%files\n" >/tmp/t.spec
	rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' --define '__spec_install_post %nil' /tmp/t.spec >/dev/null
}
index_rpms() { createrepo_c --quiet /srv/rpms; }
set_up_rpm() {
	rm /etc/dnf/plugins/local.conf # Debian turns this plugin on, with a repository that no key fits.
	mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d && echo 12 >/etc/dnf/vars/releasever
	printf '%s\n' '%_dbpath /var/lib/rpm' '%_dbpath_rebuild /var/lib/rpm' >/etc/rpm/macros && rpmdb --initdb
}
offer_rpms() { index_rpms && printf '[local]\nname=local\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo; }
new_key() { gpg --batch --quiet --passphrase '' --quick-generate-key "$1" "${2:-ed25519}" sign 2>/dev/null; }
`

// debStates spells packages as in "a=1:ii b=:un", with dpkg's letters for their state.
func debStates(names ...string) string {
	return `for p in ` + strings.Join(names, " ") + `; do dpkg-query -W -f '${Package}=${Version}:${db:Status-Abbrev}' $p 2>/dev/null || printf "$p=:un "; done`
}

func expectDebs(t *testing.T, h *testhost.Host, want string) {
	t.Helper()
	var names []string
	for word := range strings.FieldsSeq(want) {
		name, _, _ := strings.Cut(word, "=")
		names = append(names, name)
	}
	expectWords(t, h, debStates(names...), want)
}

func bootWithPackages(t testing.TB, script string) *testhost.Host {
	h := testhost.Boot(t)
	h.Run(packageTools + script)
	return h
}

// runInside runs a script for a test that is itself on a host.
func runInside(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("sh", "-c", packageTools+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}
