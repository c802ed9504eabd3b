package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/agentless"
	"tend/internal/cli/install"
	"tend/internal/cli/judged"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// Outcome is where a host that was reached by SSH stands. The worse come later.
type Outcome int

const (
	kept Outcome = iota
	changed
	drifted
	skipped
	unreachable
	failed
)

func (o Outcome) String() string {
	return [...]string{"kept", "changed", "drifted", "skipped", "unreachable", "failed"}[o]
}

// MarshalText gives the name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

func (o Outcome) paint(s style.Style) string {
	switch o {
	case kept, changed:
		return s.Good(o.String())
	case drifted, skipped:
		return s.Warn(o.String())
	}
	return s.Bad(o.String())
}

// Report is what came of one host.
type Report struct {
	Host    string  `json:"host"`
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"`
	// HalfDone is set if the host may have made some of its changes and not others.
	HalfDone    bool             `json:"half_done,omitempty"`
	Copied      bool             `json:"copied_binary,omitempty"`
	Diagnostics []diag.Flat      `json:"diagnostics,omitempty"`
	Report      *judged.Report   `json:"report,omitempty"`
	Install     *install.Outcome `json:"install,omitempty"`
}

// ReportOn decides the outcome.
func ReportOn(result agentless.Result[Answer], task Task) Report {
	answer, dryRun := result.Answer, task.Pass != nil && task.Pass.DryRun
	h := Report{
		Host: result.Host, Error: answer.Error, Copied: result.Copied && result.Stage >= agentless.Working,
		HalfDone:    !dryRun && (result.Stage == agentless.Working || answer.Interrupted),
		Diagnostics: answer.Diagnostics, Report: answer.Report, Install: answer.Install,
	}
	// A host that finished just as it was told to stop has its answer stand.
	if result.Err != nil && (result.Stage != agentless.Answered || answer.Interrupted) {
		h.Error = result.Err.Error()
	}
	hasFailed, hasChanged := true, false
	if h.Report != nil {
		hasFailed, hasChanged = h.Report.Standing(dryRun)
		hasFailed = hasFailed || slices.ContainsFunc(h.Report.Policies, func(v judged.Verdict) bool { return v.Failed() && v.Level != deploy.Advisory })
	} else if h.Install != nil {
		hasFailed, hasChanged = false, len(h.Install.Changes) > 0
	}
	switch {
	case result.Stage == agentless.Waiting:
		h.Outcome = skipped
	case errors.Is(result.Err, agentless.ErrUnreachable):
		h.Outcome = unreachable
	case hasFailed || h.Error != "":
		h.Outcome = failed
	case hasChanged && dryRun:
		h.Outcome = drifted
	case hasChanged:
		h.Outcome = changed
	}
	return h
}

// details is the host's own text, and is not yet fit for a terminal.
func (h *Report) details(s style.Style) string {
	var out strings.Builder
	if h.Report != nil {
		out.WriteString(h.Report.Text(s))
	}
	if h.Install != nil {
		for _, change := range h.Install.Changes {
			fmt.Fprintln(&out, change)
		}
		for _, note := range h.Install.Notes {
			fmt.Fprintln(&out, s.Warn("note:"), note)
		}
		out.WriteString(daemonText(s, h.Install.Status, h.Error != ""))
	}
	if h.Error != "" {
		fmt.Fprintln(&out, h.Error)
	}
	return out.String()
}

// daemonText leaves out what differs between daemons that are equally well.
func daemonText(s style.Style, status *report.Report, troubled bool) string {
	switch {
	case status == nil:
		return ""
	case troubled:
		return status.StatusText(s, false)
	case status.Cluster != nil:
		return fmt.Sprintf("the daemon is up, as a %s of its cluster, with %s\n", status.Cluster.Role, report.Plural(len(status.Resources), "resource"))
	}
	return "the daemon is up, with " + report.Plural(len(status.Resources), "resource") + "\n"
}

// safeDetails is indented, so that no line passes for another host's. Details with control characters lose their colours.
func (h *Report) safeDetails(s style.Style) string {
	var safe strings.Builder
	plain := h.details(style.Style{})
	for line := range strings.Lines(plain) {
		safe.WriteString(style.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	text := safe.String()
	if text == plain {
		text = h.details(s)
	}
	safe.Reset()
	for line := range strings.Lines(text) {
		safe.WriteString("  " + line)
	}
	return safe.String()
}

// Reports has one for each host.
type Reports []Report

// group is the hosts with the same to show.
type group struct {
	sample *Report
	hosts  []string
}

// groups has the worst last, where they stay in sight.
func (all Reports) groups() (groups []*group) {
	byText := map[string]*group{}
	for i := range all {
		h := &all[i]
		text := h.Outcome.String() + "\n" + h.details(style.Style{})
		if byText[text] == nil {
			byText[text] = &group{sample: h}
			groups = append(groups, byText[text])
		}
		byText[text].hosts = append(byText[text].hosts, h.Host)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.sample.Outcome, b.sample.Outcome) })
	return groups
}

func (all Reports) counts() map[Outcome]int {
	counts := map[Outcome]int{}
	for outcome := range failed + 1 {
		counts[outcome] = 0
	}
	for _, h := range all {
		counts[h.Outcome]++
	}
	return counts
}

// Text shows the hosts that are alike together.
func (all Reports) Text(s style.Style) string {
	var out strings.Builder
	for _, group := range all.groups() {
		fmt.Fprintf(&out, "%s: %s\n%s\n", s.Bold(strings.Join(group.hosts, ", ")), group.sample.Outcome.paint(s), group.sample.safeDetails(s))
	}
	var halfDone, parts []string
	for _, h := range all {
		if h.HalfDone {
			halfDone = append(halfDone, h.Host)
		}
	}
	if len(halfDone) > 0 {
		fmt.Fprintln(&out, s.Bad("may be half done:"), strings.Join(halfDone, ", "))
	}
	counts := all.counts()
	for outcome := range failed + 1 {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return out.String() + s.Bold(report.Plural(len(all), "host")+": "+strings.Join(parts, ", ")) + "\n"
}

// Document is the JSON form of the reports.
type Document struct {
	Version int             `json:"version"`
	Hosts   Reports         `json:"hosts"`
	Groups  [][]string      `json:"groups"`
	Summary map[Outcome]int `json:"summary"`
}

// Document gives the JSON form.
func (all Reports) Document() Document {
	document := Document{Version: report.Version, Hosts: all, Summary: all.counts()}
	for _, group := range all.groups() {
		document.Groups = append(document.Groups, group.hosts)
	}
	return document
}

// Standing says whether any host failed, and whether any had changes.
func (all Reports) Standing() (anyFailed, anyChanged bool) {
	counts := all.counts()
	return counts[skipped]+counts[unreachable]+counts[failed] > 0, counts[changed]+counts[drifted] > 0
}

// Verdicts has those of all hosts.
func (all Reports) Verdicts() (verdicts []judged.Verdict) {
	for _, h := range all {
		if h.Report != nil {
			verdicts = append(verdicts, h.Report.Policies...)
		}
	}
	return verdicts
}
