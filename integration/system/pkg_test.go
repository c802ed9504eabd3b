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

func TestPkgConforms(t *testing.T) {
	t.Parallel()
	if !testhost.Inside(t) {
		return
	}
	runInside(t, `deb a 1; deb a 2; offer_debs`)
	const purge, old = `dpkg --force-hold --purge a`, `dpkg --force-hold -i /srv/debs/a_1.deb`
	subject := func(name, before string, fields conformance.Fields, want string, drifts ...string) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			runInside(t, purge+"; "+before)
			s := conformance.Subject{Name: "a", Fields: fields, Want: want, Observe: func() string {
				return runInside(t, debStates("a")+` | sed 's/.*:[a-z][nc] /none/'`)
			}}
			for _, drift := range drifts {
				s.Drifts = append(s.Drifts, conformance.Drift{Name: drift, Do: func() { runInside(t, drift) }})
			}
			return s
		}}
	}
	conformance.Run(t, conformance.Find(t, pkg.Kinds(), "pkg"),
		subject("held", ":", conformance.Fields{"version": "1", "held": true}, "a=1:hi", `apt-mark unhold a`, `dpkg -i /srv/debs/a_2.deb`, purge),
		subject("latest", old, conformance.Fields{"state": "latest"}, "a=2:ii", old),
		subject("absent", old, conformance.Fields{"state": "absent", "provider": "apt"}, "none", old),
	)
}

