package report

import (
	"fmt"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/fleet"
)

func writeFooting(out *strings.Builder, s style.Style, f *fleet.Footing) {
	stale := "nothing is known of the cluster yet"
	if !f.KnownAt.IsZero() {
		stale = fmt.Sprintf("enforcing with data that is %s stale", time.Duration(f.StaleFor*float64(time.Second)).Round(time.Second))
	}
	switch {
	case f.Departed != "":
		fmt.Fprintf(out, "cluster: %s; %s\n", s.Bad("no longer a member ("+f.Departed+")"), stale)
	case !f.Connected:
		fmt.Fprintf(out, "cluster: %s, %s; %s\n", f.Role, s.Bad("out of contact with a quorum"), stale)
		writeIndented(out, f.Error)
	case f.External:
		fmt.Fprintf(out, "cluster: %s of the external etcd at %s\n", f.Role, style.Printable(f.Endpoint))
	default:
		fmt.Fprintf(out, "cluster: %s, in contact with %s; %d of %s alive\n", f.Role, style.Printable(f.Endpoint), f.VotersAlive, Plural(f.Voters, "voter"))
	}
	if f.Snapshot != nil {
		fmt.Fprintf(out, "last snapshot: %s, in %s\n", f.Snapshot.Taken.Format(time.RFC3339), style.Printable(f.Snapshot.Path))
	}
	if f.Rotation != "" {
		fmt.Fprintf(out, "CA rotation: %s\n", style.Printable(f.Rotation.Text()))
	}
	for _, warning := range f.Warnings {
		fmt.Fprintln(out, s.Warn("warning:"), style.Printable(warning))
	}
}
