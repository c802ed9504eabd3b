package releases

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/cluster/archive"
	"tend/internal/model/manual"
	"tend/internal/observe/feeds/feedtest"
)

// TestRecord is `make fixtures`. It makes all that tend writes in a release's folder, from the sources there. It needs git and GNU tar.
func TestRecord(t *testing.T) {
	release := os.Getenv("TEND_TEST_RECORD")
	if release == "" {
		t.Skip("only for make fixtures")
	} else if !enterStage(t) {
		return
	}
	fixtures, err := filepath.Abs(filepath.Join("testdata", release))
	check(t, err)
	top := node{t, stage}
	top.sh(`cp -R "$1/programs" "$1/nodes" "$1/library" .; mkdir out`, fixtures)

	recordPrograms(node{t, top.path("programs")})
	recordLoneNode(newNode(t, "lone"))
	recordCluster(newNode(t, "voter"), newNode(t, "member"), newNode(t, "keeper"))
	top.sh(`
		for name in lone member keeper; do
			tar -c --sparse --hole-detection=raw --numeric-owner --sort=name $name | gzip -9n > out/$name.tar.gz
		done
		cp -R programs out`)
	refuseOwnNames(top, fixtures)
	top.sh(`rm -r "$1/programs"; cp -R out/. "$1"`, fixtures)
}

func refuseOwnNames(top node, fixtures string) {
	var system unix.Utsname
	check(top.T, unix.Uname(&system))
	machine, _ := os.ReadFile("/etc/machine-id")
	all := top.sh(`gzip -dc out/*.gz; find out -type f ! -name '*.gz' -exec cat {} +`)
	repository, _, _ := strings.Cut(fixtures, "/integration/")
	for _, name := range []string{repository + "/", filepath.Dir(binary), unix.ByteSliceToString(system.Release[:]), string(bytes.TrimSpace(machine))} {
		if at := strings.Index(all, name); name != "" && at >= 0 {
			top.Fatalf("the fixtures tell of this machine: %q", all[max(0, at-200):min(len(all), at+200)])
		}
	}
}

func recordPrograms(n node) {
	n.sh(`
		rm -rf identity.age examples site/.tend site/tend.lock site/secrets
		mkdir examples site/secrets
		export GIT_CONFIG_NOSYSTEM=1
		git -C ../library init -q
		git -C ../library add .
		git -C ../library -c user.name=test -c user.email=test@example.com commit -qm Banner
		git -C ../library tag v1
		mv ../library ../library.git
		tend plugin schema site/plugins/fifo
		tend modules get site
		tend secret keygen --identity identity.age > site/.age-recipients
		printf 'user: app\npassword: only-a-fixture\n' | tend secret encrypt site/secrets/db.yaml.age`)
	recordExamples(n)
	for _, entry := range entries(n) {
		check(n.T, os.WriteFile(n.path(entry+".graph"), []byte(graphOf(n, entry)), 0o644))
	}
	n.sh("tend revision id site > site.id; rm -rf state")
}

// recordExamples keeps those of the manual that read nothing of the host.
func recordExamples(n node) {
	reads := regexp.MustCompile(`\b(host|fs|net|sys|secret|time|cluster|vars)\.\w|template\(|source += "[^/]`)
	functions := "# The manual's example of each function, and what it gives.\ndir \"/srv\" {}\n"
	for _, topic := range decoded[struct{ Topics manual.Topics }](n, "tend doc --json").Topics {
		switch {
		case reads.MatchString(topic.Example) || topic.Module == "policy" || topic.Module == "graph":
		case topic.Gives != "":
			functions += fmt.Sprintf("assert (%s) == (%s)\n", topic.Example, topic.Gives)
		case topic.Category == manual.Kind && topic.Example != "":
			check(n.T, os.WriteFile(n.path("examples/"+topic.Name+".tend"), []byte(topic.Example+"\n"), 0o644))
		}
	}
	check(n.T, os.WriteFile(n.path("examples/functions.tend"), []byte(functions), 0o644))
}