func TestPackagesShareATransactionAndFailAlone(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1; deb b 1; deb axb 1; deb needy 1 'Depends: nothing'; deb broken 1 '' 'echo out of luck; exit 1'
		deb c 1; offer_debs; rm /var/lib/apt/lists/*_*; : >/var/log/apt/history.log`)
	const program = `
		for name in ["a", "a.b", "needy", "b"] { pkg name {} }
		file "/tmp/after-a" { after = @pkg["a"] }
		file "/tmp/after-unknown" { after = @pkg["a.b"] }`
	expectOutcome(t, h.Plan(program), "pkg", "a", report.Drifted)
	h.Run(`! ls /var/lib/apt/lists/*_Packages*`)
	r := h.Apply(program)
	expectOutcome(t, r, "pkg", "a.b", report.Failed, "Unable to locate package a.b")
	expectOutcome(t, r, "pkg", "needy", report.Failed, "Depends: nothing")
	expectOutcome(t, r, "file", "/tmp/after-a", report.Repaired)
	expectOutcome(t, r, "file", "/tmp/after-unknown", report.Blocked)
	expectDebs(t, h, "a=1:ii b=1:ii axb=:un")
	expectWords(t, h, `grep -c Start-Date /var/log/apt/history.log`, "1")

	r = h.Apply(`pkg "broken" {}
		pkg "c" {}`)
	expectOutcome(t, r, "pkg", "broken", report.Failed, "out of luck")
	expectOutcome(t, r, "pkg", "c", report.Repaired)
	expectEvery(t, h.Apply(`pkg "broken" { state = "purged" }`), report.Repaired)
	expectDebs(t, h, "broken=:un")
}

func TestPackageUpgradesRespectLocalChoices(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1; deb held 1; deb moved 1; offer_debs; apt-get install -y a held; apt-mark hold held
		echo mine >/etc/a.conf; rm /srv/debs/moved_1.deb; deb a 2; deb held 2; deb moved 2; index_debs`)
	// The index still names a file that the mirror has dropped.
	expectEvery(t, h.Apply(`pkg "moved" {}`), report.Repaired)
	h.Run(packageTools + `deb a 3; index_debs`)
	const program = `pkg "a" { state = "latest", index_age = 1s }
		pkg "held" { state = "latest" }`
	h.Run(`find /var/lib/tend -name '*.refreshed' -exec touch -d yesterday {} +`)
	r := h.Apply(program)
	expectOutcome(t, r, "pkg", "held", report.Kept)
	expectDebs(t, h, "a=3:ii held=1:hi moved=2:ii")
	expectWords(t, h, `cat /etc/a.conf`, "mine")
	expectOutcome(t, h.Apply(`pkg "held" { state = "absent" }`), "pkg", "held", report.Failed, "is held")
	expectOutcome(t, h.Apply(`pkg "held" { version = "9", held = true }`), "pkg", "held", report.Failed, "Version '9'")
	expectDebs(t, h, "held=1:hi")
}

func TestPackageRemovalSparesWhatIsDeclaredOrEssential(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb lib 1; deb app 1 'Depends: lib'; deb rival 1 'Conflicts: app'; deb footing 1; deb vital 1 'Depends: footing\nProtected: yes'
		deb stand-in 1 'Provides: real, virtual'; deb real 1; offer_debs; apt-get install -y app vital stand-in`)
	const removal = `pkg "lib" { state = "absent" }` + "\n"
	if changes := entryOf(h.Plan(removal), "pkg", "lib").Changes; len(changes) != 2 || changes[1].To != "app" {
		t.Errorf("the plan should name the package that would go too: %+v", changes)
	}
	expectOutcome(t, h.Plan(removal+`pkg "app" {}`), "pkg", "lib", report.Failed, "would remove app")
	r := h.Apply(`
		pkg "lib" { state = "absent" }
		pkg "rival" {}
		pkg "app" { after = @pkg["lib"] }
		pkg "footing" { state = "purged" }
		pkg "real" {}
		pkg "virtual" {}`)
	expectOutcome(t, r, "pkg", "lib", report.Failed, "would remove app, which the program declares")
	expectOutcome(t, r, "pkg", "rival", report.Failed, "would remove app")
	expectOutcome(t, r, "pkg", "footing", report.Failed, "vital")
	expectOutcome(t, h.Apply(`pkg "vital" { state = "absent" }`), "pkg", "vital", report.Failed, "essential")
	expectOutcome(t, r, "pkg", "virtual", report.Kept)
	expectDebs(t, h, "lib=1:ii app=1:ii vital=1:ii real=1:ii")
	if log := h.Run(`echo 'pkg "lib" { state = "absent" }' >/tmp/p.tend && tend apply /tmp/p.tend`); !strings.Contains(log, "app") {
		t.Errorf("the log should name the package that went too: %s", log)
	}
	expectDebs(t, h, "lib=1:rc app=1:rc")
}

// gatedPostinst stays in the middle of a transaction until /tmp/go exists.
const gatedPostinst = `'touch /tmp/inside; until [ -e /tmp/go ]; do sleep 0.02; done; echo through'`

func TestPackageDaemonWaitsForOthersAndRepairs(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1; deb b 1; deb slow 1 '' `+gatedPostinst+`; offer_debs`)
	d := h.Daemon(`pkg "a" { on_remove = "undo" }`)
	h.Run(`apt-get install -y a- slow </dev/null >/dev/null 2>&1 &`)
	h.Eventually(`test -e /tmp/inside`)
	h.WriteFile("/tmp/b.tend", `pkg "b" { lock_timeout = 50ms }`)
	expectOutcome(t, h.Tend("apply", "--state-dir", "/tmp/other", "/tmp/b.tend"), "pkg", "b", report.Failed, "still locked by process", "apt-get")
	expectDebs(t, h, "a=1:rc")
	h.Run(`touch /tmp/go`)
	h.Eventually(debStates("a", "slow") + ` | grep 'a=1:ii slow=1:ii'`)
	awaitConverged(d)
	if strings.Contains(d.Log(), "fail") {
		t.Error("waiting for the lock should not have been a failure")
	}
	d.Load(`pkg "b" {}`)
	h.Eventually(debStates("a", "b") + ` | grep 'a=1:rc b=1:ii'`)
}

func TestPackageTransactionOutlastsAStopAndRecoversFromACrash(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `deb a 1; deb lib 1; deb app 1 'Depends: lib'; deb slow 1 '' `+gatedPostinst+`; offer_debs`)
	d := h.StartDaemon(`pkg "slow" {}`)
	h.Eventually(`test -e /tmp/inside`)
	// The transaction takes longer than the two seconds that the engine gives other work.
	h.Run(`(sleep 2.5; touch /tmp/go) >/dev/null 2>&1 &`)
	d.Stop()
	expectDebs(t, h, "slow=1:ii")

	h.Run(`dpkg --purge slow && rm /tmp/go /tmp/inside`)
	d = h.StartDaemon(`pkg "slow" {}`)
	h.Eventually(`test -e /tmp/inside`)
	d.Kill()
	h.Run(`touch /tmp/go`)
	h.Eventually(debStates("slow") + ` | grep slow=1:ii && ! pgrep -x apt-get`)

	h.Run(`dpkg --purge slow && rm /tmp/go /tmp/inside; setsid sh -c 'echo $$ >/tmp/pid; exec dpkg -i /srv/debs/slow_1.deb' >/dev/null 2>&1 &`)
	h.Eventually(`test -e /tmp/inside`)
	h.Run(`kill -s KILL -- -$(cat /tmp/pid); touch /tmp/go; ls /var/lib/dpkg/updates/0*`)
	expectEvery(t, h.Apply(`pkg "a" {}
		pkg "slow" {}`), report.Repaired)
	h.Run(`sed -i '/^Package: a$/,/^$/s/install ok installed/install reinstreq half-installed/' /var/lib/dpkg/status`)
	expectEvery(t, h.Apply(`pkg "a" {}`), report.Repaired)
	h.Run(`dpkg --unpack /srv/debs/app_1.deb`)
	expectEvery(t, h.Apply(`pkg "app" {}`), report.Repaired)
	expectDebs(t, h, "a=1:ii slow=1:ii app=1:ii lib=1:ii")
}

func TestPackagesWithDNF(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `set_up_rpm; build_rpm lib 1; build_rpm lib 2; build_rpm app 1 'Requires: lib\nProvides: virtual'; offer_rpms`)
	const installed = `rpm -qa --qf '%{NAME}-%{VERSION}\n' | sort`
	const app = `pkg "app" { provider = "dnf", on_remove = "undo" }` + "\n"
	r := h.Apply(app + `pkg "lib" { provider = "dnf", version = "1" }
		pkg "unknown" { provider = "dnf" }`)
	expectOutcome(t, r, "pkg", "unknown", report.Failed, " match")
	expectWords(t, h, installed, "app-1 lib-1")
	r = h.Apply(app + `pkg "lib" { provider = "dnf", state = "absent" }
		pkg "virtual" { provider = "dnf" }`)
	expectOutcome(t, r, "pkg", "lib", report.Failed, "would remove app")
	expectOutcome(t, r, "pkg", "virtual", report.Kept)

	d := h.Daemon(app + `pkg "lib" { provider = "dnf", state = "latest" }`)
	expectWords(t, h, installed, "app-1 lib-2")
	h.Run(`rpm -e app`)
	h.Eventually(`rpm -q app`)
	d.Load(`pkg "lib" { provider = "dnf", version = "1-1" }`)
	h.Eventually(`test "$(echo $(` + installed + `))" = lib-1`)
}

func TestDNFSparesWhatIsDeclared(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `set_up_rpm; build_rpm lib 1; build_rpm app 1 'Requires: lib'; build_rpm old 1; offer_rpms; rpm -i /srv/rpms/noarch/*.rpm
		build_rpm new 1 'Obsoletes: old'; index_rpms`)
	r := h.Apply(`for name in ["old", "new", "app.noarch"] { pkg name { provider = "dnf" } }
		pkg "lib" { provider = "dnf", state = "absent" }`)
	expectOutcome(t, r, "pkg", "new", report.Failed, "would remove old")
	expectOutcome(t, r, "pkg", "lib", report.Failed, "would remove app")
	expectWords(t, h, `rpm -qa --qf '%{NAME}\n' | sort`, "app lib old")
}

func TestPackageHoldsWithDNF(t *testing.T) {
	t.Parallel()
	h := bootWithPackages(t, `set_up_rpm; build_rpm lib 1; build_rpm lib 2; offer_rpms; rpm -i /srv/rpms/noarch/lib-1-1.noarch.rpm`)
	// dnf 4 lists a hold as lib-0:1-1.*, and dnf 5 as evr = 1-1.
	const held = `dnf --quiet versionlock list 2>&1 | grep -oP '(lib-0:|evr = )\K[0-9]-1'`
	const state = "rpm -q lib; " + held
	d := h.Daemon(`pkg "lib" { provider = "dnf", held = true }`)
	h.Run("dnf versionlock clear")
	h.Eventually(held)
	d.Stop()
	expectOutcome(t, h.Apply(`pkg "lib" { provider = "dnf", state = "absent" }`), "pkg", "lib", report.Failed, "is held")
	expectWords(t, h, state, "lib-1-1.noarch 1-1")
	expectEvery(t, h.Apply(`pkg "lib.noarch" { provider = "dnf", version = "2", held = true }`), report.Repaired)
	expectWords(t, h, state, "lib-2-1.noarch 2-1")
}
