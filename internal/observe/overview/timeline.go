package overview

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
)

// shelf is the part of a fleet.Store that the timeline needs.
type shelf interface {
	Get(ctx context.Context, key string) (fleet.Entry, error)
	List(ctx context.Context, prefix string) ([]fleet.Entry, error)
	Commit(ctx context.Context, guards []fleet.Guard, writes ...fleet.Write) (landed bool, err error)
}

var errNewerTimeline = errors.New("it is from a newer version of tend")

// record stores each minute as it ends, until ctx does. Every voter tries, and the first has it, so none need be elected.
func (o *Overview) record(ctx context.Context) {
	// What the mirror has loaded did not happen in this minute.
	o.mirror.of(nil, true)
	// A voter that has seen only part of a minute lets the others go first.
	for lag, failure := 5*time.Second, ""; ; lag = rand.N(time.Second) {
		at := time.Now().Truncate(time.Minute)
		if !routine.Sleep(ctx, time.Until(at.Add(time.Minute))) {
			return
		}
		members, known := o.config.Roster.Members()
		ended := sampleOf(at, members, o.mirror.of(members, true))
		if !known || !o.hasQuorum() || !routine.Sleep(ctx, lag) {
			continue
		}
		if err := o.store(ctx, ended); err != nil && ctx.Err() == nil && err.Error() != failure {
			failure = err.Error()
			o.config.Log.Warn("cannot keep the fleet's timeline", "error", err)
		}
	}
}

// store adds a minute to every tier at once, unless another voter has.
func (o *Overview) store(ctx context.Context, ended sample) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		var guards []fleet.Guard
		var writes []fleet.Write
		for _, tier := range tiers() {
			at := ended.At.Truncate(tier.step)
			entry, err := o.shelf.Get(ctx, tier.key(at))
			s := readSample(entry)
			switch {
			case err != nil:
				return err
			case s.Version > sampleVersion:
				return errNewerTimeline
			case !s.At.Equal(at):
				s = newSample(at)
			case tier.step == time.Minute:
				return nil
			}
			s.absorb(ended)
			text, err := json.Marshal(s)
			if err != nil {
				return err
			}
			guards, writes = append(guards, fleet.Guard{Key: tier.key(at), Version: entry.Version}), append(writes, fleet.Write{Key: tier.key(at), Value: text})
		}
		if landed, err := o.shelf.Commit(ctx, guards, writes...); landed || err != nil {
			return err
		}
	}
}

// Timeline is as in insight.Overseer. Its last sample has the minute that is under way.
func (o *Overview) Timeline(ctx context.Context, viewer insight.Viewer, since time.Time) (insight.Timeline, error) {
	members, all, quorum, err := o.present(ctx)
	if err != nil {
		return insight.Timeline{}, err
	}
	if o.config.Lone != nil {
		o.keepAlone()
		all[0].minute = o.mirror.of(members, false)[0].minute
	}
	now := time.Now()
	// A minute's slack keeps a request for just a tier's span in that tier.
	fits := slices.IndexFunc(tiers(), func(t tier) bool { return now.Sub(since) <= t.span+time.Minute })
	if fits < 0 {
		fits = len(tiers()) - 1
	}
	tier := tiers()[fits]
	if oldest := now.Add(-tier.span); since.Before(oldest) {
		since = oldest
	}
	entries, err := o.shelf.List(ctx, tier.prefix())
	if err != nil {
		return insight.Timeline{}, err
	}
	stored := map[int64]sample{}
	for _, entry := range entries {
		if s := readSample(entry); s.Version == sampleVersion {
			stored[s.At.Unix()] = s
		}
	}
	timeline := insight.Timeline{Step: int(tier.step.Seconds()), Samples: []insight.Sample{}}
	for at := since.Truncate(tier.step); !at.After(now); at = at.Add(tier.step) {
		s := newSample(at)
		if s.absorb(stored[at.Unix()]); quorum && now.Sub(at) < tier.step {
			s.absorb(sampleOf(now, members, all))
		}
		timeline.Samples = append(timeline.Samples, s.seenBy(viewer))
	}
	return timeline, nil
}
