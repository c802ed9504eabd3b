//go:build system

package console

import (
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"tend/integration/internal/crowd"
	"tend/integration/internal/rig"
)

// stopwatch gives the milliseconds from the start of a navigation until all of the page's data has been painted.
const stopwatch = `window.painted = new Promise((resolve) => {
	new MutationObserver((_, observer) => {
		if (document.querySelector(".pulse")?.textContent !== "Live") return;
		observer.disconnect();
		requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
	}).observe(document, {subtree: true, childList: true, characterData: true});
})`

// BenchmarkFleetPage times Chromium's loading of the fleet's page, with no cache, from a real voter whose store has 1,000 nodes.
func BenchmarkFleetPage(b *testing.B) {
	const nodes, samples = 1000, 10
	voter := cluster(b, 1, nil, "voter")[0]
	check(b, crowd.Plant(b.Context(), voter.path("state"), voter.name, nodes-1))
	tab := admin(b, voter)
	tab.see(".title", "1,000 nodes")
	_, err := chromedp.Call(tab.ctx, network.SetCacheDisabled, network.SetCacheDisabledParams{CacheDisabled: true})
	check(b, err)
	_, err = chromedp.Call(tab.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: stopwatch})
	check(b, err)

	var tend rig.Samples
	for range samples {
		tab.visit("about:blank")
		tab.visit(voter.url())
		tend = append(tend, time.Duration(eval[float64](tab, "painted")*float64(time.Millisecond)))
		tab.see(".more", "50 of 1,000")
		tab.see(".timeline", "")
	}
	tab.save("thousand")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tend.Percentile(50), "tend-ms")
	b.ReportMetric(tend.Percentile(99), "slowest-ms")
}
