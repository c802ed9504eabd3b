package access_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/api/access"
	"tend/internal/model/deploy"
)

type keeper struct {
	*testing.T
	access.Tokens
	path string
}

func newKeeper(t *testing.T) keeper {
	path := filepath.Join(t.TempDir(), "access.json")
	return keeper{t, access.Tokens{Store: &access.File{Path: path}}, path}
}

func (k keeper) check(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

func (k keeper) refused(_ access.Grant, err error) {
	k.Helper()
	if !errors.Is(err, access.ErrRefused) {
		k.Errorf("got %v, want a refusal", err)
	}
}

func admin(maker access.Grant) access.Grant {
	return access.Grant{Name: "ci", Roles: []access.Role{access.Admin}, Makers: maker.Lineage()}
}

func (k keeper) token(maker access.Grant) (access.Grant, string) {
	token, text, err := k.Create(k.Context(), admin(maker), maker.Who())
	k.check(err)
	return token.Grant, text
}

func (k keeper) session(grant access.Grant, via access.Method) (access.Grant, string) {
	session, text, err := k.Open(k.Context(), grant, via, "192.0.2.1")
	k.check(err)
	return session.Grant, text
}

func TestARoleHoldsOnlyWhereItIsGiven(t *testing.T) {
	in := func(role access.Role, environments ...string) access.Permit {
		return access.Permit{Role: role, Environments: environments}
	}
	person := access.Person("alice", []access.Permit{in(access.Viewer), in(access.Approver, "staging"), in(access.Deployer, "test")})
	for right, want := range map[access.Right]string{
		access.View: "true []", access.Approve: "true [staging]", access.Submit: "true [test]", access.Discard: "true [staging test]", access.Administer: "false []",
	} {
		if narrowed := person.For(right); fmt.Sprint(narrowed.May(right), narrowed.Environments) != want {
			t.Errorf("to %s: %v in %v, want %s", right, narrowed.May(right), narrowed.Environments, want)
		}
	}
	if person.May(access.SeeEffects) || person.For(access.Submit).May(access.Approve) || person.MayIn(access.Approve, "test") || !person.MayIn(access.SeeEffects, "staging") {
		t.Error("the approver's rights are not those of staging")
	}
}

func TestAllThatCameFromATokenEndsWithIt(t *testing.T) {
	k, ctx := newKeeper(t), t.Context()
	first, _ := k.token(access.Grant{})
	other, _ := k.token(access.Grant{})
	child, childText := k.token(first)
	session, cookie := k.session(child, access.ByToken)
	last, lastText := k.token(session)
	link, _, err := k.Link(ctx, child)
	k.check(err)
	_, err = k.Admit(ctx, lastText)
	k.check(errors.Join(err, k.Recheck(ctx, last)))
	stream, release := k.While(ctx, last)
	defer release()

	k.check(k.Revoke(ctx, first.ID))
	k.refused(k.Admit(ctx, childText))
	k.refused(k.Admit(ctx, lastText))
	k.refused(k.AdmitSession(ctx, cookie))
	k.refused(k.Redeem(ctx, link))
	k.refused(last, k.Recheck(ctx, last))
	<-stream.Done()
	k.refused(last, context.Cause(stream))
	tokens, err := k.List(ctx)
	sessions, sessionsErr := k.Sessions(ctx)
	if k.check(errors.Join(err, sessionsErr)); len(tokens) != 1 || tokens[0].ID != other.ID || len(sessions) != 0 {
		t.Errorf("what is left is %v and %v", tokens, sessions)
	}
}

func TestALineOfTokensIsBounded(t *testing.T) {
	k := newKeeper(t)
	var last access.Grant
	for range 9 {
		last, _ = k.token(last)
	}
	if _, _, err := k.Create(t.Context(), admin(last), ""); !errors.Is(err, deploy.ErrConflict) {
		t.Errorf("the tenth gives %v", err)
	}
}

func TestNoKindPassesForAnotherOrIsStored(t *testing.T) {
	k, ctx := newKeeper(t), t.Context()
	token, text := k.token(access.Grant{})
	session, cookie := k.session(token, access.ByToken)
	link, _, err := k.Link(ctx, token)
	k.check(err)
	stored, err := os.ReadFile(k.path)
	k.check(err)
	k.Store = &access.File{Path: k.path}
	texts := []string{text, cookie, link}
	for i, admit := range []func(context.Context, string) (access.Grant, error){k.Admit, k.AdmitSession, k.Redeem} {
		for _, other := range slices.Delete(slices.Clone(texts), i, i+1) {
			k.refused(admit(ctx, other))
			k.refused(admit(ctx, strings.Split(texts[i], ".")[0]+"."+strings.SplitN(other, ".", 2)[1]))
		}
		k.refused(admit(ctx, texts[i]+"A"))
		if grant, err := admit(ctx, texts[i]); err != nil || grant.Who() != token.Who() {
			t.Errorf("after a restart, %s is %s: %v", texts[i], grant.Who(), err)
		}
		if strings.Contains(string(stored), strings.Split(texts[i], ".")[2]) || strings.Contains(string(stored), session.CSRF) {
			t.Errorf("a secret is stored: %s", stored)
		}
	}
}

func TestSessionsAndLinksExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, ctx := newKeeper(t), t.Context()
		session, cookie := k.session(admin(access.Grant{}).Within(time.Hour).Within(2*time.Hour), access.ByLDAP)
		link, _, err := k.Link(ctx, admin(access.Grant{}))
		k.check(err)
		stream, release := k.While(ctx, session)
		defer release()
		time.Sleep(5 * time.Minute)
		k.refused(k.Redeem(ctx, link))
		_, err = k.AdmitSession(ctx, cookie)
		k.check(errors.Join(err, stream.Err()))
		time.Sleep(55 * time.Minute)
		synctest.Wait()
		k.refused(k.AdmitSession(ctx, cookie))
		k.refused(session, context.Cause(stream))
	})
}

