// Package plugin makes an executable serve kinds to tend, so that one kind can be built in or plugged in:
//
//	func main() { plugin.Main(mykind.Kind()) }
//
// A kind is written as package resource says. As a plugin it differs in these ways:
//
//   - Validate is called with each check, since checking a program runs no plugin.
//   - Of its Relations, only those count that claim the name or a string field as it is, whatever the other fields say.
//     A resource is absent if its field state is "absent".
//   - Its Scheduling cannot depend on its fields, and it runs in no batch.
//   - It watches no Feed, so such state needs a Poll.
//   - Stopper is not used, nor is Kind.Close. A plan has no Attempt.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"tend/internal/model/schema"
	"tend/internal/plugin/wire"
	"tend/resource"
)

// Lister is a resource.Spec whose kind has an inventory.
type Lister interface {
	// List gives a spec for each thing that exists, and changes nothing. within is what the user gave to narrow that, or empty.
	List(ctx context.Context, within string) ([]resource.Spec, error)
}

// Main answers tend's requests until there are no more, and then exits. Whatever
// else is written to standard output, also by child processes, goes to standard error.
func Main(kinds ...resource.Kind) {
	if err := serveStreams(kinds); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveStreams(kinds []resource.Kind) error {
	answers, err := unix.FcntlInt(os.Stdout.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Dup2(int(os.Stderr.Fd()), int(os.Stdout.Fd())); err != nil {
		return err
	}
	// SIGTERM comes when a run is cut off, and SIGKILL soon after.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return serve(ctx, os.Stdin, os.NewFile(uintptr(answers), "standard output"), kinds)
}

func serve(ctx context.Context, in io.Reader, out io.Writer, kinds []resource.Kind) error {
	set, err := schema.NewSet(kinds...)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(in); ctx.Err() == nil; {
		var request wire.Request
		if err := decoder.Decode(&request); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("this is a plugin for tend, and cannot read its request: %w", err)
		}
		if err := json.NewEncoder(out).Encode(answer(ctx, set, request)); err != nil {
			return err
		}
	}
	return nil
}
