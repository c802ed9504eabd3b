package feeds

import "tend/internal/model/report"

// sample is one series' value. A counter's name ends in _total.
type sample struct {
	name, help string
	value      float64
	labels     []label
}

type label struct{ name, value string }

type sampleList []sample

func (l *sampleList) add(name, help string, value float64, labels ...label) {
	*l = append(*l, sample{name, help, value, labels})
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// samples names no resource, so their number does not grow with the program.
func (r reading) samples() []sample {
	var l sampleList
	l.add("engine_up", "Whether the engine answers.", truth(r.answers))
	// These are there from the start, so that their first rise is seen as one.
	for _, outcome := range []report.Outcome{report.Repaired, report.Drifted, report.Failed, report.Undone, report.Unknown} {
		l.add("runs_total", "Repairs, new drift, failures, undos, and checks that could not be made.", float64(r.runsTo(outcome)), label{"outcome", string(outcome)})
	}
	for key, count := range r.runs {
		l.add("kind_runs_total", "Runs that were worth an event, by kind.", float64(count), label{"kind", key.kind}, label{"outcome", string(key.outcome)})
	}
	for _, feed := range r.feeds {
		l.addFeed(feed)
	}
	if r.answers {
		l.addState(r.State)
	}
	return l
}

func (l *sampleList) addFeed(f feedReading) {
	name := label{"feed", f.name}
	l.add("feed_up", "Whether the feed's last attempt worked.", truth(f.up), name)
	l.add("feed_failures_total", "Attempts that failed.", float64(f.failures), name)
	l.add("feed_lag_seconds", "The age of the oldest event that waits to be sent.", f.lag.Seconds(), name)
	for _, r := range []result{sent, shortened, refused, pruned} {
		l.add("feed_events_total", "Events, by what became of them.", float64(f.counts[r]), name, label{"result", string(r)})
	}
}

func (l *sampleList) addState(s State) {
	for outcome, count := range map[report.Outcome]int{
		report.Kept: s.Summary.Kept, report.Repaired: s.Summary.Repaired, report.Drifted: s.Summary.Drifted, report.Failed: s.Summary.Failed,
		report.Blocked: s.Summary.Blocked, report.Held: s.Summary.Held, report.Pending: s.Summary.Pending, report.Undone: s.Summary.Undone,
		report.Unknown: s.Summary.Unknown,
	} {
		l.add("resources", "Resources, by their last outcome.", float64(count), label{"outcome", string(outcome)})
	}
	l.add("converged", "Whether the node has converged.", truth(s.Converged))
	l.add("flapping_resources", "Resources that something keeps changing back.", float64(s.Flapping))
	l.add("holds", "Statements that cannot be evaluated.", float64(s.Holds))
	l.add("held_back_removals", "Removals that wait for tend confirm.", float64(s.HeldBack))
	l.add("pauses", "Pauses in force on the node.", float64(s.Pauses))
	l.add("audit", "Whether the node only reports drift.", truth(s.Audit))
	l.add("program_rejected", "Whether the last edit of the program was rejected.", truth(s.Rejected))
	l.add("program_loads_total", "Programs that were loaded.", float64(s.Loads))
	l.add("program_loaded_timestamp_seconds", "When the running program was loaded.", float64(s.LoadedAt.Unix()))
	l.add("watches", "Inotify watches.", float64(s.Watches))
	l.add("polled_paths", "Paths that are polled for lack of a watch.", float64(s.Polled))
	l.add("history_warnings", "Things that are wrong with the history.", float64(s.HistoryWarnings))
	if d := s.Deployment; d != nil {
		l.add("deploy_run", "The number of the deploy that the node runs, or 0.", float64(d.Run), label{"environment", d.Environment})
	}
	if c := s.Cluster; c != nil {
		l.add("cluster_connected", "Whether the node reaches a quorum.", truth(c.Connected))
		l.add("cluster_voters", "The cluster's voters.", float64(c.Voters))
		l.add("cluster_voters_alive", "The voters that are alive.", float64(c.VotersAlive))
		l.add("cluster_warnings", "The warnings that tend status gives of the cluster.", float64(len(c.Warnings)))
	}
}
