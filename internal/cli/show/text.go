// Package show lays the answers of commands out for a terminal.
// Nodes and submitters wrote most of what it shows, so all of that is made printable.
package show

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"tend/internal/base/style"
)

func table[Row any](rows []Row, heading string, cells func(Row) []string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(heading, " ", "\t"))
	for _, row := range rows {
		texts := cells(row)
		for i, text := range texts {
			if texts[i] = style.Printable(strings.Join(strings.Fields(text), " ")); text == "" {
				texts[i] = "-"
			}
		}
		fmt.Fprintln(columns, strings.Join(texts, "\t"))
	}
	columns.Flush()
	return out.String()
}

// Indented makes each line printable, and puts indent before it.
func Indented(indent, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(indent + style.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func commas[T ~string](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ",")
}

// Time is in the local zone.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

func expiryText(expires time.Time) string {
	switch {
	case expires.IsZero():
		return "never"
	case time.Now().After(expires):
		return "expired"
	}
	return Time(expires)
}

func ageText(since time.Time) string {
	switch passed := max(time.Since(since), 0); {
	case since.IsZero():
		return ""
	case passed < 2*time.Minute:
		return fmt.Sprint(int(passed.Seconds()), "s")
	case passed < 2*time.Hour:
		return fmt.Sprint(int(passed.Minutes()), "m")
	case passed < 48*time.Hour:
		return fmt.Sprint(int(passed.Hours()), "h")
	default:
		return fmt.Sprint(int(passed.Hours()/24), "d")
	}
}

func labelsText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

func yesNo(set bool) string {
	if set {
		return "yes"
	}
	return "no"
}
