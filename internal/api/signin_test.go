package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/api/control"
	"tend/internal/api/signin"
	"tend/internal/api/signin/signintest"
	"tend/internal/cluster"
	"tend/internal/daemon"
	"tend/internal/daemon/office"
	"tend/internal/model/fleet"
)

const newToken = `{"name": "made", "roles": ["viewer"]}`

func TestASessionByToken(t *testing.T) {
	onBoth(t, func(v *voter) {
		token, b := v.token(access.Admin), v.browser()
		b.gets(200, `{"methods":["token"]}`, "GET /v1/signin", "")
		b.gets(401, "", "GET /v1/session", "")
		b.gets(401, "the token is refused", "POST /v1/signin/token", `{"token": "`+token+`A"}`)
		b.gets(404, "not set up", "POST /v1/signin/ldap", `{}`)
		who := b.with(token).session.Caller.Who()
		if c := b.cookies[0]; !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Path != "/" || c.Domain != "" || c.MaxAge > 12*3600+1 {
			v.Errorf("the cookie is %s", c)
		}
		if who != "admin (token "+strings.Split(token, ".")[1]+")" {
			v.Errorf("the session is known as %s", who)
		}
		b.gets(200, b.session.CSRF, "GET /v1/session", "")
		b.gets(200, "", "POST /v1/tokens", newToken)
		b.gets(403, "not by a browser", "POST /v1/links", "")
		b.gets(200, "", "DELETE /v1/session", "")
		b.gets(401, "the session is refused", "GET /v1/session", "")
		v.expect(200, token, "GET /v1/session", "")
		v.awaitDecision("sign in", who, "from 127.")
		v.awaitDecision("create token", who, "made")
		v.awaitDecision("sign out", who, b.session.Caller.ID)
	})
}

