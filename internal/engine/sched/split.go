package sched

// Split takes a run's worker from the items that stay with it, and gives it to a run of the others, which may
// be none. Both must be finished. A batch that has one run at a time goes on waiting for the items that stay.
func (s *Scheduler) Split(run *Run, stays []bool) *Run {
	rest, items := &Run{At: run.At, lane: run.lane}, run.Items
	if run.Items, run.lane = nil, new(lane); run.group != nil && run.group.batch.Limit > 0 {
		rest.group, run.group = run.group, nil
	}
	for i, item := range items {
		if stays[i] {
			run.Items = append(run.Items, item)
		} else {
			rest.Items = append(rest.Items, item)
		}
	}
	return rest
}
