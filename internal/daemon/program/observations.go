package program

import (
	"tend/internal/engine"
	"tend/resource"
)

// Mode says how the engine behind some observations runs.
type Mode struct {
	// DryRun is set when a drifted resource's changes are only planned, so that what follows from them is pending.
	DryRun bool
	// Lasting is set in a daemon, where the host may have drifted since a report.
	Lasting bool
	// Detached is set when no engine runs, so that paths are read as they are.
	Detached bool
}

// Observations is what the engine has reported of the resources that programs read. It outlasts reloads.
type Observations struct {
	mode Mode

	readers map[resource.ID]int
	reports map[resource.ID]observation
	// received counts the reports.
	received int
	// told has the resources that the engine observes, and untold those whose readers came or went since.
	told, untold map[resource.ID]bool
	// doubted lists those that must be checked again.
	doubted []resource.ID
}

type observation struct {
	engine.Report
	serial int
}

// NewObservations has no report yet.
func NewObservations(mode Mode) *Observations {
	return &Observations{
		mode: mode, readers: map[resource.ID]int{}, reports: map[resource.ID]observation{},
		told: map[resource.ID]bool{}, untold: map[resource.ID]bool{},
	}
}

func (o *Observations) addReader(id resource.ID, change int) {
	o.untold[id] = true
	if o.readers[id] += change; o.readers[id] == 0 {
		delete(o.readers, id)
	}
}

// note keeps a report, if it is still wanted.
func (o *Observations) note(r engine.Report) (wanted bool) {
	if o.told[r.ID] {
		o.received++
		o.reports[r.ID] = observation{r, o.received}
	}
	return o.told[r.ID]
}

// renew asks for new reports, and gives the serial that they will be above.
func (o *Observations) renew(ids []resource.ID) int {
	if !o.mode.Lasting {
		return 0
	}
	o.doubted = append(o.doubted, ids...)
	return o.received
}

// tell adds to an update what the engine must start and stop observing.
func (o *Observations) tell(update *engine.Update) {
	for id := range o.untold {
		switch wanted := o.readers[id] > 0; {
		case wanted && !o.told[id]:
			o.told[id] = true
			update.Observe = append(update.Observe, id)
		case !wanted && o.told[id]:
			delete(o.told, id)
			delete(o.reports, id)
			update.Ignore = append(update.Ignore, id)
		}
	}
	clear(o.untold)
	update.Recheck, o.doubted = append(update.Recheck, o.doubted...), nil
	for _, id := range update.Removed {
		delete(o.reports, id)
	}
}
