package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/pause"
)

// Text gives the report for people: every resource that is not simply kept, then a summary.
func (r *Report) Text(s style.Style) string {
	const usualEntry = 96
	var out strings.Builder
	out.Grow(usualEntry * max(len(r.Resources)-r.Summary.Kept, 0))
	for i := range r.Resources {
		if entry := &r.Resources[i]; entry.Outcome != Kept || entry.Note != "" {
			entry.writeHeading(&out, s)
			entry.writeChanges(&out, s)
		}
	}
	r.writeEnding(&out, s)
	return out.String()
}

func (r *Resource) isSettled() bool {
	return r.Outcome == Kept || r.Outcome == Repaired || r.Outcome == Undone
}

func (r *Resource) needsAttention() bool { return !r.isSettled() || r.Flapping || r.Note != "" }

// Abridge leaves only the resources that need attention. The Summary still counts all.
func (r *Report) Abridge() {
	r.Resources = slices.DeleteFunc(r.Resources, func(entry Resource) bool { return !entry.needsAttention() })
}

// StatusText gives a daemon's report: what needs attention, or with all, every resource.
func (r *Report) StatusText(s style.Style, all bool) string {
	var out strings.Builder
	condition := s.Warn("not converged")
	if r.Converged {
		condition = s.Good("converged")
	}
	if len(r.Diagnostics) > 0 {
		condition += s.Bad(", but the last edit is not in force")
	}
	if len(r.Pauses) > 0 {
		condition += s.Warn(", with " + Plural(len(r.Pauses), "pause"))
	}
	if r.Audit {
		condition += s.Warn(", in audit mode: drift is reported, and nothing is changed")
	}
	if d := r.Daemon; d != nil {
		fmt.Fprintf(&out, "%s: %s\n", s.Bold(d.Node), condition)
		fmt.Fprintf(&out, "%s; pid %d, up %s, tend %s\n", style.Printable(r.program()), d.PID, time.Since(d.StartedAt).Round(time.Second), style.Printable(d.Tend))
		if r.Deployment != nil && r.Deployment.Note != "" {
			fmt.Fprintf(&out, "%s %s\n", s.Warn("warning:"), style.Printable(r.Deployment.Note))
		}
		if d.Polled > 0 {
			fmt.Fprintf(&out, "%s %d paths could not be watched, and are polled\n", s.Warn("warning:"), d.Polled)
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&out, s.Warn("warning:"), style.Printable(warning))
	}
	if r.Cluster != nil {
		writeFooting(&out, s, r.Cluster)
	}
	if len(r.Diagnostics) > 0 {
		fmt.Fprintf(&out, "%s; the program before it is still enforced\n", s.Bad("the last edit was rejected"))
		for _, d := range r.Diagnostics {
			writeIndented(&out, d.String())
		}
	}
	for i := range r.Resources {
		entry := &r.Resources[i]
		if all || entry.needsAttention() {
			entry.writeHeading(&out, s)
			if !entry.isSettled() {
				entry.writeChanges(&out, s)
			}
		}
	}
	r.writeEnding(&out, s)
	return out.String()
}

func (r *Report) writeEnding(out *strings.Builder, s style.Style) {
	out.WriteString(PausesText(s, r.Pauses))
	// One fault can hold many statements.
	shown := map[string]bool{}
	for _, hold := range r.Holds {
		if hold.Resource.Name == "" && !shown[hold.String()] {
			shown[hold.String()] = true
			fmt.Fprintf(out, "%s %s\n", Held.Label(s), style.Printable(hold.String()))
			for _, note := range hold.Notes {
				writeIndented(out, note.String())
			}
		}
	}
	if r.HeldBack > 0 {
		fmt.Fprintf(out, "%s %s would be undone or purged; %s\n", s.Warn("held back:"), Plural(r.HeldBack, "resource"), r.wayToConfirm())
	}
	var parts []string
	resources := 0
	for _, count := range r.Summary.counts() {
		if resources += *count.total; *count.total > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", *count.total, count.outcome))
		}
	}
	total := Plural(resources, "resource")
	if len(parts) > 0 {
		total += ": " + strings.Join(parts, ", ")
	}
	fmt.Fprintln(out, s.Bold(total))
}

