package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/agentless"
	"tend/internal/cli/install"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// hostOutcome is where a host that was reached by SSH stands. The worse come later.
type hostOutcome int

const (
	hostKept hostOutcome = iota
	hostChanged
	hostDrifted
	hostSkipped
	hostUnreachable
	hostFailed
)

func (o hostOutcome) String() string {
	return [...]string{"kept", "changed", "drifted", "skipped", "unreachable", "failed"}[o]
}

func (o hostOutcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

func (o hostOutcome) paint(s style.Style) string {
	switch o {
	case hostKept, hostChanged:
		return s.Good(o.String())
	case hostDrifted, hostSkipped:
		return s.Warn(o.String())
	}
	return s.Bad(o.String())
}

type hostReport struct {
	Host    string      `json:"host"`
	Outcome hostOutcome `json:"outcome"`
	Error   string      `json:"error,omitempty"`
	// HalfDone is set if the host may have made some of its changes and not others.
	HalfDone    bool             `json:"half_done,omitempty"`
	Copied      bool             `json:"copied_binary,omitempty"`
	Diagnostics []diag.Flat      `json:"diagnostics,omitempty"`
	Report      *judgedPlan      `json:"report,omitempty"`
	Install     *install.Outcome `json:"install,omitempty"`
}

func reportOn(result agentless.Result[hostAnswer], task hostTask) hostReport {
	answer, dryRun := result.Answer, task.Pass != nil && task.Pass.DryRun
	h := hostReport{
		Host: result.Host, Error: answer.Error, Copied: result.Copied && result.Stage >= agentless.Working,
		HalfDone:    !dryRun && (result.Stage == agentless.Working || answer.Interrupted),
		Diagnostics: answer.Diagnostics, Report: answer.Report, Install: answer.Install,
	}
	// A host that finished just as it was told to stop has its answer stand.
	if result.Err != nil && (result.Stage != agentless.Answered || answer.Interrupted) {
		h.Error = result.Err.Error()
	}
	failed, changed := true, false
	if h.Report != nil {
		failed, changed = standingOf(&h.Report.Report, dryRun)
		failed = failed || slices.ContainsFunc(h.Report.Policies, func(v localVerdict) bool { return v.Failed() && v.Level != deploy.Advisory })
	} else if h.Install != nil {
		failed, changed = false, len(h.Install.Changes) > 0
	}
	switch {
	case result.Stage == agentless.Waiting:
		h.Outcome = hostSkipped
	case errors.Is(result.Err, agentless.ErrUnreachable):
		h.Outcome = hostUnreachable
	case failed || h.Error != "":
		h.Outcome = hostFailed
	case changed && dryRun:
		h.Outcome = hostDrifted
	case changed:
		h.Outcome = hostChanged
	}
	return h
}

// details is the host's own text, and is not yet fit for a terminal.
func (h *hostReport) details(s style.Style) string {
	var out strings.Builder
	if h.Report != nil {
		out.WriteString(h.Report.text(s))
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
func (h *hostReport) safeDetails(s style.Style) string {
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

type hostReports []hostReport

// hostGroup is the hosts with the same to show.
type hostGroup struct {
	sample *hostReport
	hosts  []string
}

// groups has the worst last, where they stay in sight.
func (all hostReports) groups() (groups []*hostGroup) {
	byText := map[string]*hostGroup{}
	for i := range all {
		h := &all[i]
		text := h.Outcome.String() + "\n" + h.details(style.Style{})
		if byText[text] == nil {
			byText[text] = &hostGroup{sample: h}
			groups = append(groups, byText[text])
		}
		byText[text].hosts = append(byText[text].hosts, h.Host)
	}
	slices.SortStableFunc(groups, func(a, b *hostGroup) int { return cmp.Compare(a.sample.Outcome, b.sample.Outcome) })
	return groups
}

func (all hostReports) counts() map[hostOutcome]int {
	counts := map[hostOutcome]int{}
	for outcome := range hostFailed + 1 {
		counts[outcome] = 0
	}
	for _, h := range all {
		counts[h.Outcome]++
	}
	return counts
}

func (all hostReports) text(s style.Style) string {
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
	for outcome := range hostFailed + 1 {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return out.String() + s.Bold(report.Plural(len(all), "host")+": "+strings.Join(parts, ", ")) + "\n"
}

type hostsDocument struct {
	versioned
	Hosts   hostReports         `json:"hosts"`
	Groups  [][]string          `json:"groups"`
	Summary map[hostOutcome]int `json:"summary"`
}

func (all hostReports) document() hostsDocument {
	document := hostsDocument{versioned: thisVersion(), Hosts: all, Summary: all.counts()}
	for _, group := range all.groups() {
		document.Groups = append(document.Groups, group.hosts)
	}
	return document
}

func (all hostReports) standing() (failed, changed bool) {
	counts := all.counts()
	return counts[hostSkipped]+counts[hostUnreachable]+counts[hostFailed] > 0, counts[hostChanged]+counts[hostDrifted] > 0
}

func (all hostReports) verdicts() (verdicts []localVerdict) {
	for _, h := range all {
		if h.Report != nil {
			verdicts = append(verdicts, h.Report.Policies...)
		}
	}
	return verdicts
}
