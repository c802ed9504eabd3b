package cluster

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"tend/internal/model/fleet"
)

func TestTokensAreRefused(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a")
	brief, err := ask[fleet.Invitation](a, "cluster", "token", "--ttl", "1ms")
	l.check(err)
	revoked, single := a.token(), a.token("--uses", "1")
	a.tend("cluster", "revoke", strings.Split(revoked, ".")[1])
	time.Sleep(time.Until(brief.Expires))

	b := l.add("b")
	b.failsToStart("the token expired", "--join", brief.Text)
	b.failsToStart("revoked", "--join", revoked)
	b.failsToStart("damaged or cut short", "--join", single[:len(single)-20])
	b.failsToStart("not a join token", "--join", "")
	b.failsToStart("no such file", "--join-file", "absent")
	b.failsToStart("both found one and join one", "--cluster-init", "--join", single)
	b.failsToStart("needs --cluster-init or --join")
	l.add("a").failsToStart("the name a is taken", "--join", single)
	l.add("no spaces").failsToStart("cannot name a member", "--join", single)

	// None of that has used the token.
	b.write("token", single+"\n")
	b.start("--join-file", "token").awaitAlive("a", "b")
	l.add("c").failsToStart("used up", "--join", single)
	if text := a.tend("cluster", "tokens"); !strings.Contains(text, "1 of 1") || !strings.Contains(text, "expired") || strings.Count(text, "\n") != 3 {
		t.Errorf("the tokens are:\n%s", text)
	}
	b.stop()
	b.start("--join-file", "absent").awaitConnected()
	b.stop()
	b.failsToStart("is in its cluster as b", "--name", "other")

	// Another cluster has taken the address that a token names.
	token := a.token()
	a.stop()
	impostor := l.add("impostor")
	impostor.address = a.address
	impostor.start("--cluster-init").awaitConnected()
	joiner := l.add("d").launch("--join", token)
	joiner.awaitLog("not the one that the token pins")
	impostor.awaitAlive("impostor")
}

func TestApproval(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a")
	token := a.token("--approval", "--uses", "2")
	b, c := l.add("b").launch("--join", token), l.add("c").launch("--join", token)
	b.awaitLog("waiting for approval")
	c.awaitLog("waiting for approval")
	waiting, err := ask[struct{ Requests []fleet.Applicant }](a, "cluster", "requests")
	if err != nil || len(waiting.Requests) != 2 || !strings.Contains(b.log(), waiting.Requests[0].Key[:16]) {
		t.Fatalf("the requests are %+v: %v", waiting, err)
	}
	if members, err := a.members(); err != nil || len(members) != 1 {
		t.Fatalf("the members are %+v: %v", members, err)
	}
	a.refuses("waits for approval", "cluster", "approve", "nobody")

	a.tend("cluster", "deny", "c")
	if err := c.awaitExit(); err == nil || !strings.Contains(c.log(), "was denied") {
		t.Errorf("the denied node ended with %v", err)
	}
	// It is approved while it is off, with a token that is used up by now.
	b.kill()
	a.tend("cluster", "approve", "b")
	b.start("--join", token).awaitAlive("a", "b")
}

func TestTokenFixesLabels(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = `file "${vars.root}/labels" { content = "${host.labels["role"]} ${host.labels["own"]}" }`
	a := l.found("a", "--label", "role=first", "--label", "own=x")
	b := l.add("b", "--label", "role=admin", "--label", "own=y").start("--join", a.token("--label", "role=web"))
	b.awaitContent("labels", "web y")
	vouched := func(want map[string]string) {
		t.Helper()
		a.awaitMembers(func(members []fleet.Member) error {
			if len(members) != 2 || !members[1].Alive || !maps.Equal(members[1].Labels, want) {
				return fmt.Errorf("want b alive with %v", want)
			}
			return nil
		})
	}
	vouched(map[string]string{"role": "web"})

	b.stop()
	b.write("labels", "")
	b.tend(append(b.programArgs("apply"), "--label", "role=admin", "--label", "own=z")...)
	b.awaitContent("labels", "web z")
	b.start("--label", "raised=yes").awaitContent("labels", "web y")
	vouched(map[string]string{"role": "web"})

	b.refuses("only a voter", "cluster", "label", "b", "role=admin")
	a.tend("cluster", "label", "b", "role=db", "tier=1")
	vouched(map[string]string{"role": "db", "tier": "1"})
	l.await(func() error {
		if b.tend("facts", "labels.role") != "db\n" {
			return errors.New("the node has not heard of its new label")
		}
		return nil
	})
}
