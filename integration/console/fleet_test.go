//go:build system

package console

import (
	"slices"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"tend/internal/api/signin/signintest"
	"tend/internal/model/deploy"
)

func TestFleetShowsTheWorstFirst(t *testing.T) {
	t.Parallel()
	nodes := cluster(t, 1, nil, "db1", "web1", "web2")
	voter := nodes[0]
	page := admin(t, voter)
	page.see(".tile", "unmanaged3")
	page.inspect("unmanaged")
	voter.deploy(shop(t), "--yes")
	page.see(".tile", "compliant3")

	nodes[1].write("srv/down", "")
	page.see("tbody tr:first-child", "storefront")
	page.decide("Pause the fleet", "incident 42")
	page.see("[aria-label='Pauses in force']", "everything on every node")
	nodes[2].kill()
	page.see("tbody tr:nth-child(1)", "web2stale")
	page.see("tbody tr:nth-child(2)", "web1failing")
	page.see("tbody tr:nth-child(3)", "db1paused")
	page.see(".tile", "compliant0")
	page.see("[role=slider] .standings i", "")
	page.inspect("fleet")

	const moment = `document.querySelector("[role=slider]")`
	eval[bool](page, moment+".focus(), true")
	page.await(moment + `.ariaValueText.match(/\d (failing|stale)/)`)
	page.press(kb.Home)
	page.await(moment + `.ariaValueText.includes("no record")`)

	only := func(name string) {
		t.Helper()
		page.await(`[...document.querySelectorAll("tbody [data-row]")].map((row) => row.textContent).join() === %s`, name)
	}
	page.click(".tile", "failing")
	only("web1")
	eval[bool](page, "history.back(), true")
	only("web2,web1,db1")
	page.fill("[data-search]", "tier=web")
	only("web2,web1")
	page.fill(".conditions", "name~2$"+kb.Enter)
	only("web2")
	page.expect("400 ()", "502 ()")
	page.fill(".conditions", "name~("+kb.Enter)
	page.see(".refused", "")

	page.open("#/nodes/web2")
	page.see(".title .badge", "stale")
	page.see(".banner", "Not live")
	page.inspect("silent")
}

func TestClusterHealthFollowsItsVoters(t *testing.T) {
	t.Parallel()
	nodes := cluster(t, 3, nil, "db1", "web1", "web2")
	page := admin(t, nodes[1])
	page.press("gc")
	page.see(".title .badge", "healthy")
	page.see(".facts", "1 more voter")

	page.expect("503 ()", "net::ERR_")
	nodes[2].kill()
	page.see(".title .badge", "degraded")
	page.see("tbody tr:first-child", "web2silent")
	page.inspect("cluster")

	nodes[1].kill()
	page.see("main.old", "")
	page.see(".banner a[href='"+nodes[0].url()+"#/cluster']", "")
}

func TestRunIsDecidedByThoseWhoMay(t *testing.T) {
	t.Parallel()
	provider := signintest.StartProvider(t)
	provider.Behave(signintest.Conduct{Claims: signintest.Claims{"groups": []string{"testers"}}})
	nodes := cluster(t, 1, append(provider.Flags(), "--oidc-group", "testers=viewer,approver:staging"), "db1", "web1", "web2")
	voter := nodes[0]
	voter.deploy(shop(t), "--yes", "--message", "Open the shop")
	voter.write("modes.tend", `for f in policy.resources("file") { assert !policy.grants(f.mode, "o+w"), "must not be world-writable" }`)
	voter.tend("policy", "install", "modes.tend", "--level", "soft-mandatory")
	voter.deploy(shop(t, "8m", "64m", "0644", "0666"), "--no-wait", "--message", "Allow larger uploads")

	offers := func(page *tab, buttons string) {
		t.Helper()
		page.await(`[...document.querySelectorAll(".actions button")].map((button) => button.textContent).join(" ") === %s`, buttons)
	}
	security := holder(t, voter, voter.token("security", "--role", "policy-admin"))
	security.press("gr")
	security.click("td a", "run 2")
	security.see(".title .badge", "awaiting override")
	security.see("[aria-label=Policies]", "must not be world-writable")
	security.see(".plan-group", "3 nodes")
	security.see(".plan-group", limits)
	security.seeNo("main", "client_max_body_size")
	offers(security, "Override…")

	approver := holder(t, voter, voter.token("release", "--role", "approver"))
	approver.open("#/runs/2")
	approver.see(".plan-group ins", "+client_max_body_size 64m;")
	offers(approver, "Discard…")

	// A blank reason is no reason.
	security.click("button", "Override…")
	security.focusIs("dialog [name=reason]", "")
	security.press(" ", kb.Enter)
	security.see("dialog [name=reason]:invalid", "")
	security.inspect("dialog")
	security.press("only for tonight", kb.Enter)
	security.see(".title .badge", "awaiting approval")
	offers(security, "")

	// An approver of another environment is offered nothing here.
	security.expect("401 ()")
	security.click("[aria-label='Sign out']", "")
	security.click("a", "single sign-on")
	security.see(".caller", "alice")
	security.see(".title .badge", "awaiting approval")
	offers(security, "")

	offers(approver, "Discard… Approve…")
	approver.decide("Approve", "the plan is as agreed")
	approver.see(".title .badge", "applied")
	approver.see("[aria-label=Waves] li:last-child", "passed")
	approver.see(".logs ins", "+client_max_body_size 64m;")
	approver.inspect("run")

	approver.decide("Roll back", "uploads fill the disk")
	approver.see("h1", "Run 3")
	approver.see(".title .badge", "applied")
	for _, n := range nodes {
		n.awaitContent(limits, limitsText)
	}

	// While the canary bakes, what happens on it shows in the run's log.
	voter.deploy(shop(t, "4096", "8192"), "--yes", "--no-wait", "--bake", "1h")
	approver.open("#/runs/4")
	approver.see("[aria-label=Waves]", "baking")
	for _, n := range nodes {
		n.write("srv/notice", "sale\n")
	}
	approver.see(".logs ins", "+sale")
	approver.decide("Discard", "not today")
	approver.see(".title .badge", "rolled back")
	approver.press("gr")
	approver.see("[aria-label=Decisions]", "not today")
	approver.inspect("runs")

	list, err := ask[struct{ Decisions []deploy.Decision }](voter, "deploys", "decisions")
	check(t, err)
	for action, reason := range map[string]string{
		"override": "only for tonight", "approve": "the plan is as agreed", "roll back": "uploads fill the disk", "discard": "not today",
	} {
		if !slices.ContainsFunc(list.Decisions, func(d deploy.Decision) bool { return d.Action == action && d.Reason == reason }) {
			t.Errorf("there is no %s for the reason %q in %+v", action, reason, list.Decisions)
		}
	}
}
