package feeds

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"tend/internal/host/outbound"
)

// WebhookOptions ask for one POST for each event, if URL is set.
type WebhookOptions struct {
	URL string
	// SecretFile has the key that signs, and TokenFile a bearer token. Each may be empty.
	SecretFile, TokenFile string
	OmitDiffs             bool
	outbound.Route
}

// webhook has the headers of the Standard Webhooks specification.
type webhook struct {
	WebhookOptions
	address *url.URL
	client  *http.Client
}

func (o WebhookOptions) add(s *Set) error {
	if o.URL == "" {
		if o.SecretFile != "" || o.TokenFile != "" {
			return errors.New("--webhook-secret-file and --webhook-token-file need --webhook-url")
		}
		return nil
	}
	address, err := outbound.ParseURL(o.URL)
	if err != nil {
		return fmt.Errorf("--webhook-url: %w", err)
	}
	client, err := o.Client()
	if err != nil {
		return fmt.Errorf("the webhook feed: %w", err)
	}
	s.hangUps = append(s.hangUps, client.CloseIdleConnections)
	s.addPump("webhook", &webhook{o, address, client}, o.OmitDiffs)
	return nil
}

func (w *webhook) send(ctx context.Context, records []record) (int, error) {
	body, err := encode(records[0])
	if err != nil {
		return 0, refuse(1, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return 0, outbound.Cause(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", records[0].ID)
	request.Header.Set("Webhook-Timestamp", strconv.FormatInt(time.Now().Unix(), 10))
	if err := w.sign(request.Header, body); err != nil {
		return 0, err
	}
	// Many receivers take their credential in the URL, and repeat it in an error page.
	hidden := []string{w.address.RawQuery}
	if len(w.address.Path) > 1 {
		hidden = append(hidden, w.address.Path, w.address.EscapedPath())
	}
	if w.TokenFile != "" {
		token, err := outbound.ReadToken(w.TokenFile)
		if err != nil {
			return 0, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		hidden = append(hidden, token)
	}
	answer, err := outbound.Do(w.client, request, hidden...)
	switch {
	case err != nil:
		return 0, unanswered(err, 1)
	case !answer.OK():
		return 0, failure(answer, 1, hidden...)
	}
	return 1, nil
}

func (w *webhook) sign(header http.Header, body []byte) error {
	if w.SecretFile == "" {
		return nil
	}
	secret, err := outbound.ReadToken(w.SecretFile)
	if err != nil {
		return err
	}
	key := []byte(secret)
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		if key, err = base64.StdEncoding.DecodeString(encoded); err != nil || len(key) == 0 {
			return fmt.Errorf("in %s, what follows whsec_ is not base64", w.SecretFile)
		}
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return nil
}
