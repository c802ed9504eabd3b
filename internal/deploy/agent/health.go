package agent

import (
	"slices"
	"strings"

	"tend/internal/base/lazy"
	"tend/internal/base/style"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/resource"
)

const (
	probeKind = "probe"
	// longestMessage keeps a report small. The node's own status has the rest.
	longestMessage = 400
)

// troublesOf lists what keeps a node from being converged, causes before their effects.
func troublesOf(r report.Report) (troubles []deploy.Trouble, pending bool) {
	var probes, causes, effects []deploy.Trouble
	waits := map[resource.ID]bool{}
	for _, hold := range r.Holds {
		waits[hold.Resource] = hold.Pending
	}
	for _, entry := range r.Resources {
		trouble := deploy.Trouble{Resource: entry.ID, Key: string(entry.Outcome) + " " + entry.String(), Message: entry.Error}
		switch {
		case entry.Paused && (entry.Outcome == report.Drifted || entry.Outcome == report.Unknown):
			trouble.Waiting, trouble.Paused = true, true
			trouble.Message = pausedBy(r.Pauses, func(p pause.Pause) bool { return p.Covers(entry.ID, entry.Tags) })
			causes = append(causes, trouble)
		case entry.Outcome == report.Failed && entry.Kind == probeKind:
			trouble.Probe = true
			probes = append(probes, trouble)
		case entry.Outcome == report.Failed, entry.Outcome == report.Held:
			trouble.Waiting = waits[entry.ID]
			causes = append(causes, trouble)
		case entry.Outcome == report.Pending && entry.Error == "":
			trouble.Message, pending = "has yet to run", true
			effects = append(effects, trouble)
		case entry.Outcome == report.Pending, entry.Outcome == report.Blocked:
			effects = append(effects, trouble)
		}
	}
	for _, hold := range r.Holds {
		if hold.Resource == (resource.ID{}) {
			causes = append(causes, deploy.Trouble{Key: "held " + hold.Message, Message: hold.Message, Waiting: hold.Pending})
		}
	}
	for i := range effects {
		effects[i].Waiting = true
	}
	return slices.Concat(probes, causes, effects), pending
}

// triage picks the troubles that fit in a report, so that many old ones cannot hide a new one.
type triage struct {
	run int
	// latest has the keys of all troubles at the last look, and whether each was listed.
	// inherited has those of them that have lasted since before the run, and whether each was listed then.
	latest, inherited map[string]bool
}

func (t *triage) pick(run int, troubles []deploy.Trouble) []deploy.Trouble {
	if run != t.run {
		t.run, t.inherited = run, t.latest
	}
	var fresh, old []deploy.Trouble
	lasting := map[string]bool{}
	for _, trouble := range troubles {
		trouble.Key = plainly(trouble.Key)
		if listed, isInherited := t.inherited[trouble.Key]; isInherited {
			lasting[trouble.Key], trouble.Old = listed, !listed
			old = append(old, trouble)
		} else {
			fresh = append(fresh, trouble)
		}
	}
	troubles = slices.Concat(fresh, old)
	t.inherited, t.latest = lasting, make(map[string]bool, len(troubles))
	for i, trouble := range troubles {
		t.latest[trouble.Key] = t.latest[trouble.Key] || i < deploy.MostTroubles
	}
	troubles = troubles[:min(len(troubles), deploy.MostTroubles)]
	for i := range troubles {
		troubles[i].Message = plainly(troubles[i].Message)
	}
	return troubles
}

// pausedBy words the first pause that covers something, and is empty if none does.
func pausedBy(pauses pause.Set, covers func(pause.Pause) bool) string {
	at := slices.IndexFunc(pauses, covers)
	if at < 0 {
		return ""
	}
	return plainly(strings.TrimSuffix("paused by "+pauses[at].By+": "+pauses[at].Reason, ": "))
}

var cachedTree = lazy.Regexp(`[^\s"'(]*/revisions/[0-9a-f]{64}/tree/`)

// plainly shortens a message, and names a revision's files as their author knows them.
func plainly(text string) string {
	if strings.Contains(text, "/revisions/") {
		text = cachedTree().ReplaceAllString(text, "")
	}
	return style.Clip(text, longestMessage)
}

func about(id resource.ID, message string) string {
	if id == (resource.ID{}) {
		return message
	}
	return id.String() + ": " + message
}