func recordLoneNode(n node) {
	n.sh(`
		cd host
		echo original > motd
		chmod 640 motd
		mkdir tree
		echo stray > tree/stray
		ln -s motd link
		printf 'first\nport 2222\nlast\n' > lines
		printf '[log]\nlevel = info\n' > app.ini
		printf '{"depth": 1}\n' > app.json
		echo '127.0.0.1 localhost' > hosts
		tar -cf bundle.tar --numeric-owner lines
		cp -a . ../before`)
	hook := feedtest.NewWebhook(n.T)
	stop := n.start("../nodes/lone.tend", "--config", "../nodes/lone.toml", "--webhook-url", hook.URL, "--webhook-secret-file", hook.SecretFile)
	n.await(`
		for name in new jobs unpacked/lines output password key.pub paused term; do test -e host/$name; done
		test ! -e host/tree/stray
		grep -q managed host/motd; grep -q 'port 22$' host/lines; grep -q debug host/app.ini; grep -q 2 host/app.json; grep -q db host/hosts
		tend history --outcome failed exec reload | grep -q failed`)
	n.sh(`tend api token create dashboard --role viewer --ttl never`)
	n.sh(`tend pause file "$PWD/host/paused" --reason "kept by hand"`)
	n.editThePaused()
	hook.AwaitEvent(func(e feedtest.Event) bool { return e.Outcome == "drifted" })
	hook.Down()
	n.sh("echo defaced > host/motd")
	n.await(`tend history --json file "$PWD/host/motd" | grep -q '"cause":"drift"'`)
	stop()
	sent := hook.Events()
	n.sh(`echo "$1" > delivered`, fmt.Sprint(sent[len(sent)-1].Seq))
}

func (n node) editThePaused() {
	n.sh(`echo 'by hand' > host/paused`)
	n.await(`tend why --json file "$PWD/host/paused" | grep -q '"outcome": "drifted"'`)
}

func recordCluster(voter, member, keeper node) {
	stopVoter := voter.start("--name", "voter", "--cluster-init", "--listen", listen)
	voter.await("tend cluster token --label zone=north > ../token; tend deploys set production --bake 0s")
	stopMember := member.start("--name", "member", "--join-file", "../token")
	voter.await("tend status --fleet --json | grep -c '\"standing\": \"unmanaged\"' | grep -q 2")
	voter.sh(`
		tend policy install ../programs/policy.tend --level hard-mandatory
		tend api token create pipeline --role deployer --ttl never > ../out/api.token
		cp -R ../nodes/fleet first
		echo first > first/release
		tend deploy first --yes -m 'the first'
		tend deploy ../nodes/fleet --yes -m 'the second'
		tend pause file /run/fixture/member/host/paused --node member --reason 'kept by hand'`)
	member.awaitTheDeploy()
	member.editThePaused()
	stopMember()
	voter.sh("tend cluster backup whole")
	stopVoter()
	withoutFacts(voter.T, voter.path("whole"), filepath.Join(stage, "out", "cluster.backup"))
	// The voter's own copy has the facts too, so a restore makes the one that is kept.
	keeper.sh(`tend cluster restore ../out/cluster.backup --name keeper --listen "$1"`, listen)
}

// withoutFacts copies a backup, less what the nodes have posted about the machine that they ran on.
func withoutFacts(t *testing.T, from, to string) {
	whole, err := os.ReadFile(from)
	check(t, err)
	reader, err := archive.Open(bytes.NewReader(whole), nil)
	check(t, err)
	var copied bytes.Buffer
	check(t, archive.Write(&copied, reader.Header, func(yield func(archive.Entry, error) bool) {
		for entry, err := range reader.Entries() {
			if !bytes.Contains(entry.Value, []byte(`"kernel.release"`)) && !yield(entry, err) {
				return
			}
		}
	}))
	check(t, os.WriteFile(to, copied.Bytes(), 0o644))
}
