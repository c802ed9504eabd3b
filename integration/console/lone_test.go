//go:build system

package console

import (
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
)

const (
	limits     = "/srv/proxy/limits.conf"
	limitsText = "worker_connections 4096;\nclient_max_body_size 8m;\nkeepalive_timeout 30s;\n"
)

func filePage(path string) string { return "#/nodes/solo/file/" + url.PathEscape(path) }

func TestKeyboardAloneGetsEverywhere(t *testing.T) {
	t.Parallel()
	n := lone(t, shop(t))
	page := admin(t, n)
	page.see(".title .badge", "compliant")
	if page.count(`nav a[href="#/runs"], nav a[href="#/cluster"]`) > 0 {
		t.Error("a lone node offers runs or a cluster")
	}
	page.inspect("overview")

	page.press("?")
	page.see("dialog", "In the graph")
	page.inspect("help")
	page.press(kb.Escape)
	page.seeNo("dialog", "")

	page.press("j")
	page.focusIs("a", "solo")
	page.press(kb.Enter)
	page.see(".box", "reload proxy")
	page.focusIs("main", "")
	page.press(kb.Tab)
	page.focusIs(".trail a:focus-visible", "Overview")

	page.shortcut("/")
	page.focusIs("[data-search]", "")
	page.press("shop")
	page.see("[role=status]", "3 of 11 match")
	page.seeNo(".box", "reload proxy")
	page.press(kb.Enter)
	page.focusIs(".canvas", "")
	page.press(kb.ArrowDown)
	page.see(".frame.selected", "site shop")
	page.press(kb.Enter)
	page.see(".box.selected", "×3")
	page.press(kb.Enter)
	page.see(".frame.selected", "site shop")
	page.press(kb.ArrowDown)
	page.see(".box.selected", "/srv/shop")

	const view = `document.querySelector(".world").getAttribute("transform")`
	before := eval[string](page, view)
	page.press("+")
	page.await(view+" !== %s", before)
	page.press("0")
	page.await(view+" === %s", before)

	selected := eval[string](page, `document.querySelector(".box.selected title").textContent`)
	page.press(kb.Enter)
	page.see("h1", selected)
	page.see(".part", "in site shop")
	eval[bool](page, "history.back(), true")
	page.see(".box.selected", selected)
	page.await(`document.querySelector("[data-search]").value === "shop"`)

	const background = "getComputedStyle(document.body).backgroundColor"
	light := eval[string](page, background)
	page.prefer("dark")
	page.await(background+" !== %s", light)
	page.press("t")
	page.await(background+" === %s", light)
	page.do(chromedp.Reload())
	page.see(".box.selected", selected)
	page.await(background+" === %s", light)
	page.press("gf")
	page.see("h1", "Overview")
}

func TestResourceIsFollowedPausedAndResumed(t *testing.T) {
	t.Parallel()
	n := lone(t, shop(t))
	page := admin(t, n)

	page.open("#/nodes/solo")
	page.see(".box", "storefront")
	n.write("srv/down", "")
	page.see(".box[data-state=failed]", "storefront")
	page.see("[aria-label=Troubles]", "storefront")
	page.inspect("node")
	page.click(".tabs a", "List")
	page.see("tbody tr:first-child", "storefront")
	page.inspect("list")
	check(t, os.Remove(n.path("srv/down")))
	page.seeNo("[aria-label=Troubles]", "")

	n.write("main.tend", shop(t, "port = 8080", "prot = 8080"))
	page.see(".notice", "The last edit was rejected")
	page.see(".notice code", "prot")

	page.click("td a", "/srv/shop/index.html")
	page.see(".part", `fs.read("/srv/notice") sets content`)

	page.open(filePage(limits))
	page.decide("Pause the resource", "trying a larger body")
	page.see("[aria-label='Pauses in force']", "trying a larger body")
	larger := strings.Replace(limitsText, "8m", "64m", 1)
	n.script("try", "echo '"+strings.TrimSpace(larger)+"' >"+limits)
	page.see(".title .badge", "drifted")
	page.see("[aria-label='What a repair would change'] del", "-client_max_body_size 64m;")
	page.inspect("resource")
	check(t, rig.HasContent(n.path(limits), larger))

	page.decide("Resume", "it did not help")
	n.awaitContent(limits, limitsText)
	page.see(".event", "cause: resume")
	page.seeNo("[aria-label='Pauses in force']", "")

	page.expect("404 ()")
	page.open(filePage("/srv/nothing"))
	page.see(".refused", "/srv/nothing")
}

func TestLostContactIsShownAndMended(t *testing.T) {
	t.Parallel()
	n := lone(t, shop(t))
	page := admin(t, n)
	page.open("#/nodes/solo")
	page.see(".event", limits)
	page.see(".pulse", "Live")

	// A frozen server closes no connection, so only its silence tells.
	page.expect("net::ERR_")
	check(t, n.daemon.Process.Signal(syscall.SIGSTOP))
	page.see(".banner", "Not live. There is no answer from solo. What is shown is from")
	page.see("main.old", "")
	page.inspect("lost")
	n.kill()

	n.write(limits, "changed while nobody watched\n")
	n.start()
	page.see(".event del", "-changed while nobody watched")
	page.see(".pulse", "Live")
	page.seeNo(".banner p, main.old", "")
	n.write("srv/notice", "closed\n")
	page.see(".event ins", "+closed")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const (
		markup = `<img src=x onerror=alert(1)>`
		name   = "/srv/" + markup + " #?%2F&\u202etxt.exe"
		shown  = "/srv/" + markup + " #?%2F&‹U+202E›txt.exe"
	)
	n := lone(t, `
		component box() { file '`+name+`' { content = "safe\n", tags = ['`+markup+`'] } }
		box '`+markup+`' {}
		exec "two\nlines" { run = ["sh", "-c", 'echo "<script>alert(2)</script>" >&2; false'], always = true, retry = 0 }
		`)
	page := admin(t, n)
	harmless := func() {
		t.Helper()
		if found := page.count("main :is(img, script, iframe, [onerror])"); found > 0 {
			t.Errorf("text has become %d elements", found)
		}
		if eval[bool](page, `/[\u202e\u2028\x1b]/.test(document.documentElement.textContent)`) {
			t.Error("a control character has reached the page")
		}
	}
	page.see(".trouble-line", "two")
	harmless()

	page.open("#/nodes/solo")
	page.see(".frame", markup)
	page.see("[aria-label=Troubles]", "two‹U+000A›lines")
	page.see("[aria-label=Troubles]", "<script>alert(2)</script>")
	n.write(name, "</pre><script>alert(3)</script>\x1b[2J\u2028\nevent: error\n\n")
	page.see(".event del", "<script>alert(3)</script>")
	harmless()

	page.click(".box", shown)
	page.click("footer a", "Open")
	page.see("h1", shown)
	page.see(".label", markup)
	page.decide("Pause the resource", markup)
	page.see(".reason", markup)
	n.awaitStatus(func(status report.Report) bool {
		return len(status.Pauses) == 1 && status.Pauses[0].Resource.Name == name
	})
	page.inspect("hostile")
	harmless()

	// Were a page ever to slip, the browser itself would refuse.
	page.expect("TrustedHTML")
	if refusal := eval[string](page, `try { document.body.innerHTML = %s } catch (error) { error.name }`, markup); refusal != "TypeError" {
		t.Errorf("markup was let in: %s", refusal)
	}
}