func TestOtherSitesCannotActOrSignIn(t *testing.T) {
	v := newVoter(t)
	v.startAlone(office.ConsoleOptions{})
	token := v.token(access.Admin)
	b, other := v.browser().with(token), v.browser().with(token)
	for _, header := range [][]string{{"Origin", "https://other.example.com"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
		b.gets(403, "not the console's", "POST /v1/tokens", newToken, header...)
		b.gets(403, "not the console's", "POST /v1/signin/token", `{"token": "`+token+`"}`, header...)
	}
	b.gets(400, "Content-Type", "POST /v1/signin/token", `{"token": "`+token+`"}`, "Content-Type", "text/plain")
	for _, csrf := range []string{"", other.session.CSRF} {
		b.gets(403, "X-CSRF-Token", "POST /v1/tokens", newToken, "X-CSRF-Token", csrf)
		b.gets(403, "X-CSRF-Token", "DELETE /v1/session", "", "X-CSRF-Token", csrf)
	}
	if tokens := must(v, api.ListTokens, api.None{}).Tokens; len(tokens) != 1 {
		t.Errorf("the tokens are %v", tokens)
	}
}

func TestAStreamEndsWithItsSession(t *testing.T) {
	onBoth(t, func(v *voter) {
		for _, end := range []func(*browser){
			func(b *browser) { b.gets(200, "", "DELETE /v1/session", "") },
			func(b *browser) { must(v, api.RevokeSession, api.SessionRef{Session: b.session.Caller.ID}) },
			func(b *browser) { must(v, api.RevokeToken, api.TokenRef{Token: b.session.Caller.Makers[0]}) },
		} {
			var child api.NewToken
			v.check(json.Unmarshal([]byte(v.expect(200, v.token(access.Admin), "POST /v1/tokens", newToken)), &child))
			b := v.browser().with(child.Text)
			stream := b.fetch("GET /v1/nodes/-/history/stream", "")
			end(b)
			text, err := io.ReadAll(stream.Body)
			if stream.Body.Close(); err != nil || stream.ProtoMajor != 2 || !strings.Contains(string(text), "event: error\ndata: {\"code\":\"unauthenticated\"") {
				v.Errorf("the stream, over %s, is %s: %v", stream.Proto, text, err)
			}
			b.gets(401, "", "GET /v1/session", "")
		}
	})
}

func TestOnlyAdminsReachOthersSessions(t *testing.T) {
	v := newVoter(t)
	v.startAlone(office.ConsoleOptions{})
	viewer, admin, scoped := v.browser().with(v.token(access.Viewer)), v.browser().with(v.token(access.Admin)), v.browser().with(v.token(access.Admin, "staging"))
	for b, want := range map[*browser]int{viewer: 1, scoped: 1, admin: 3} {
		if list := b.gets(200, b.session.Caller.ID, "GET /v1/sessions", ""); strings.Count(string(list), `"via"`) != want {
			t.Errorf("%s sees %s", b.session.Caller.Who(), list)
		}
	}
	viewer.gets(404, "", "DELETE /v1/sessions/"+admin.session.Caller.ID, "")
	scoped.gets(404, "", "DELETE /v1/sessions/"+viewer.session.Caller.ID, "")
	admin.gets(200, "", "DELETE /v1/sessions/"+viewer.session.Caller.ID, "")
	viewer.gets(401, "", "GET /v1/sessions", "")
	v.awaitDecision("revoke session", admin.session.Caller.Who(), "viewer")
}

func TestALinkSignsInOnce(t *testing.T) {
	onBoth(t, func(v *voter) {
		secret, ok := strings.CutPrefix(must(v, api.CreateLink, api.None{}).Link, v.remote.URL+"/#link=")
		body := `{"link": "` + secret + `"}`
		if caller := v.browser().signIn("link", body).session.Caller; !ok || !caller.May(access.Administer) || !strings.HasSuffix(caller.Who(), " (link)") {
			v.Errorf("the link %s gives %+v", secret, caller)
		}
		v.browser().gets(401, "only once", "POST /v1/signin/link", body)
	})
}

func TestASessionWorksOnAnyVoter(t *testing.T) {
	first := startVoter(t)
	invitation, err := control.Invite.Send(t.Context(), control.Client{StateDir: first.stateDir}, fleet.TokenOrder{TTL: fleet.Never})
	first.check(err)
	others := make([]*voter, 2)
	for i := range others {
		v := &voter{T: t, host: fmt.Sprintf("127.%d.%d.254", 1+rand.N(254), rand.N(256)), stateDir: t.TempDir(), root: t.TempDir()}
		others[i] = v
		v.run(fmt.Sprint("other", i), daemon.Options{Cluster: cluster.Config{Listen: v.host + ":7400", Token: func() (string, error) { return invitation.Text, nil }}})
	}
	first.await("a second voter", func() bool {
		_, err := api.ListTokens.Call(t.Context(), &others[0].local, api.None{})
		return err == nil
	})
	others[0].connect()
	here := first.browser().with(first.token(access.Viewer))
	there := others[0].browser()
	cookie := []string{"Cookie", here.cookies[0].Name + "=" + here.cookies[0].Value}
	there.session = here.session
	there.gets(200, `"node":"other0"`, "GET /v1/session", "", cookie...)
	there.gets(200, "", "DELETE /v1/session", "", cookie...)
	here.gets(401, "", "GET /v1/session", "")
}

func TestALoneNodeKeepsAccessButNoSecret(t *testing.T) {
	v := newVoter(t)
	stop := v.startAlone(office.ConsoleOptions{})
	token := v.token(access.Viewer)
	b := v.browser().with(token)
	secrets := []string{token, b.cookies[0].Value, must(v, api.CreateLink, api.None{}).Link, b.session.CSRF}
	b.gets(401, "", "POST /v1/signin/link", `{"link": "`+token+`"}`)
	stop()
	for _, dir := range []string{v.stateDir, v.root} {
		v.check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path)
			for _, secret := range secrets {
				if strings.Contains(string(content), secret[len(secret)-26:]) {
					t.Errorf("%s has %s", path, secret)
				}
			}
			return err
		}))
	}

	squatter, err := net.Listen("tcp", v.host+":7402")
	v.check(err)
	defer squatter.Close()
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if status, _ := (control.Client{StateDir: v.stateDir}).Status(t.Context()); strings.Contains(fmt.Sprint(status.Warnings), "address already in use") {
				squatter.Close()
				return
			}
		}
	}()
	v.startAlone(office.ConsoleOptions{})
	b.gets(200, "viewer", "GET /v1/session", "")
	v.check(v.greet(api.Trust{Pin: api.Pins(b.session.CA)}, "", token))
}