func TestALinkWorksOnce(t *testing.T) {
	k := newKeeper(t)
	link, _, err := k.Link(t.Context(), admin(access.Grant{}))
	k.check(err)
	var browsers sync.WaitGroup
	var admitted atomic.Int64
	for range 8 {
		browsers.Go(func() {
			if _, err := k.Redeem(t.Context(), link); err == nil {
				admitted.Add(1)
			}
		})
	}
	if browsers.Wait(); admitted.Load() != 1 {
		t.Errorf("it has let %d in", admitted.Load())
	}
}

func TestAFurtherSessionEndsOnlyTheOwnersOldest(t *testing.T) {
	k := newKeeper(t)
	viewer := []access.Permit{{Role: access.Viewer}}
	_, others := k.session(access.Person("bob", viewer), access.ByLDAP)
	_, oldest := k.session(access.Person("alice", viewer), access.ByLDAP)
	for range 50 {
		k.session(access.Person("alice", viewer), access.ByLDAP)
	}
	k.refused(k.AdmitSession(t.Context(), oldest))
	_, err := k.AdmitSession(t.Context(), others)
	k.check(err)
	if sessions, err := k.Sessions(t.Context()); len(sessions) != 51 {
		t.Errorf("there are %d sessions: %v", len(sessions), err)
	}
}

func TestAFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{`{"version": 2}`: "has format 2", `{"ver`: "is damaged"} {
		k := newKeeper(t)
		k.check(os.WriteFile(k.path, []byte(content), 0o600))
		_, _, err := k.Create(t.Context(), admin(access.Grant{}), "")
		if after, _ := os.ReadFile(k.path); !strings.Contains(fmt.Sprint(err), want) || string(after) != content {
			t.Errorf("%s gives %v, and becomes %s", content, err, after)
		}
	}
}
