package cluster

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"

	"tend/internal/model/fleet"
)

func (p *peer) answerWith(answer fleet.Answerer) (stop func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		p.Relay().Answer(ctx, answer)
	}()
	stop = func() {
		cancel()
		<-done
	}
	p.Cleanup(stop)
	return stop
}

func (p *peer) revision() int64 {
	position, err := p.member.positionAt(p.ctx, p.config.Listen)
	p.check(err)
	return position.Revision
}

func TestAVoterAsksAClient(t *testing.T) {
	l := newLab(t)
	voter := l.found()
	client := voter.admit("web", fleet.Terms{NoVote: true})
	large, ended := bytes.Repeat([]byte("0123456789"), 1<<20), make(chan struct{}, 2)
	stop := client.answerWith(func(ctx context.Context, question []byte, out io.Writer) {
		switch string(question) {
		case "large":
			_, _ = out.Write(large)
		case "stream":
			_, _ = out.Write([]byte("x"))
			<-ctx.Done()
			ended <- struct{}{}
		default:
			_, _ = out.Write(question)
		}
	})
	ask := func(from *peer, node, question string) ([]byte, error) {
		answer := from.Relay().Ask(l.ctx, node, []byte(question))
		defer answer.Close()
		return io.ReadAll(answer)
	}
	if answer, err := ask(voter, "web", "large"); err != nil || !bytes.Equal(answer, large) {
		t.Errorf("got %d bytes: %v", len(answer), err)
	}
	const questions = 50
	before := voter.revision()
	for range questions {
		if answer, err := ask(voter, "web", "echo"); err != nil || string(answer) != "echo" {
			t.Fatalf("got %q: %v", answer, err)
		}
	}
	if writes := voter.revision() - before; writes >= questions {
		t.Errorf("%d questions in a row took %d writes to the store", questions, writes)
	}
	if _, err := ask(client, "a", "echo"); err == nil || !strings.Contains(err.Error(), "may not write") {
		t.Errorf("a client's question gives %v", err)
	}

	open := func() io.ReadCloser {
		stream := voter.Relay().Ask(l.ctx, "web", []byte("stream"))
		_, err := io.ReadFull(stream, make([]byte, 1))
		l.check(err)
		return stream
	}
	open().Close()
	<-ended
	stream := open()
	defer stream.Close()
	stop()
	if rest, _ := io.ReadAll(stream); len(rest) > 0 || l.ctx.Err() != nil {
		t.Errorf("the stream has outlasted its node, with %q", rest)
	}
}
