package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/internal/api"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// session is a command that runs beside the test, with both its streams in files.
type session struct {
	*node
	*rig.Child
	name string
}

// begin starts a command. edit may change it first.
func (n *node) begin(edit func(*exec.Cmd), args ...string) *session {
	n.Helper()
	output, err := os.CreateTemp(n.folder, "output-")
	n.check(err)
	defer output.Close()
	diagnostics, err := os.Create(output.Name() + ".err")
	n.check(err)
	defer diagnostics.Close()
	command := n.command(context.Background(), args...)
	if command.Stdout, command.Stderr = output, diagnostics; edit != nil {
		edit(command)
	}
	child, err := rig.Spawn(command)
	n.check(err)
	n.Cleanup(func() { _ = child.Process.Kill() })
	return &session{n, child, output.Name()}
}

func (s *session) said() string {
	output, _ := os.ReadFile(s.name)
	diagnostics, _ := os.ReadFile(s.name + ".err")
	return string(output) + string(diagnostics)
}

func (s *session) awaitSaid(text string) {
	s.Helper()
	s.await(func() error {
		if !strings.Contains(s.said(), text) {
			return fmt.Errorf("%q has not said %q:\n%s", s.Args, text, s.said())
		}
		return nil
	})
}

// ends waits for the command, which must exit with a code, having said some texts. It gives its standard output.
func (s *session) ends(code int, texts ...string) string {
	s.Helper()
	_ = s.Await()
	said := s.said()
	if s.ProcessState.ExitCode() != code || strings.Contains(said, "\x1b") || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		s.Fatalf("%q exits with %d, want %d with %q and no escapes:\n%s", s.Args, s.ProcessState.ExitCode(), code, texts, said)
	}
	output, _ := os.ReadFile(s.name)
	return string(output)
}

// away makes a command that of a host with no daemon.
func away(input string, env ...string) func(*exec.Cmd) {
	return func(command *exec.Cmd) {
		command.Stdin = strings.NewReader(input)
		command.Env = slices.DeleteFunc(command.Env, func(pair string) bool { return strings.HasPrefix(pair, "TEND_STATE_DIR=") })
		command.Env = append(append(command.Env, env...), "XDG_CONFIG_HOME="+command.Dir)
	}
}

// typing gives a command a terminal as its input, at which a line has been typed.
func (l *lab) typing(line string) func(*exec.Cmd) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	l.check(err)
	l.check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	l.check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	l.check(err)
	l.Cleanup(func() { keyboard.Close(); terminal.Close() })
	_, err = fmt.Fprintln(keyboard, line)
	l.check(err)
	return func(command *exec.Cmd) { command.Stdin = terminal }
}

func motdSite(text string) string { return `file "${vars["root"]}/motd" { content = "` + text + `" }` }

func TestDeployAsksWaitsAndRefuses(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.follows = true
	a := l.found("a")
	a.awaitFollowers(1)
	a.begin(nil, "deploys", "set", "production", "--bake", "0s", "--window", "mon-fri 22:00-04:00").ends(0, "mon-fri 22:00-04:00")
	a.begin(nil, "deploys", "set", "production", "--window", "always").ends(0, "bake 0s  -")
	events := a.begin(nil, "deploys", "events")
	a.write("motd", "old\x1b[2J\n")

	a.write("site/main.tend", `file "/x" { mod = "0644" }`)
	a.begin(nil, "deploy", "site", "--yes").ends(1, "site/main.tend:1:13", `did you mean "mode"`)
	a.write("site/main.tend", motdSite("one"))
	a.begin(nil, "deploy", "site", "--plan-only", "-m", "a look\x1b[2J").ends(0, "1 node: a", `-old\x1b[2J`, "run 1: planned")
	a.begin(nil, "deploys", "show").ends(0, `a look\x1b[2J`)
	a.begin(l.typing("no"), "deploy", "site").ends(1, "[y/N]", "run 2: discarded")
	a.begin(nil, "deploy", "site", "--patience", "1ms").ends(1, "tend deploys approve 3", "Run 3 goes on")
	a.begin(nil, "deploys", "discard", "3").ends(0, "discarded")
	l.check(rig.HasContent(a.path("motd"), "old\x1b[2J\n"))
	a.begin(l.typing("y"), "deploy", "site").ends(0, "wave 1 of 1", "run 4: applied")

	a.write("quiet.tend", `for f in policy.resources("file") { assert f.content != "two", "is loud" }`)
	a.tend("policy", "install", "quiet.tend", "--level", "soft-mandatory")
	a.write("site/main.tend", motdSite("two"))
	a.begin(nil, "deploy", "site", "--plan-only").ends(1, "quiet (soft-mandatory) on a", "is loud")
	job := a.begin(nil, "deploy", "site", "--json")
	job.awaitSaid("tend deploys override 6")
	a.begin(nil, "deploys", "override", "6", "--reason", "agreed").ends(0, "awaiting approval")
	a.tend("deploys", "approve", "6")
	var run struct {
		deploy.Run
		Plan deploy.FleetPlan
	}
	if l.check(json.Unmarshal([]byte(job.ends(0)), &run)); run.State != deploy.Applied || len(run.Plan.Groups) != 1 {
		t.Errorf("the result is %+v", run)
	}
	l.check(rig.HasContent(a.path("motd"), "two"))
	a.begin(nil, "rollback").ends(0, "taking back run 6", "run 7: applied")
	l.check(rig.HasContent(a.path("motd"), "one"))

	a.tend("policy", "install", "quiet.tend", "--level", "hard-mandatory")
	a.begin(nil, "deploy", "site", "--yes").ends(1, "run 8: errored", "is loud")
	events.awaitSaid("run 8: errored")
	l.check(events.Process.Signal(syscall.SIGINT))
	events.ends(0)
	a.begin(nil, "policy", "list").ends(0, "hard-mandatory")
	a.tend("policy", "remove", "quiet")
	a.begin(nil, "deploys", "list").ends(0, "errored", "applied", "discarded")
	a.begin(nil, "deploys", "decisions").ends(0, "agreed", "declined at the terminal")

	lone := l.add("lone")
	lone.begin(nil, "deploys").ends(1, "no daemon is running", "tend login")
	l.follows, lone.address = false, ""
	lone.start().begin(nil, "deploys").ends(1, "in no cluster", "--cluster-init")
}

