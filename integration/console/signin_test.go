//go:build system

package console

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"tend/internal/api"
	"tend/internal/api/signin/signintest"
	"tend/internal/model/report"
)

func TestEachWayToSignIn(t *testing.T) {
	t.Parallel()
	provider, directory := signintest.StartProvider(t), signintest.StartDirectory(t)
	n := lone(t, shop(t), append(provider.Flags(), directory.Flags()...)...)
	page := newTab(t)
	// A request that is under way at sign-out is refused too.
	page.expect("401 ()", "403 () at /v1/signin/ldap")
	signOut := func() {
		t.Helper()
		page.click("[aria-label='Sign out']", "")
		page.see("h1", "Sign in")
	}

	page.visit(n.url() + filePage(limits))
	page.see("[name=ldap]", "")
	page.inspect("signin")

	page.fill("[name=user]", "alice"+kb.Tab+"a guess"+kb.Enter)
	page.see("[name=ldap] [role=alert]", "password")
	page.fill("[name=user]", "dave"+kb.Tab+signintest.Password("dave")+kb.Enter)
	page.see("[name=ldap] [role=alert]", "group")
	page.fill("[name=user]", "alice"+kb.Tab+signintest.Password("alice")+kb.Enter)
	page.see(".caller", "alice")
	page.see("h1", limits)
	signOut()

	provider.Behave(signintest.Conduct{Deny: true})
	page.click("a", "single sign-on")
	page.see("[role=alert] .notice", "")
	provider.Behave(signintest.Conduct{})
	page.click("a", "single sign-on")
	page.see(".caller", "alice")
	page.see("h1", limits)
	signOut()

	link := n.link()
	page.visit(link)
	page.see(".pulse", "Live")
	page.await(`location.hash === "#/" && document.cookie === ""`)
	signOut()
	page.visit(link)
	page.see("[role=alert] .notice", "")

	page.fill("[name=token] input", n.token("auditor", "--role", "viewer")+kb.Enter)
	page.see(".caller", "auditor")
	page.open(filePage(limits))
	n.write(limits, "for approvers only\n")
	page.see(".event", "cause: drift")
	page.see(".actions", "Show in the graph")
	page.seeNo("main", "for approvers only")
	page.seeNo("button", "Pause")

	tokens, err := ask[api.TokenList](n, "api", "token", "list")
	check(t, err)
	n.tend("api", "token", "revoke", tokens.Tokens[0].ID)
	page.see(".gate", "Your session has ended")
}

// The other site is on the console's own host, so the browser does send it the session's cookie.
func TestAnotherSiteCanNeitherActNorFrame(t *testing.T) {
	t.Parallel()
	n := lone(t, shop(t))
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src=%q></iframe>
			<form method="post" enctype="text/plain" action="%[1]sv1/pauses"><input name='{"reason":"' value='"}'><button>Go</button></form>`, n.url())
	}))
	listener, err := net.Listen("tcp", n.host+":0")
	check(t, err)
	other.Listener.Close()
	other.Listener = listener
	other.StartTLS()
	defer other.Close()

	page := admin(t, n)
	page.expect("403 () at /v1/pauses", "frame-ancestors", "/favicon.ico")
	for _, token := range []string{"", "a guess"} {
		status := eval[int](page, `fetch("/v1/pauses", {method: "POST", body: "{}", headers: {"Content-Type": "application/json", "X-CSRF-Token": %s}})
			.then((response) => response.status)`, token)
		if status != http.StatusForbidden {
			t.Errorf("a change with the CSRF token %q got the status %d", token, status)
		}
	}

	page.visit(other.URL)
	page.awaitMessage("frame-ancestors")
	page.click("button", "Go")
	page.see("body", `"forbidden"`)
	status, err := ask[report.Report](n, "status")
	if err != nil || len(status.Pauses) > 0 {
		t.Errorf("the pauses are %+v: %v", status.Pauses, err)
	}
}
