// Package agentless runs tend on other hosts, over one connection of the system's ssh to each.
//
// The two sides take turns, so that no shell reads ahead into what is meant for another program:
//
//	host:   ready SYSTEM MACHINE     from the command that ssh runs
//	client: bootstrap.sh
//	host:   send gzip|plain          only if it lacks the binary
//	client: a size, and the binary
//	host:   hello REVISION           from Serve, with the program that it has
//	client: an order, the program if that differs, and then a line end now and then
//	host:   answer JSON
//
// The host may say "failed REASON" at any point. The end of the client's stream stops the work.
package agentless

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"time"

	"tend/internal/model/deploy"
)

// marker starts each line of the host's that is meant for the client. The rest is what login scripts print.
const marker = "tend-ssh "

const (
	saysReady  = "ready"
	saysSend   = "send"
	saysHello  = "hello"
	saysAnswer = "answer"
	saysFailed = "failed"
)

const (
	wireVersion    = 1
	longestMessage = 128 << 20
	// A host stops its work when it has not heard the client's pulse for longestSilence.
	pulseInterval, longestSilence = 5 * time.Second, time.Minute
)

// order is one line of JSON.
type order[Task any] struct {
	Version  int               `json:"version"`
	Task     Task              `json:"task"`
	Revision deploy.RevisionID `json:"revision,omitempty"`
	// ArchiveSize counts the bytes that follow.
	ArchiveSize int64 `json:"archive_size,omitempty"`
}

type message struct{ verb, text string }

// say starts a new line, since a login script may have left one open.
func say(out io.Writer, verb, text string) error {
	_, err := fmt.Fprintf(out, "\n%s%s %s\n", marker, verb, text)
	return err
}

func readMessages(stream io.Reader, inbox chan<- message) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, longestMessage)
	for lines.Scan() {
		if line, ours := bytes.CutPrefix(lines.Bytes(), []byte(marker)); ours {
			verb, text, _ := bytes.Cut(line, []byte(" "))
			inbox <- message{string(verb), string(text)}
		}
	}
	return lines.Err()
}