func TestCommandsOutliveTheirVoter(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.follows = true
	nodes := l.form("a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	addresses := a.awaitAPI(3)
	c.awaitAPI(3)
	client := l.add("client").start("--join", a.token("--no-vote"))
	client.begin(nil, "deploys", "list").ends(1, "client is not a voter", "tend login", addresses[0])
	a.awaitFollowers(4)

	laptop, pin := l.add("laptop"), strings.TrimSpace(a.tend("api", "ca", "--pin"))
	token := a.tend("api", "token", "create", "laptop", "--role", "deployer")
	laptop.begin(away(token), "login", addresses[2]).ends(1, "not trusted", "tend api ca")
	laptop.begin(away("tendapi.aaaaaaaaaa.b"), "login", addresses[2], "--pin", pin).ends(1, "the token is refused")
	laptop.begin(away(token), "login", addresses[2], "--pin", pin).ends(0, "c knows you as laptop")
	if info, err := os.Stat(laptop.path("tend/login.json")); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the login is stored as %v: %v", info, err)
	}
	laptop.write("site/main.tend", motdSite("one"))
	laptop.begin(away(""), "deploy", "site", "--yes").ends(1, "may not approve", "leave out --yes")
	remote := laptop.begin(away(""), "deploy", "site", "--bake", "0s")
	remote.awaitSaid("tend deploys approve 1")
	local := c.begin(nil, "deploys", "show", "1", "--wait")
	local.awaitSaid("tend deploys approve 1")

	c.kill()
	b.awaitAlive("a", "b", "client")
	laptop.write("ca.pem", a.tend("api", "ca"))
	release := a.tend("api", "token", "create", "release", "--role", "approver")
	laptop.begin(away("", "TEND_ADDRESS="+addresses[2]+",https://"+addresses[1], "TEND_CA=ca.pem", "TEND_TOKEN="+release), "deploys", "approve", "1").ends(0)
	remote.ends(0, "run 1: applied")
	local.ends(0, "run 1: applied")
	laptop.begin(away(""), "logout", "--revoke").ends(0)
	laptop.awaitGone("tend/login.json")
	if list, err := ask[api.TokenList](a, "api", "token", "list"); err != nil || len(list.Tokens) != 1 || list.Tokens[0].Name != "release" {
		t.Errorf("the tokens that are left are %+v: %v", list.Tokens, err)
	}

	// The port goes with the vote.
	c.start()
	a.awaitVoters(3)
	a.tend("cluster", "set", "--voters", "1")
	a.awaitVoters(1)
	for i, n := range nodes {
		l.await(func() error {
			conn, err := net.Dial("tcp", addresses[i])
			if err == nil {
				conn.Close()
			}
			if role := n.status().Cluster.Role; (err == nil) != (role == fleet.Voter) || role == fleet.Voter && a.withRole(role)[0] != n {
				return fmt.Errorf("%s is a %s, and its API's port gives %v", n.name, role, err) //nolint:errorlint // It may be nil.
			}
			return nil
		})
	}
}
