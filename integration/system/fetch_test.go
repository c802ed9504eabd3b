//go:build system

package system

import (
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

// serveFolder has the host serve /srv/www on its own loopback, at port 8000.
func serveFolder(h *testhost.Host) {
	h.Run(`mkdir -p /srv/www && systemd-run --quiet python3 -m http.server --bind 127.0.0.1 --directory /srv/www 8000`)
	h.Eventually(`curl -sf http://127.0.0.1:8000/`)
}

func TestFetchedFilesAreRepairedAndUndone(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	serveFolder(h)
	h.Run(`mkdir -p /tmp/app/bin && echo tool >/tmp/app/bin/tool && tar -C /tmp -czf /srv/www/app.tgz app
		git init -qb main /srv/origin && cd /srv/origin && echo one >page && git add . && git -c user.name=a -c user.email=a@b commit -qm one
		git config --system safe.directory /srv/origin/.git && git config --system --add safe.directory /srv/origin`)
	const program = `
		archive "/opt/app" { source = "/var/cache/app.tgz", strip = 1, owner = "ada", on_remove = "undo" }
		download "/var/cache/app.tgz" { url = "http://127.0.0.1:8000/app.tgz", group = "ada", on_remove = "undo" }
		git "/srv/site" { url = "/srv/origin", user = "ada", force = true, poll = 300ms, on_remove = "undo" }
		file "/run/commit" { content = @git["/srv/site"].commit }
		group "ada" {}
		user "ada" { group = "ada" }`
	plan := h.Plan(program)
	expectOutcome(t, plan, "archive", "/opt/app", report.Pending)
	expectOutcome(t, plan, "download", "/var/cache/app.tgz", report.Pending)
	expectOutcome(t, plan, "git", "/srv/site", report.Pending)
	expectEvery(t, h.Apply(program), report.Repaired)
	expectEvery(t, h.Apply(program), report.Kept)
	expectWords(t, h, `stat -c %U /opt/app /opt/app/bin /opt/app/bin/tool /srv/site/page`, "ada ada ada ada")

	d := h.Daemon(program)
	h.Run(`rm -r /var/cache/app.tgz /opt/app; echo defaced >/srv/site/page`)
	h.Eventually(`grep tool /opt/app/bin/tool && grep one /srv/site/page`)
	h.Run(`cd /srv/origin && echo two >page && git -c user.name=a -c user.email=a@b commit -qam two`)
	h.Eventually(`grep two /srv/site/page && grep $(git -C /srv/origin rev-parse HEAD) /run/commit`)
	d.Load(`file "/run/commit" { state = "absent" }`)
	h.Eventually(`test ! -e /opt/app && test ! -e /var/cache/app.tgz && test ! -e /srv/site`)
}

func TestFetchedArchivesShareAFolderWithTheirSource(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.Run(`cd /tmp && for name in a b c; do echo $name >$name && tar -cf $name.tar $name; done`)
	const program = `
		archive "a" { dest = "/opt/shared", source = "/tmp/a.tar" }
		archive "b" { dest = "/opt/shared", source = "/tmp/b.tar" }
		archive "c" { dest = "/opt/shared", source = "/opt/shared/c.tar" }
		file "/opt/shared/c.tar" { source = "/tmp/c.tar" }
		file "/opt/shared/a" { content = "mine" }
		dir "/opt/shared" { mode = "0750" }`
	expectEvery(t, h.Apply(program), report.Repaired)
	expectEvery(t, h.Apply(program), report.Kept)
	expectWords(t, h, `cd /opt/shared && cat b c a`, "b c mine")
}

func TestPurgeNeverFightsFetchedFiles(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	h.Run(`mkdir -p /srv/origin/conf && cd /srv/origin && touch page conf/sample && tar -cf /tmp/a.tar *
		git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm one`)
	const fetched = `archive "/opt/a" { source = "/tmp/a.tar" }
		git "/opt/g" { url = "/srv/origin" }
		`
	const program = fetched + `for path in ["/opt", "/opt/a/conf", "/opt/g/conf"] { dir path { purge = true } }`
	h.Apply(program)
	expectEvery(t, h.Apply(program), report.Kept)
	for _, folder := range []string{"/opt/a", "/opt/g"} {
		h.WriteFile("/tmp/p.tend", fetched+`dir "`+folder+`" { purge = true }`)
		h.Run(`tend apply /tmp/p.tend 2>&1 | grep conflicts`)
	}
	expectWords(t, h, `find /opt -type f ! -path '*/.git/*' | sort`, "/opt/a/page /opt/g/page")
}

func TestFullDiskLeavesFetchedFilesWhole(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	serveFolder(h)
	h.Run(`mkdir /small && mount -t tmpfs -o size=512k tmpfs /small && cd /srv/www && echo old >a && echo old >small && tar -cf small.tar a
		head -c 1M /dev/zero >big && echo new >a && tar -cf big.tar a big
		git init -qb small /srv/origin && cd /srv/origin && git config user.name a && git config user.email a@b
		echo old | tee a >z && git add . && git commit -qm small && git checkout -qb big
		echo new | tee a >z && yes | head -c 1M >m && git add . && git commit -qm big`)
	program := func(size string) string {
		return `download "/small/file" { url = "http://127.0.0.1:8000/` + size + `", lock = "disk" }
		git "/small/site" { url = "/srv/origin", ref = "` + size + `", lock = "disk" }
		archive "/small/app" { lock = "disk", source = "/srv/www/` + size + `.tar" }`
	}
	expectEvery(t, h.Apply(program("small")), report.Repaired)
	r := h.Apply(program("big"))
	expectOutcome(t, r, "download", "/small/file", report.Failed, "no space left")
	expectOutcome(t, r, "archive", "/small/app", report.Failed, "no space left")
	expectOutcome(t, r, "git", "/small/site", report.Failed, "unable to write file m")
	expectWords(t, h, `cd /small && find . ! -type d ! -path '*/.git/*' | sort && cat file app/a site/*`, "./app/a ./file ./site/a ./site/z old old old old")
	h.Run("mount -o remount,size=8m /small")
	expectEvery(t, h.Apply(program("big")), report.Repaired)
}

func TestDownloadTakesItsProxyFromTheEnvironment(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	serveFolder(h)
	// Asked as a proxy, the server takes the whole URL for a path.
	h.WriteFile("/srv/www/http:/origin.test/file", "proxied")
	h.WriteFile("/tmp/p.tend", `download "/tmp/file" { url = "http://origin.test/file" }`)
	expectWords(t, h, `http_proxy=http://127.0.0.1:8000 tend apply /tmp/p.tend >/dev/null 2>&1; cat /tmp/file`, "proxied")
}
