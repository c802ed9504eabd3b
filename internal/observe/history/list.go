package history

import (
	"context"
	"slices"
)

// List passes on the newest events up to a limit, or with none all, the oldest first. It reports whether it left any out.
func List(ctx context.Context, source Reader, query Query, limit int, each func(Event) error) (more bool, err error) {
	var pages [][]Event
	if limit == 0 {
		query.After = new(uint64(0))
	}
	for left := limit; ; {
		if query.Limit = min(left, MostEvents); limit == 0 {
			query.Limit = MostEvents
		}
		page, err := source.Events(ctx, query)
		if err != nil {
			return false, err
		}
		pages, left = slices.Insert(pages, 0, page.Events), left-len(page.Events)
		done := !page.More || len(page.Events) == 0 || limit > 0 && left <= 0
		if !done && limit > 0 {
			query.Before = page.Events[0].Seq
			continue
		}
		for _, event := range slices.Concat(pages...) {
			if err := each(event); err != nil {
				return false, err
			}
			query.After = &event.Seq
		}
		if pages = nil; done {
			return page.More, nil
		}
	}
}
