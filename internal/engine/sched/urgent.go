package sched

// rush starts the urgent nodes, in a lane of their own. Those of one batch go together, and
// they wait only for a run that they must not overlap, such as another transaction of packages.
func (s *Scheduler) rush(runs []*Run) []*Run {
	if len(s.urgent) == 0 {
		return runs
	}
	waiting, boarding := s.urgent, map[*group]*Run{}
	s.urgent = nil
	for _, n := range waiting {
		if !n.Value.isUrgent() {
			n.Value.rushed = false
			continue
		}
		g := s.groups[n.Value.task.Batch.Key]
		run := boarding[g]
		if run == nil || len(run.Items) == g.batch.Limit {
			if s.express.free == 0 || g != nil && g.batch.Limit == 0 && g.runs > 0 {
				s.urgent = append(s.urgent, n)
				continue
			}
			s.express.free--
			run = &Run{At: s.now, lane: &s.express, group: g}
			if runs = append(runs, run); g != nil {
				g.runs++
				boarding[g] = run
			}
		}
		n.Value.rushed = false
		s.start(run, n, nil)
	}
	return runs
}
