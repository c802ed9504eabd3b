package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

// eventPrinter prints events as they come, so that a year of them need not fit in memory.
type eventPrinter struct {
	*app
	style style.Style
	// streams is set if there is no end, and so no one JSON document.
	diffs, streams bool
	count          int
}

func (p *eventPrinter) print(event history.Event) error {
	p.count++
	if p.printed = true; !p.JSON {
		_, err := io.WriteString(p.stdout, event.Text(p.style, p.diffs))
		return err
	}
	for i := 0; i < len(event.Changes) && !p.diffs; i++ {
		event.Changes[i].Diff = ""
	}
	var text strings.Builder
	if !p.streams && p.count == 1 {
		text.WriteString(documentOpening())
	} else if !p.streams {
		text.WriteString(",\n")
	}
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(event); err != nil {
		return err
	}
	line := text.String()
	if !p.streams {
		line = strings.TrimSuffix(line, "\n")
	}
	_, err := io.WriteString(p.stdout, line)
	return err
}

func documentOpening() string {
	return fmt.Sprintf("{\"version\": %d, \"events\": [\n", report.Version)
}

func (p *eventPrinter) finish(more bool) (err error) {
	switch {
	case p.JSON && p.count == 0:
		_, err = fmt.Fprintf(p.stdout, "%s], \"more\": false}\n", documentOpening())
	case p.JSON:
		_, err = fmt.Fprintf(p.stdout, "\n], \"more\": %t}\n", more)
	case p.count == 0:
		_, err = fmt.Fprintln(p.stderr, "no events match")
	case more:
		_, err = fmt.Fprintf(p.stderr, "these are the newest %d; --limit or --since shows more\n", p.count)
	}
	return err
}