func (r *Report) wayToConfirm() string {
	if r.Daemon != nil {
		return "to go ahead, run: tend confirm"
	}
	return "to go ahead, run: tend apply --confirm"
}

// PausesText gives each pause a line, with who made it, until when and why.
func PausesText(s style.Style, pauses pause.Set) string {
	var out strings.Builder
	for _, p := range pauses {
		fmt.Fprintf(&out, "%s %s %s\n", s.Warn("paused  "), s.Bold(style.Printable(p.String())), s.Faint("(id "+style.Printable(p.ID)+")"))
		writeIndented(&out, p.Terms(time.Now()))
		if len(p.Awaited) > 0 {
			writeIndented(&out, "not taken yet by "+Some(p.Awaited))
		}
	}
	return out.String()
}

// Some names the first few of a list, and counts the rest.
func Some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Plural gives a count with its noun.
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Label gives the outcome in its colour, padded to line up with the others.
func (o Outcome) Label(s style.Style) string {
	padded := fmt.Sprintf("%-8s", o)
	switch o {
	case Kept:
		return s.Faint(padded)
	case Repaired, Undone:
		return s.Good(padded)
	case Failed:
		return s.Bad(padded)
	}
	return s.Warn(padded)
}

func (r *Resource) remarks() []string {
	var remarks []string
	if r.Paused {
		remarks = append(remarks, "paused")
	}
	if r.Note != "" {
		remarks = append(remarks, style.Printable(r.Note))
	}
	if r.Leaving && r.Outcome != Undone {
		remarks = append(remarks, "left the program")
	}
	if r.Refreshed {
		remarks = append(remarks, "refresh")
	}
	if r.Flapping {
		remarks = append(remarks, "flapping: something else keeps changing it")
	}
	if r.Failures > 1 {
		remarks = append(remarks, fmt.Sprintf("%d times in a row", r.Failures))
	}
	if r.RetryIn > 0 {
		remarks = append(remarks, fmt.Sprintf("retry in %.1fs", r.RetryIn))
	}
	if r.Source != nil && r.Outcome == Failed {
		remarks = append(remarks, r.Source.String())
	}
	return remarks
}

// Heading gives the line with the resource's outcome and name.
func (r *Resource) Heading(s style.Style) string {
	var out strings.Builder
	out.WriteString(r.Outcome.Label(s) + " " + s.Bold(r.String()))
	if remarks := r.remarks(); len(remarks) > 0 {
		out.WriteString(s.Faint(" (" + strings.Join(remarks, ", ") + ")"))
	}
	return out.String() + "\n"
}

func (r *Resource) writeHeading(out *strings.Builder, s style.Style) {
	out.WriteString(r.Heading(s))
	writeIndented(out, r.Error)
}

func (r *Resource) writeChanges(out *strings.Builder, s style.Style) {
	for _, change := range r.Changes {
		writeIndented(out, change.String())
		for line := range strings.Lines(change.Diff) {
			line = style.Printable(strings.TrimSuffix(line, "\n"))
			switch {
			case strings.HasPrefix(line, "+"):
				line = s.Good(line)
			case strings.HasPrefix(line, "-"):
				line = s.Bad(line)
			case strings.HasPrefix(line, "@"):
				line = s.Accent(line)
			}
			out.WriteString("    " + line + "\n")
		}
	}
}

func writeIndented(out *strings.Builder, text string) {
	for line := range strings.Lines(text) {
		out.WriteString("    " + style.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
}

// program says what a daemon runs.
func (r *Report) program() string {
	loaded := ", loaded " + r.Daemon.LoadedAt.Local().Format(time.DateTime)
	switch d := r.Deployment; {
	case d == nil && r.Daemon.Program == "":
		return "no program"
	case d == nil:
		return "program " + r.Daemon.Program + loaded
	case d.Revision == "":
		return "nothing deployed to " + d.Environment
	case d.Trial:
		return fmt.Sprintf("revision %.12s, on trial in run %d of %s%s", d.Revision, d.Run, d.Environment, loaded)
	default:
		return fmt.Sprintf("revision %.12s, from run %d of %s%s", d.Revision, d.Run, d.Environment, loaded)
	}
}
