package releases

import (
	"strconv"
	"testing"

	"tend/internal/observe/feeds/feedtest"
)

func TestALoneNodeGoesOnFromItsStateFolder(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		n, hook := unpacked(t, fixtures, "lone"), feedtest.NewWebhook(t)
		n.sh(`
			cp -R "$1/nodes" "$1/programs" ..
			tend history --verify
			tend history --json --outcome repaired file "$PWD/host/motd" | grep -q '"cause":"drift"'
			mkdir kept
			mv host/password host/key.pub host/output host/term kept
			touch host/ready`, fixtures)
		stop := n.start("../nodes/lasting.tend", "--config", "../nodes/lone.toml", "--webhook-url", hook.URL, "--webhook-secret-file", hook.SecretFile)

		t.Log("the refresh that was owed fires")
		n.awaitContent("host/fired", "fired\n")
		t.Log("what has left the program is undone")
		n.await(`
			for name in $(ls before); do diff -r before/$name host/$name; done
			test "$(stat -c %a host/motd) $(readlink host/link)" = "640 motd"
			for name in new jobs unpacked; do test ! -e host/$name; done`)
		t.Log("secrets and outputs are remembered, terms rise, and the pause and the token hold")
		n.await(`
			for name in password key.pub output; do cmp kept/$name host/$name; done
			test "$(cat host/runs)" = ran
			test "$(cat host/term)" -gt "$(cat kept/term)"
			tend why --json file "$PWD/host/paused" | grep -q '"outcome": "drifted"'
			tend api token list | grep -q dashboard`)
		n.awaitContent("host/paused", "by hand\n")

		t.Log("the feed goes on from its cursor")
		hook.AwaitEvent(func(feedtest.Event) bool { return true })
		if first, want := strconv.FormatUint(hook.Events()[0].Seq-1, 10), n.sh("cat delivered"); first != want {
			t.Errorf("the feed goes on after event %s, and had sent all up to %s", first, want)
		}
		stop()
		n.sh("tend history --verify; test ! -e state/damaged")
	})
}

func TestAMemberRunsFromWhatItKnewWithNoVoter(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		n := unpacked(t, fixtures, "member")
		n.sh("rm host/release host/weights")
		n.start("--history-age", "36500d")
		n.awaitTheDeploy()
		n.await(`tend why --json file "$PWD/host/paused" | grep -q '"outcome": "drifted"'`)
		n.awaitContent("host/paused", "by hand\n")
		n.sh("test ! -e state/damaged")
	})
}

// awaitTheDeploy waits for the second revision, and for the export and the share that it reads.
func (n node) awaitTheDeploy() {
	n.Helper()
	n.awaitContent("host/release", "second\n")
	n.awaitContent("host/weights", `{"voter":10}`)
	n.awaitContent("../collected/backend", "server voter\n")
}

// The voter's CA will expire, and then only its own copy answers. So that is what it is asked for.
func TestAVoterOpensItsCopyOfTheStore(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		n := unpacked(t, fixtures, "keeper")
		n.start()
		n.await("tend cluster backup copy")
		n.sh(`tend cluster restore --check --json copy | grep -q '"member"'; grep -q "server voter" copy; test ! -e state/damaged`)
	})
}

func TestABackupRestoresAndServes(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		n := newNode(t, "heir")
		n.sh(`cp "$1/api.token" .; tend cluster restore "$1/cluster.backup" --name heir --listen "$2"`, fixtures, listen)
		n.start()
		n.awaitTheDeploy()
		n.await(`
			tend cluster members | grep -q 'member.*zone=north'
			test "$(tend deploys list --json | grep -c '"state": "applied"')" = 2
			tend deploys show 2 | grep -q 'the second'
			tend deploys decisions | grep -q approve
			tend policy list | grep -q hard-mandatory
			tend pause --list | grep -q 'kept by hand'
			pin=$(tend api ca --pin)
			TEND_ADDRESS=127.0.0.1:7402 TEND_PIN=$pin TEND_TOKEN=$(cat api.token) tend api whoami | grep -q pipeline`)
	})
}
