package feedtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"
)

const webhookKey = "a key of twenty-four bytes or more"

// Webhook verifies requests as the Standard Webhooks specification says.
type Webhook struct {
	Receiver
	SecretFile string
}

// NewWebhook starts one, until the test ends.
func NewWebhook(tb testing.TB) *Webhook {
	hook := &Webhook{SecretFile: WriteFile(tb, "whsec_"+base64.StdEncoding.EncodeToString([]byte(webhookKey))+"\n")}
	hook.start(tb, false, hook.serve)
	return hook
}

func (hook *Webhook) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	id, stamp := r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	mac := hmac.New(sha256.New, []byte(webhookKey))
	mac.Write([]byte(id + "." + stamp + "." + string(body)))
	var event Event
	switch {
	case r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || time.Since(time.Unix(seconds, 0)).Abs() > 5*time.Minute:
		// Many receivers answer so, though the event is not at fault.
		http.Error(w, "bad signature", http.StatusBadRequest)
	case json.Unmarshal(body, &event) != nil || event.ID != id || r.Header.Get("Content-Type") != "application/json":
		hook.tb.Errorf("the webhook got %v with %s", r.Header, body)
	default:
		hook.events = append(hook.events, event)
		w.WriteHeader(http.StatusNoContent)
	}
}
