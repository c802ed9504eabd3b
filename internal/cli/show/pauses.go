package show

import (
	"fmt"

	"tend/internal/base/style"
	"tend/internal/model/pause"
	"tend/internal/model/report"
)

// Receipt says what a new pause covers.
func Receipt(s style.Style, receipt pause.Receipt) string {
	text := report.PausesText(s, pause.Set{receipt.Pause})
	text += fmt.Sprintf("    covers %s; to end it: tend resume --id %s\n", report.Plural(receipt.Resources, "resource"), style.Printable(receipt.ID))
	if len(receipt.Finishing) > 0 {
		text += s.Warn("warning: ") + "changes that had begun are still under way: " + style.Printable(report.Some(receipt.Finishing)) + "\n"
	}
	if receipt.Warning != "" {
		text += s.Warn("warning: ") + style.Printable(receipt.Warning) + "\n"
	}
	return text
}
