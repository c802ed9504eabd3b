package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/report"
)

// Text gives the event for people: a heading, then its error, writer and changes, with or without their diffs.
func (e *Event) Text(s style.Style, diffs bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s %s", s.Faint(e.Time.Local().Format(time.DateTime)), e.heading(s))
	if remarks := e.remarks(); len(remarks) > 0 {
		out.WriteString(s.Faint(" (" + style.Printable(strings.Join(remarks, ", ")) + ")"))
	}
	out.WriteByte('\n')
	indent := func(text string, paint func(line string) string) {
		for line := range strings.Lines(text) {
			out.WriteString("    " + paint(style.Printable(strings.TrimSuffix(line, "\n"))) + "\n")
		}
	}
	plain := func(line string) string { return line }
	indent(e.Error, plain)
	if e.Writer != nil && (e.Writer.Known || e.Cause != "start") {
		indent(style.Printable("writer: "+e.Writer.String()), s.Warn)
	}
	for _, change := range e.Changes {
		if indent(change.String(), plain); diffs {
			indent(change.Diff, func(line string) string { return paintDiff(s, line) })
		}
	}
	return out.String()
}

func paintDiff(s style.Style, line string) string {
	switch line[:min(len(line), 1)] {
	case "+":
		return s.Good(line)
	case "-":
		return s.Bad(line)
	case "@":
		return s.Accent(line)
	}
	return line
}

func (e *Event) heading(s style.Style) string {
	verb, subject, paint := e.Action, e.Subject, s.Accent
	if e.Type == Resource {
		verb, subject = string(e.Outcome), e.Resource.String()
	} else if subject == "" && e.Type == Reload && e.Revision != "" {
		// The revision is the one that runs after the event.
		if subject = fmt.Sprintf("revision %.12s", e.Revision); verb == "rolled back" {
			verb += " to"
		}
	}
	switch {
	case e.Error != "" || e.Outcome == report.Failed:
		paint = s.Bad
	case e.Outcome == report.Drifted || e.Outcome == report.Pending || e.Outcome == report.Unknown:
		paint = s.Warn
	case e.Type == Resource:
		paint = s.Good
	}
	if subject == "" {
		return paint(style.Printable(verb))
	}
	return paint(fmt.Sprintf("%-8s", style.Printable(verb))) + " " + s.Bold(style.Printable(subject))
}

func (e *Event) remarks() (remarks []string) {
	add := func(wanted bool, remark string) {
		if wanted {
			remarks = append(remarks, remark)
		}
	}
	add(e.Cause != "", e.Cause)
	add(e.By != "", "by "+e.By)
	add(e.Reason != "", e.Reason)
	if e.Source != nil {
		add(true, e.Source.String())
	}
	add(e.Revision != "" && (e.Type == Resource || e.Type == Reload && e.Subject != "" && e.Error == ""), fmt.Sprintf("revision %.12s", e.Revision))
	add(e.Run != 0 && e.Type != Decision && e.Type != Daemon, fmt.Sprint("run ", e.Run))
	add(e.Count > 1 && e.Type == Resource, fmt.Sprintf("the last of %d", e.Count))
	add(e.Abridged, "abridged")
	return remarks
}

// String names the process and its user, as far as they are known.
func (w *Writer) String() string {
	switch {
	case !w.Known && len(w.Among) > 0:
		names := make([]string, len(w.Among))
		for i := range w.Among {
			names[i] = w.Among[i].String()
		}
		return "unknown; several wrote: " + strings.Join(names, "; ")
	case !w.Known:
		return "unknown"
	case w.Command == "":
		return fmt.Sprintf("pid %d, which ended before its name and user could be read", w.PID)
	}
	text := fmt.Sprintf("%s (pid %d", w.Command, w.PID)
	if w.Executable != "" {
		text += ", " + w.Executable
	}
	if text += ") as " + cmp.Or(w.User, "an unknown user"); w.Login != "" && w.Login != w.User {
		text += ", logged in as " + w.Login
	}
	return text
}

// Text gives the result for people.
func (v Verification) Text(s style.Style) string {
	events := report.Plural(int(v.Events), "event")
	switch {
	case len(v.Faults) == 0 && v.Events == 0:
		return "the history is empty\n"
	case len(v.Faults) == 0:
		return fmt.Sprintf("%s: %s, up to the hash %s\n", s.Good("intact"), events, style.Printable(v.Head))
	}
	var out strings.Builder
	for _, fault := range v.Faults {
		fmt.Fprintln(&out, style.Printable(fault))
	}
	fmt.Fprintf(&out, "%s: the history has been damaged or tampered with; it holds %s\n", s.Bad("broken"), events)
	return out.String()
}
