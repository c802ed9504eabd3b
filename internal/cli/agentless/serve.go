package agentless

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"tend/internal/cli/install"
	"tend/internal/model/deploy"
)

// Program is a revision on a host. It is zero if the job has none.
type Program struct {
	ID deploy.RevisionID
	// Dir is the same at every visit.
	Dir string
}

// Serve is the host's side: it takes an order, and answers with what work gives.
// The context of work ends when the client stops, goes away or falls silent.
func Serve[Task, Answer any](ctx context.Context, dir string, in io.Reader, out io.Writer, work func(context.Context, Task, Program) Answer) error {
	answer, err := serve(ctx, folder(dir), in, out, work)
	if err != nil {
		return say(out, saysFailed, strings.Join(strings.Fields(err.Error()), " "))
	}
	text, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return say(out, saysAnswer, string(text))
}

func serve[Task, Answer any](ctx context.Context, f folder, in io.Reader, out io.Writer, work func(context.Context, Task, Program) Answer) (answer Answer, err error) {
	lock, err := f.lock(ctx)
	if err != nil {
		return answer, err
	}
	defer lock.Close()
	f.prune()
	if err := say(out, saysHello, string(install.RevisionAt(f.program()))); err != nil {
		return answer, err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream := bufio.NewReader(lifeline(ctx, in, stop))
	var o order[Task]
	line, err := stream.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &o)
	}
	if err != nil {
		return answer, fmt.Errorf("cannot read the order: %w", err)
	} else if o.Version != wireVersion {
		return answer, fmt.Errorf("the binary for this host speaks version %d, not %d; give --ssh-binary one of the same release", wireVersion, o.Version)
	}
	var program Program
	if o.Revision != "" {
		program = Program{o.Revision, f.program()}
	}
	if o.ArchiveSize > 0 {
		if err := f.receive(io.LimitReader(stream, o.ArchiveSize), o.Revision); err != nil {
			return answer, fmt.Errorf("cannot put the program in %s: %w", f, err)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, stream) }() // Only pulses follow.
	return work(ctx, o.Task, program), nil
}

// lifeline passes the client's stream on, and calls lost when that ends or falls silent.
// A network that fails closes nothing, so the host could not otherwise tell.
func lifeline(ctx context.Context, in io.Reader, lost func()) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.Close() })
	go func() {
		defer lost()
		silence := time.AfterFunc(longestSilence, lost)
		defer silence.Stop()
		buffer := make([]byte, 32<<10)
		for {
			n, err := in.Read(buffer)
			silence.Stop()
			if _, closed := writer.Write(buffer[:n]); err != nil || closed != nil {
				return
			}
			silence.Reset(longestSilence)
		}
	}()
	return reader
}
