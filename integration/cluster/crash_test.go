package cluster

import (
	"testing"

	"tend/internal/model/deploy"
)

func TestACatchUpThatWasKilledCanStillBeRolledBack(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.follows = true
	voter := l.found("voter")
	web := l.join("web")
	voter.awaitReports(func(deploy.Report) bool { return true })
	voter.wantRun(voter.deploy(site("1")), deploy.Applied, "")
	web.stop()
	voter.write("go", "")
	voter.wantRun(voter.deploy(site("2")+`
		exec "wait" { run = "echo >began; until [ -e go ] || [ ! -e began ]; do sleep 0.02; done", cwd = vars.root, creates = "${vars.root}/go" }
		file "${vars.root}/novelty" { content = "new", after = @exec["wait"] }`), deploy.Applied, "")

	web.launch().awaitContent("began", "\n")
	web.kill()
	web.write("go", "")
	web.start().awaitContent("novelty", "new")
	web.converged()
	voter.awaitReports(func(deploy.Report) bool { return true })
	voter.tend("rollback")
	web.awaitContent("version", "1")
	web.converged()
	web.wantNo("novelty", web)
}
