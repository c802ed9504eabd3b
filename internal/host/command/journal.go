package command

import (
	"context"
	"fmt"
	"time"

	"tend/resource"
)

// JournalEnd gives the last of what a unit, and systemd about it, have logged since a moment. Without a journal that is nothing.
func JournalEnd(ctx context.Context, unit string, since time.Time) string {
	journalctl := func(args ...string) string {
		result, _ := Run(ctx, Spec{Command: resource.Command{Argv: append([]string{"journalctl"}, args...)}})
		return result.Stdout
	}
	journalctl("--sync") // Without it, the last line may be missing.
	// Beside --since, --lines gives the first lines before systemd 254.
	return LastWords(journalctl("--quiet", "--no-pager", "--output=cat", "--unit="+unit,
		fmt.Sprintf("--since=@%d.%06d", since.Unix(), since.Nanosecond()/int(time.Microsecond))))
}