func TestSignInByOIDC(t *testing.T) {
	v, p := newVoter(t), signintest.StartProvider(t)
	oidc, err := signin.NewOIDC(signin.OIDCConfig{
		Issuer: p.URL, ClientID: signintest.ClientID, SecretFile: p.SecretFile, CA: p.CA, GroupsClaim: "groups",
		Groups: []string{"ops=viewer,approver:staging", "oncall=approver:production"},
	})
	v.check(err)
	v.start(daemon.Options{Console: office.ConsoleOptions{OIDC: oidc}}).connect()
	b := v.browser(p.Certificate())
	for _, test := range []struct {
		conduct signintest.Conduct
		refusal string
	}{
		{signintest.Conduct{Down: true}, "tokens still work"},
		{signintest.Conduct{Forged: true}, "is not valid"},
		{signintest.Conduct{Claims: signintest.Claims{"groups": "guests"}}, "alice is in no group"},
	} {
		p.Behave(test.conduct)
		b.gets(200, "<html", "GET /v1/signin/oidc", "")
		b.gets(200, test.refusal, "GET /v1/signin", "")
		b.gets(200, `{"methods":["token","oidc"]}`, "GET /v1/signin", "")
		b.gets(401, "", "GET /v1/session", "")
	}
	b.gets(200, "<html", "GET /v1/signin/oidc/callback?code=1&state=2", "")
	b.gets(200, "began in another browser", "GET /v1/signin", "")

	p.Behave(signintest.Conduct{})
	b.gets(200, "<html", "GET /v1/signin/oidc", "")
	v.check(json.Unmarshal(b.gets(200, "alice", "GET /v1/session", ""), &b.session))
	v.awaitDecision("sign in", "alice (oidc)", "248289")
	v.setUp("staging")
	production, staging := v.submit("production", motd("one"), false), v.submit("staging", motd("two"), false)
	if plan := b.gets(200, "", fmt.Sprint("GET /v1/runs/", production.ID, "/plan"), ""); strings.Contains(string(plan), `"effects"`) {
		t.Errorf("staging's approver sees production's effects: %s", plan)
	}
	b.gets(403, "only for staging", fmt.Sprint("POST /v1/runs/", production.ID, "/approve"), "")
	b.gets(200, "", fmt.Sprint("POST /v1/runs/", staging.ID, "/discard"), "")
	b.gets(200, `"by":"alice (oidc)","action":"discard"`, "GET /v1/decisions", "")

	p.Behave(signintest.Conduct{Claims: signintest.Claims{"groups": []string{"ops", "oncall"}}})
	b.gets(200, "<html", "GET /v1/signin/oidc", "")
	b.gets(200, `"effects"`, fmt.Sprint("GET /v1/runs/", production.ID, "/plan"), "")
}

func TestGuessingIsLimitedByAddress(t *testing.T) {
	v := newVoter(t)
	v.startAlone(office.ConsoleOptions{Proxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}})
	atWork, fresh, b := v.token(access.Viewer), v.token(access.Viewer), v.browser()
	status := func(from, token string) int {
		response := b.fetch("GET /v1/session", "", "X-Forwarded-For", from, "Authorization", "Bearer "+token)
		response.Body.Close()
		return response.StatusCode
	}
	for range 150 {
		if got := status("2001:db8::1", "revoked") + status("2001:db8::1", atWork); got != 401+200 {
			t.Fatalf("repeats are taken for guesses: %d", got)
		}
	}
	guesses := 0
	// Only the last address is the proxy's word.
	for guesses < 1000 && status(fmt.Sprintf("192.0.2.%d, 2001:db8::%d", guesses%256, guesses), fmt.Sprint(guesses)) == 401 {
		guesses++
	}
	if guesses < 99 || guesses == 1000 {
		t.Errorf("it takes %d guesses", guesses)
	}
	if status("2001:db8::1", atWork) != 200 || status("2001:db8:1::1", fresh) != 200 {
		t.Error("others are shut out")
	}
}

func TestOneAddressCannotTakeAllConnections(t *testing.T) {
	v := newVoter(t)
	v.startAlone(office.ConsoleOptions{})
	token := v.token(access.Viewer)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(v.host)}}
	var last net.Conn
	for range 129 {
		conn, err := dialer.Dial("tcp", v.host+":7402")
		v.check(err)
		defer conn.Close()
		last = conn
	}
	// One that is let in would wait for this, and answer that it is not TLS.
	_, _ = io.WriteString(last, "GET / HTTP/1.0\r\n\r\n")
	if answer, _ := io.ReadAll(last); len(answer) > 0 {
		t.Errorf("the 129th connection gets %s", answer)
	}
	// Only the listed proxies are believed.
	v.browser().gets(200, "", "POST /v1/signin/token", `{"token": "`+token+`"}`, "X-Forwarded-For", "192.0.2.1")
	if from := must(v, api.ListSessions, api.None{}).Sessions[0].From; from != "127.0.0.1" {
		t.Errorf("the session is from %s", from)
	}
}
