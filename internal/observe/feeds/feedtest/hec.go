package feedtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"testing"
)

// HECOptions describe a collector.
type HECOptions struct {
	TLS bool
	// Acks has a batch indexed only once its sender has asked about it twice.
	Acks bool
	// LostBatches is how many, from the first, the indexer loses after it has given an id for them.
	LostBatches int
	// MaxContentLength is by default 1,000,000.
	MaxContentLength int
	// Malformed, if set, picks the events that the collector cannot parse.
	Malformed func(Event) bool
}

// HEC is a Splunk HTTP Event Collector, whose only index is "main".
type HEC struct {
	Receiver
	Token, TokenFile string

	options HECOptions
	guid    *regexp.Regexp
	batches []*hecBatch
}

type hecBatch struct {
	channel   string
	events    []Event
	questions int
}

type hecReply struct {
	Text    string `json:"text"`
	Code    int    `json:"code"`
	Invalid *int   `json:"invalid-event-number,omitempty"`
	AckID   *int   `json:"ackId,omitempty"`
}

// NewHEC starts one, until the test ends.
func NewHEC(tb testing.TB, options HECOptions) *HEC {
	h := &HEC{Token: "7d1c9a52-hec-token-40b3", options: options, guid: regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)}
	h.TokenFile = WriteFile(tb, h.Token+"\n")
	h.start(tb, options.TLS, h.serve)
	return h
}

// Flags has `tend run` send its history here.
func (h *HEC) Flags() []string {
	flags := []string{"--splunk-url", h.URL, "--splunk-token-file", h.TokenFile, "--splunk-proxy", "none"}
	if h.CAFile != "" {
		flags = append(flags, "--splunk-ca", h.CAFile)
	}
	return flags
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (h *HEC) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	switch channel := r.Header.Get("X-Splunk-Request-Channel"); {
	case r.Method != http.MethodPost || r.URL.Path != "/services/collector/event" && r.URL.Path != "/services/collector/ack":
		reply(w, http.StatusNotFound, hecReply{Text: "The requested URL was not found on this server.", Code: 404})
	case r.Header.Get("Authorization") == "":
		reply(w, http.StatusUnauthorized, hecReply{Text: "Token is required", Code: 2})
	case r.Header.Get("Authorization") != "Splunk "+h.Token:
		reply(w, http.StatusForbidden, hecReply{Text: "Invalid token", Code: 4})
	case len(body) > cmp.Or(h.options.MaxContentLength, 1_000_000):
		http.Error(w, "Content-Length too large", http.StatusRequestEntityTooLarge)
	case h.options.Acks && channel == "":
		reply(w, http.StatusBadRequest, hecReply{Text: "Data channel is missing", Code: 10})
	case channel != "" && !h.guid.MatchString(channel):
		reply(w, http.StatusBadRequest, hecReply{Text: "Invalid data channel", Code: 11})
	case r.URL.Path == "/services/collector/ack":
		h.acknowledge(w, channel, body)
	default:
		h.collect(w, channel, body)
	}
}

func (h *HEC) collect(w http.ResponseWriter, channel string, body []byte) {
	events, answer := h.parse(body)
	if h.options.Acks {
		answer.AckID, h.batches = new(len(h.batches)), append(h.batches, &hecBatch{channel: channel, events: events})
	} else {
		h.events = append(h.events, events...)
	}
	status := http.StatusOK
	if answer.Code != 0 {
		status, answer.Invalid = http.StatusBadRequest, new(len(events))
	}
	reply(w, status, answer)
}

// parse gives the events before the first bad one.
func (h *HEC) parse(body []byte) (events []Event, _ hecReply) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	for decoder.More() {
		var envelope struct {
			Time                            float64
			Host, Source, Sourcetype, Index string
			Event                           *Event
		}
		switch err := decoder.Decode(&envelope); {
		case err == nil && envelope.Event == nil:
			return events, hecReply{Text: "Event field is required", Code: 12}
		case err != nil || h.options.Malformed != nil && h.options.Malformed(*envelope.Event):
			return events, hecReply{Text: "Invalid data format", Code: 6}
		case envelope.Index != "" && envelope.Index != "main":
			return events, hecReply{Text: "Incorrect index", Code: 7}
		case int64(envelope.Time) != envelope.Event.Time.Unix() || envelope.Host != envelope.Event.Node:
			h.tb.Errorf("Splunk would file the event of %s on %s under %f and %s", envelope.Event.Time, envelope.Event.Node, envelope.Time, envelope.Host)
		}
		events = append(events, *envelope.Event)
	}
	if len(events) == 0 {
		return nil, hecReply{Text: "No data", Code: 5}
	}
	return events, hecReply{Text: "Success"}
}

func (h *HEC) acknowledge(w http.ResponseWriter, channel string, body []byte) {
	var question struct{ Acks []int }
	if !h.options.Acks {
		reply(w, http.StatusBadRequest, hecReply{Text: "ACK is disabled", Code: 14})
		return
	} else if json.Unmarshal(body, &question) != nil {
		reply(w, http.StatusBadRequest, hecReply{Text: "Invalid data format", Code: 6})
		return
	}
	acks := map[string]bool{}
	for _, id := range question.Acks {
		indexed := false
		if id >= h.options.LostBatches && id < len(h.batches) && h.batches[id].channel == channel {
			// Splunk says true only once.
			h.batches[id].questions++
			if indexed = h.batches[id].questions == 2; indexed {
				h.events = append(h.events, h.batches[id].events...)
			}
		}
		acks[strconv.Itoa(id)] = indexed
	}
	reply(w, http.StatusOK, map[string]map[string]bool{"acks": acks})
}
