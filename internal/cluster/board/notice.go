package board

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	// mostKeyBytes leaves room for the longest path.
	mostKeyBytes = 8 << 10
	// longestGrace is about thirty years, and within what a lease can have. Any longer is for ever.
	longestGrace fleet.Grace = 1e9
)

// envelope is the value of a notice's key. It names the grace, so that a restarted node knows which lease is for what.
type envelope struct {
	Grace fleet.Grace     `json:"grace"`
	Body  json.RawMessage `json:"body"`
}

// seal is json.Marshal of an envelope, except that it leaves the body as it is.
func seal(body json.RawMessage, grace fleet.Grace) []byte {
	return fmt.Appendf(nil, `{"grace":%d,"body":%s}`, grace, body)
}

// unseal gives null as the body of a value that is no envelope, so that its readers refuse it by name.
func unseal(value []byte) (e envelope) {
	if json.Unmarshal(value, &e) != nil || e.Body == nil {
		return envelope{Body: json.RawMessage("null")}
	}
	return e
}

// change is a posting in the store's terms.
type change struct {
	fleet.Address
	key   string
	grace fleet.Grace
	// value is nil for a withdrawal.
	value []byte
}

func (b *Board) changeFor(posting fleet.Posting) change {
	c := change{Address: posting.Address, key: b.ownPrefix(posting.Topic) + posting.Name, grace: fleet.Forever}
	if posting.Body != nil {
		c.grace = b.graceFor(posting.Grace)
		c.value = seal(posting.Body, c.grace)
	}
	return c
}

// SetGrace changes Config.Grace. The notices that have the default grace are then to be posted again.
func (b *Board) SetGrace(length time.Duration) {
	grace := fleet.Forever
	if length >= 0 {
		grace = fleet.Grace((length-1)/time.Second + 1)
	}
	if b.grace.Swap(int64(grace)) != int64(grace) {
		b.locked(func() { b.tellOwn(nil) })()
	}
}

func (b *Board) graceFor(grace fleet.Grace) fleet.Grace {
	if grace == fleet.DefaultGrace {
		grace = fleet.Grace(b.grace.Load())
	}
	if b.isLone() || grace < 0 || grace > longestGrace {
		return fleet.Forever
	}
	return grace
}

func (c change) validate(body json.RawMessage) error {
	switch {
	case len(c.key) > mostKeyBytes:
		return fmt.Errorf("the name of this %s is too long: its key has %d bytes, and the limit is %d", c.Class, len(c.key), mostKeyBytes)
	case len(body) > fleet.MostBytes:
		return fmt.Errorf("this %s is too large: it has %d bytes, and the limit is %d", c.Class, len(body), fleet.MostBytes)
	case body != nil && (!json.Valid(body) || !json.Valid(c.value)):
		return errors.New("the body is not JSON, or is nested too deeply")
	}
	return nil
}

func topicPrefix(topic fleet.Topic) string {
	return store.SubjectPrefix(string(topic.Class), topic.Subject)
}

// ownPrefix covers this node's notices on a topic.
func (b *Board) ownPrefix(topic fleet.Topic) string {
	return store.Own{Class: string(topic.Class), Subject: topic.Subject, Node: b.node}.Key()
}
