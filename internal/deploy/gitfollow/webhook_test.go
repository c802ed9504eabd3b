package gitfollow

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

func hooksAreVerified(l *lab) {
	// The secret, body and signature are the example in GitHub's manual.
	const secret, body, signature = "It's a Secret to Everybody", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	send := func(want int, method string, body io.Reader, headers ...string) {
		l.Helper()
		request := httptest.NewRequest(method, "/", body)
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		before, err := l.store.Get(l.Context(), bellKey)
		l.must(err)
		status, text := l.voter().Receive(request)
		after, err := l.store.Get(l.Context(), bellKey)
		l.must(err)
		if rang := after.Version != before.Version; status != want || rang != (want == http.StatusAccepted) {
			l.Errorf("%q: %d %s, and the bell rang: %v", headers, status, text, rang)
		}
	}
	post := func(want int, body string, headers ...string) {
		l.Helper()
		send(want, http.MethodPost, strings.NewReader(body), headers...)
	}
	post(404, body, "X-Gitlab-Token", "")
	setup := l.setup()
	setup.WebhookSecret = secret
	l.configure(setup)

	for _, sender := range []struct{ eventHeader, push, proofHeader, proof string }{
		{"X-GitHub-Event", "push", "X-Hub-Signature-256", signature},
		{"X-Event-Key", "repo:refs_changed", "X-Hub-Signature", signature},
		{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", secret},
	} {
		post(202, body, sender.eventHeader, sender.push, sender.proofHeader, sender.proof)
		post(200, body, sender.eventHeader, "issues", sender.proofHeader, sender.proof)
		post(401, body, sender.eventHeader, sender.push, sender.proofHeader, sender.proof[:len(sender.proof)-1])
		post(401, body, sender.eventHeader, sender.push)
	}
	post(401, body+" ", "X-GitHub-Event", "push", "X-Hub-Signature-256", signature)
	post(200, body, "X-GitHub-Event", "ping", "X-Hub-Signature-256", signature)
	post(401, body, "X-GitHub-Event", "ping")
	post(200, "", "X-Event-Key", "diagnostics:ping")
	post(401, "", "X-Event-Key", "diagnostics:ping", "X-Hub-Signature", signature)
	send(405, http.MethodGet, nil, "X-Gitlab-Token", secret)
	large := strings.Repeat(" ", MaxPayload+1)
	post(413, large, "X-Gitlab-Token", secret)
	// This one does not say how long it is.
	send(413, http.MethodPost, io.MultiReader(strings.NewReader(large)), "X-Gitlab-Token", secret)

	key := []byte("a key of thirty-two bytes, or so")
	setup.WebhookSecret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	l.configure(setup)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("7.1700000000." + body))
	proofs := "v1,b2xk v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	post(202, body, "X-Gitlab-Event", "Push Hook", "webhook-id", "7", "webhook-timestamp", "1700000000", "webhook-signature", proofs)
	post(401, body, "X-Gitlab-Event", "Push Hook", "webhook-id", "8", "webhook-timestamp", "1700000000", "webhook-signature", proofs)
	post(401, body, "X-Gitlab-Token", secret)
}
