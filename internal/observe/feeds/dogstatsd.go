package feeds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tend/internal/model/report"
)

const (
	longestTag   = 200
	longestTags  = 600
	longestTitle = 100
	longestText  = 4000
	// oldestDated is the age beyond which Datadog drops an event that gives its own date.
	oldestDated = 17 * time.Hour
)

// DogStatsDOptions ask for events, metrics and service checks, if Address is set.
type DogStatsDOptions struct {
	Address   string
	Tags      []string
	Interval  time.Duration
	OmitDiffs bool
}

type dogStatsD struct {
	agent
	// tags go with every message.
	tags string
	// counted has what the agent has been told of each counter.
	counted map[string]float64
}

func (o DogStatsDOptions) add(s *Set) error {
	if o.Address == "" {
		return nil
	}
	to, err := parseAgent(o.Address)
	if err != nil {
		return fmt.Errorf("--dogstatsd-address: %w", err)
	}
	d := &dogStatsD{agent: to, tags: tag("node:" + s.node.Name), counted: map[string]float64{}}
	for _, text := range o.Tags {
		if text == "" || tag(text) != text {
			return fmt.Errorf("--dogstatsd-tag %q: a tag has 1 to %d bytes, and no space, comma or |", text, longestTag)
		}
		d.tags += "," + text
	}
	switch {
	case len(d.tags) > longestTags:
		return fmt.Errorf("--dogstatsd-tag: the tags take %d bytes, and a datagram has room for %d", len(d.tags), longestTags)
	case o.Interval <= 0:
		return errors.New("--dogstatsd-interval must be more than 0")
	}
	s.addPump("dogstatsd", d, o.OmitDiffs)
	s.addPusher("dogstatsd-metrics", o.Interval, d.push)
	return nil
}

// tag replaces what the protocol has no way to escape.
func tag(text string) string {
	return cut(strings.Map(func(r rune) rune {
		if r == ',' || r == '|' || unicode.IsSpace(r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text), longestTag)
}

// cut shortens a text to at most size bytes, between characters and not inside an escape.
func cut(text string, size int) string {
	const mark = "…"
	if len(text) <= size {
		return text
	}
	return strings.TrimRight(strings.ToValidUTF8(text[:size-len(mark)], ""), `\`) + mark
}

func (d *dogStatsD) tagsWith(labels ...label) string {
	tags := "|#" + d.tags
	for _, l := range labels {
		if l.value != "" {
			tags += "," + tag(l.name+":"+l.value)
		}
	}
	return tags
}

func (d *dogStatsD) send(ctx context.Context, records []record) (int, error) {
	messages := make([]string, len(records))
	for i, r := range records {
		messages[i] = d.event(r)
	}
	return d.write(ctx, messages)
}

func (d *dogStatsD) event(r record) string {
	verb, subject := r.Action, r.Subject
	if r.Outcome != "" {
		verb, subject = string(r.Outcome), r.Resource.String()
	}
	title := cut(plain(strings.Join(strings.Fields("tend "+cmp.Or(verb, string(r.Type))+" "+subject), " ")), longestTitle)
	options := "|k:" + digest(r.Node+subject) + "|s:tend|t:" + alertType(r)
	if time.Since(r.Time) < oldestDated {
		options = "|d:" + strconv.FormatInt(r.Time.Unix(), 10) + options
	}
	options += d.tagsWith(label{"type", string(r.Type)}, label{"kind", r.Resource.Kind}, label{"outcome", string(r.Outcome)})
	text := cut(plain(describe(r)), min(longestText, d.room-len("_e{100,4000}:|")-len(title)-len(options)))
	return fmt.Sprintf("_e{%d,%d}:%s|%s%s", len(title), len(text), title, text, options)
}

func alertType(r record) string {
	switch {
	case r.Error != "" || r.Outcome == report.Failed:
		return "error"
	case r.Outcome == report.Drifted:
		return "warning"
	case r.Outcome == report.Repaired || r.Outcome == report.Kept:
		return "success"
	}
	return "info"
}

// describe puts first what must survive a cut.
func describe(r record) string {
	lines := []string{fmt.Sprintf("event %d at %s, id %s", r.Seq, r.Time.UTC().Format(time.RFC3339), r.ID)}
	add := func(name, text string) {
		if text != "" {
			lines = append(lines, name+text)
		}
	}
	if r.Outcome != "" {
		add("", r.Resource.String())
	}
	add("cause: ", r.Cause)
	add("by: ", r.By)
	add("reason: ", r.Reason)
	if w := r.Writer; w != nil && w.Known {
		add("writer: ", strings.TrimSpace(fmt.Sprintf("pid %d %s %s", w.PID, w.User, w.Command)))
	}
	add("revision: ", r.Revision)
	add("error: ", r.Error)
	for _, change := range r.Changes {
		add("", strings.TrimSpace(change.String()))
		add("", strings.TrimSuffix(change.Diff, "\n"))
	}
	return strings.Join(lines, "\n")
}

// plain escapes line ends, and keeps a word such as @all from notifying anyone.
func plain(text string) string {
	var out strings.Builder
	var previous, beforeThat rune
	for _, r := range text {
		if previous == '@' && unicode.IsLetter(r) && !unicode.IsLetter(beforeThat) && !unicode.IsDigit(beforeThat) {
			out.WriteRune('\u200b')
		}
		switch beforeThat, previous = previous, r; {
		case r == '\n':
			out.WriteString(`\n`)
		case unicode.IsControl(r) && r != '\t':
			out.WriteByte(' ')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// push sends gauges as they are, and counters by how much they have risen since the agent last heard of them.
func (d *dogStatsD) push(ctx context.Context, now reading) error {
	var messages, counters []string
	var totals []float64
	gauges := d.checks(now)
	for _, s := range now.samples() {
		name, isCounter := strings.CutSuffix(s.name, "_total")
		tags := d.tagsWith(s.labels...)
		line := func(v float64, kind string) string {
			return "tend." + name + ":" + strconv.FormatFloat(v, 'f', -1, 64) + "|" + kind + tags
		}
		if rise := s.value - d.counted[name+tags]; !isCounter {
			gauges = append(gauges, line(s.value, "g"))
		} else if rise > 0 {
			messages, counters, totals = append(messages, line(rise, "c")), append(counters, name+tags), append(totals, s.value)
		}
	}
	written, err := d.write(ctx, append(messages, gauges...))
	for i, counter := range counters[:min(written, len(counters))] {
		d.counted[counter] = totals[i]
	}
	return err
}

// The statuses of a service check.
const (
	checkOK = iota
	checkWarning
	checkCritical
	checkUnknown
)

func (d *dogStatsD) checks(now reading) []string {
	check := func(name string, status int, message string) string {
		return fmt.Sprintf("_sc|tend.%s|%d%s|m:%s", name, status, d.tagsWith(), message)
	}
	if !now.answers {
		return []string{check("engine", checkCritical, errStuck.Error()), check("compliance", checkUnknown, errStuck.Error())}
	}
	status, s := checkOK, now.Summary
	if s.Failed > 0 {
		status = checkCritical
	} else if s.Drifted+s.Unknown+s.Blocked+s.Held+now.Holds > 0 || now.Rejected {
		status = checkWarning
	}
	message := fmt.Sprintf("%d failed, %d blocked, %d drifted, %s", s.Failed, s.Blocked, s.Drifted, report.Plural(now.Holds, "hold"))
	if now.Rejected {
		message += "; the last edit was rejected"
	}
	return []string{check("engine", checkOK, "the engine answers"), check("compliance", status, message)}
}
