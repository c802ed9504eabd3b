//go:build system

package console

import (
	_ "embed"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

//go:embed testdata/layout.js
var layoutFaults string

// tenThousand has one flat folder, many folders, and many components.
const tenThousand = `
	dir "/srv/flat" {}
	for i in range(5000) { file "/srv/flat/${i}.conf" { content = "${i}\n", durable = false } }

	for team in range(40) {
		dir "/srv/team${team}" {}
		for i in range(99) { file "/srv/team${team}/${i}" { content = "${i}\n", durable = false } }
	}

	component app() {
		dir "/srv/${name}" {}
		for i in range(3) { file "/srv/${name}/${i}" { content = "${i}\n", durable = false } }
	}
	for i in range(250) { app "app${i}" {} }

	exec "migrate" { run = ["false"], always = true, retry = 0 }
	file "/srv/flat/needy.conf" { content = "", after = @exec["migrate"] }
	`

func TestTenThousandResourcesStayUsable(t *testing.T) {
	t.Parallel()
	n := lone(t, tenThousand)
	page := admin(t, n)
	few := func() {
		t.Helper()
		if boxes, all := page.count(".box"), page.count("*"); boxes > 120 || all > 4000 {
			t.Errorf("the page has %d boxes, and %d elements", boxes, all)
		}
	}
	page.open("#/nodes/solo")
	page.see("option", "All 10,003")
	page.see(".box[data-state=failed]", "migrate")
	page.see(".box[data-state=blocked]", "1 of")
	page.inspect("large")
	few()

	// A link unfolds its way to a resource, and brings it into view.
	page.open("#/nodes/solo?select=file+/srv/flat/4321.conf")
	page.click(".box.selected", "/srv/flat/4321.conf")
	page.save("large-unfolded")
	few()

	const left = `document.querySelector(".box.selected").getBoundingClientRect().x`
	at := eval[[]float64](page, `(({x, y}) => [x + 20, y + 20])(document.querySelector(".box.selected").getBoundingClientRect())`)
	page.do(chromedp.DragAndDropXY(at[0], at[1], at[0]+60, at[1]))
	page.await("Math.abs("+left+" - %s) < 1", at[0]+40)

	page.fill("[data-search]", "app17/")
	page.see("[role=status]", "3 of 10,003 match")
	page.see(".frame", "app app17")
	page.fill("[data-search]", "team3")
	page.see("[role=status]", "1,100 of 10,003 match")
	page.click(".box", "/srv/team31/")
	page.see(".frame.selected", "/srv/team31/")
	few()

	page.fill("[data-search]", kb.Backspace)
	page.click(".tabs a", "List")
	page.see("tbody tr:nth-child(1)", "migrate")
	page.see("tbody tr:nth-child(2)", "needy.conf")
	page.see(".more", "100 of 10,003")
	few()

	if faults, err := attempt[[]string](page, layoutFaults); err != nil || len(faults) > 0 {
		t.Errorf("random graphs are laid out wrongly: %q: %v", faults, err)
	}

	const events = ".history .event"
	shown := page.count(events)
	page.click(".history button", "Show older")
	page.await("document.querySelectorAll(%s).length > %s", events, shown)
}
